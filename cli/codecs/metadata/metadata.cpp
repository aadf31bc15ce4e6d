#include "cli/codecs/metadata/metadata.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "cli/codecs/bytes.h"
#include "core/error.h"

namespace imgfilt {
namespace {

constexpr std::uint16_t kOrientation = 274;
constexpr std::uint16_t kXResolution = 282;
constexpr std::uint16_t kYResolution = 283;
constexpr std::uint16_t kResolutionUnit = 296;

constexpr std::uint16_t kPixelWidth = 40962;
constexpr std::uint16_t kPixelHeight = 40963;

constexpr double kMetresAnInch = 0.0254;

// EXIF is edited where it lies, because maker notes hold offsets into it.

void drop_thumbnail(std::string& exif) {
  constexpr std::pair<std::uint16_t, std::uint16_t> kOffsetAndLength[] = {{513, 514}, {273, 279}};
  const std::string original = exif;
  const DirectoryReader reader(original);
  const std::uint64_t link = reader.link_position(reader.first());
  if (link + 4 > exif.size()) return;
  exif.replace(link, 4, 4, 0);
  try {
    const std::uint64_t second = reader.next(reader.first());
    const Directory thumbnail = second == 0 ? Directory() : reader.read(second, any_tag);
    for (const auto& [offset_tag, length_tag] : kOffsetAndLength) {
      const auto size = static_cast<double>(exif.size());
      const auto offset = static_cast<std::size_t>(std::min(field_number(thumbnail, offset_tag, 0), size));
      const auto length = static_cast<std::size_t>(std::min(field_number(thumbnail, length_tag, 0), size));
      if (offset <= link || length == 0) continue;
      if (offset + length + 1 >= exif.size()) {
        exif.resize(offset);
      } else {
        exif.replace(offset, length, length, 0);
      }
    }
  } catch (const RunError&) {
    // A link that leads nowhere is common, and leaves no thumbnail to erase.
  }
}

void turn_exif_upright(std::string& exif, bool transposed) {
  const std::string original = exif;
  const DirectoryReader reader(original);
  const Directory main = reader.read(reader.first(), any_tag);
  const auto set_number = [&](const Field* field, double number) {
    if (field == nullptr || field->count != 1 || field->value.size() > 4) return;
    const auto whole = static_cast<std::uint32_t>(std::min<double>(number, UINT32_MAX));
    exif.replace(field->position, field->value.size(),
                 number_bytes(whole, field->value.size(), reader.is_big_endian()));
  };
  set_number(find_field(main, kOrientation), 1);
  if (!transposed) return;

  const Field* across = find_field(main, kXResolution);
  const Field* down = find_field(main, kYResolution);
  if (across != nullptr && down != nullptr && across->value.size() == down->value.size()) {
    exif.replace(across->position, across->value.size(), original, down->position, down->value.size());
    exif.replace(down->position, down->value.size(), original, across->position, across->value.size());
  }
  if (const Field* details = find_field(main, kExifDirectory)) {
    const Field* width = find_field(details->children, kPixelWidth);
    const Field* height = find_field(details->children, kPixelHeight);
    if (width == nullptr || height == nullptr) return;
    set_number(width, height->number());
    set_number(height, width->number());
  }
}

/// The value may be an attribute's or an element's.
void reset_xmp_orientation(std::string& xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  for (std::size_t at = xmp.find(kName); at != std::string::npos; at = xmp.find(kName, at + 1)) {
    const std::size_t value = xmp.find_first_not_of(" \t\r\n=\"'>", at + kName.size());
    if (value != std::string::npos && xmp[value] >= '2' && xmp[value] <= '8') xmp[value] = '1';
  }
}

void drop_xmp_thumbnails(std::string& xmp) {
  for (const std::string name : {"xmp:Thumbnails>", "xap:Thumbnails>"}) {
    const std::size_t start = xmp.find("<" + name);
    const std::size_t end = xmp.find("</" + name, start);
    if (end != std::string::npos) xmp.erase(start, end + 2 + name.size() - start);
  }
}

}  // namespace

void adopt_exif(std::string_view exif, Header& header) {
  if (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  try {
    std::string kept(exif);
    drop_thumbnail(kept);
    const DirectoryReader reader(kept);
    const Directory main = reader.read(reader.first(), any_tag);
    header.orientation = orientation_in(main);
    std::optional<Resolution>& resolution = header.metadata.resolution;
    if (const auto stated = resolution_in(main);
        stated && (!resolution || resolution->unit == Resolution::Unit::none)) {
      resolution = stated;
    }
    header.metadata.exif = std::move(kept);
  } catch (const RunError&) {
    header.warnings.emplace_back("its EXIF data is damaged, and is left out");
  }
}

Header upright(Header stored) {
  Metadata& metadata = stored.metadata;
  const bool transposed = transposes(stored.orientation);
  drop_xmp_thumbnails(metadata.xmp);
  if (stored.orientation == 1) return stored;
  if (!metadata.exif.empty()) turn_exif_upright(metadata.exif, transposed);
  reset_xmp_orientation(metadata.xmp);
  if (transposed) {
    std::swap(stored.shape.width, stored.shape.height);
    if (metadata.resolution) std::swap(metadata.resolution->x, metadata.resolution->y);
  }
  stored.orientation = 1;
  return stored;
}

void strip(Metadata& metadata) {
  metadata = {.icc = std::move(metadata.icc), .png_color = std::move(metadata.png_color)};
}

bool drop_unfitting_color(Metadata& metadata, Color color) {
  constexpr std::size_t kColorSpaceOffset = 16;
  const bool is_gray = color == Color::gray || color == Color::gray_alpha;
  const std::string_view space = is_gray ? "GRAY" : color == Color::cmyk ? "CMYK" : "RGB ";
  if (metadata.icc.empty()) return false;
  if (metadata.icc.size() > kColorSpaceOffset && metadata.icc.compare(kColorSpaceOffset, 4, space) == 0) {
    return false;
  }
  metadata.icc.clear();
  return true;
}

void state_resolution_in_exif(Metadata& metadata) {
  if (!metadata.resolution) return;
  Directory main = first_directory(metadata.exif, any_tag);
  // Cameras state it, so EXIF with a maker note is not laid out anew.
  if (resolution_in(main)) return;
  std::erase_if(main, [](const Field& field) {
    return field.tag == kXResolution || field.tag == kYResolution || field.tag == kResolutionUnit;
  });
  set_resolution(main, *metadata.resolution);
  metadata.exif = serialize(std::move(main));
}

std::array<std::uint32_t, 2> pixels_a_metre(const Resolution& resolution) {
  using enum Resolution::Unit;
  const double scale = resolution.unit == inch ? 1 / kMetresAnInch : resolution.unit == centimetre ? 100 : 1;
  const auto whole = [&](double value) {
    return static_cast<std::uint32_t>(std::clamp<double>(std::round(value * scale), 1, INT32_MAX));
  };
  return {whole(resolution.x), whole(resolution.y)};
}

std::optional<Resolution> from_pixels_a_metre(double x, double y) {
  if (x == 0 || y == 0) return std::nullopt;
  // Most often they are a whole number an inch, rounded.
  const Resolution by_inch{std::round(x * kMetresAnInch), std::round(y * kMetresAnInch),
                           Resolution::Unit::inch};
  const auto [rounded_x, rounded_y] = pixels_a_metre(by_inch);
  const bool is_whole = rounded_x == x && rounded_y == y && by_inch.x > 0 && by_inch.y > 0;
  return is_whole ? by_inch : Resolution{x / 100, y / 100, Resolution::Unit::centimetre};
}

int orientation_in(const Directory& directory) {
  const double orientation = field_number(directory, kOrientation, 1);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

std::optional<Resolution> resolution_in(const Directory& directory) {
  using enum Resolution::Unit;
  const double x = field_number(directory, kXResolution, 0);
  const double y = field_number(directory, kYResolution, x);
  const double unit = field_number(directory, kResolutionUnit, 2);
  if (x <= 0 || y <= 0) return std::nullopt;
  return Resolution{x, y, unit == 2 ? inch : unit == 3 ? centimetre : none};
}

void set_resolution(Directory& directory, const Resolution& resolution) {
  directory.push_back(Field::of_ratio(kXResolution, resolution.x));
  directory.push_back(Field::of_ratio(kYResolution, resolution.y));
  directory.push_back(
      Field::of_numbers(kResolutionUnit, FieldType::u16, {static_cast<std::uint64_t>(resolution.unit) + 1}));
}

}  // namespace imgfilt
