#include "core/formats/metadata/exif.h"

#include <tiff.h>

#include "core/formats/bytes.h"
#include "core/formats/metadata/metadata.h"

namespace imgfilt {
namespace {

constexpr std::uint16_t kRelatedImageWidth = 4097;

/// Whether the field points to pixels, or to a directory that holds pixels.
bool points_to_picture(const TagCopy::Entry& entry) {
  constexpr std::uint16_t kTags[] = {273, 279, 324, 325, 330, 513, 514};
  return entry.type == FieldType::directory ||
         (entry.directory != kGpsDirectory && std::ranges::count(kTags, entry.tag) > 0);
}

bool is_subject_area(const Field& field) {
  return field.tag == EXIFTAG_SUBJECTAREA || field.tag == EXIFTAG_SUBJECTLOCATION;
}

/// The subject is a point, which a diameter or a width and a height may follow.
void turn_subject(const Field& field, int orientation, const Shape& stored, bool big, std::string& exif) {
  if (!is_subject_area(field) || field.type != FieldType::u16 || field.count < 2) return;
  std::vector<std::uint64_t> numbers = field.numbers();
  const auto reversed = [](std::uint64_t place, int side) {
    return std::max<std::int64_t>(side - 1 - static_cast<std::int64_t>(place), 0);
  };
  if (Orientation::of_exif(orientation).reverses_columns) numbers[0] = reversed(numbers[0], stored.width);
  if (Orientation::of_exif(orientation).reverses_rows) numbers[1] = reversed(numbers[1], stored.height);
  for (std::size_t i = 0; Orientation::of_exif(orientation).transposes && i + 1 < numbers.size(); i += 2)
    std::swap(numbers[i], numbers[i + 1]);
  for (std::size_t i = 0; i < numbers.size(); ++i)
    exif.replace(field.position + 2 * i, 2, number_bytes(numbers[i], 2, big));
}

/// Returns the ColorSpace field, if any, and the interoperability index if that is R03 (Adobe RGB).
Directory color_fields(std::string_view exif) {
  constexpr std::uint16_t kIndex = 1;
  Directory found;
  for (const Field& details :
       first_directory(exif, [](std::uint16_t tag) { return tag == kExifDirectory; })) {
    for (const Field& field : details.children) {
      if (field.tag == EXIFTAG_COLORSPACE && field.value.size() == 2) found.push_back(field);
      const Field* index =
          field.tag == kInteroperabilityDirectory ? find_field(field.children, kIndex) : nullptr;
      if (index != nullptr && index->value.starts_with("R03")) found.push_back(*index);
    }
  }
  return found;
}

}  // namespace

std::string rewrite_exif(std::string_view exif, const std::function<bool(TagCopy::Entry&)>& keeps) {
  const DirectoryReader reader(exif);
  if (reader.header_bytes() != 8 || reader.first() < 8) throw_damaged("its EXIF has no proper header");
  TagCopy copier(exif, reader.is_big_endian(), 0, reader.header_bytes());
  copier.copy(reader.first(), [&](TagCopy::Entry& entry) {
    const bool is_pointer = points_to_directory(entry.tag);
    if ((!is_pointer && points_to_picture(entry)) || !keeps(entry)) return TagCopy::Verdict::drop;
    return is_pointer ? TagCopy::Verdict::enter : TagCopy::Verdict::keep;
  });
  return copier.result();
}

void adopt_exif(std::string_view exif, Header& header) {
  if (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  try {
    std::string kept = rewrite_exif(exif, [](const TagCopy::Entry&) { return true; });
    const Directory main = first_directory(kept, any_tag);
    header.orientation = orientation_in(main);
    std::optional<Resolution>& resolution = header.metadata.resolution;
    // EXIF must have a resolution, so its square one does not overrule the format's own pixel aspect.
    if (const auto stated = resolution_in(main);
        stated && (!resolution || (resolution->unit == Resolution::Unit::none &&
                                   (is_oblong(*stated) || !is_oblong(*resolution))))) {
      resolution = stated;
    }
    header.metadata.exif = std::move(kept);
  } catch (const RunError&) {
    header.losses.push_back({"its EXIF data is damaged, and is left out"});
  }
}

void turn_exif_upright(std::string& exif, int orientation, const Shape& stored) {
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
  const Directory none;
  const Field* const pointer = find_field(main, kExifDirectory);
  const Directory& details = pointer != nullptr ? pointer->children : none;
  for (const Field& field : details) turn_subject(field, orientation, stored, reader.is_big_endian(), exif);
  if (!Orientation::of_exif(orientation).transposes) return;

  // In each pair of tags, the tag for the height is one greater than the tag for the width.
  const auto swap_pair = [&](const Directory& fields, std::uint16_t first) {
    const Field* across = find_field(fields, first);
    const Field* down = find_field(fields, static_cast<std::uint16_t>(first + 1));
    if (across == nullptr || down == nullptr) return;
    for (const auto& [from, to] : {std::pair(across, down), std::pair(down, across)}) {
      if (from->bytes() == to->bytes())
        exif.replace(to->position, to->value.size(), original, from->position, from->value.size());
      else
        set_number(to, from->number());
    }
  };
  swap_pair(main, TIFFTAG_IMAGEWIDTH);
  swap_pair(main, TIFFTAG_XRESOLUTION);
  swap_pair(details, EXIFTAG_PIXELXDIMENSION);
  swap_pair(details, EXIFTAG_FOCALPLANEXRESOLUTION);
  if (const Field* related = find_field(details, kInteroperabilityDirectory))
    swap_pair(related->children, kRelatedImageWidth);
}

void state_size_in_exif(std::string& exif, Size size, const Placement& placement, bool scales_resolution,
                        Losses& losses) {
  const auto growth_for = [&](const Directory& fields, std::uint16_t first) {
    return placement.growth_of({1 / field_number(fields, first, 1),
                                1 / field_number(fields, static_cast<std::uint16_t>(first + 1), 1)});
  };
  Directory all = first_directory(exif, any_tag);
  const auto details = std::ranges::find(all, kExifDirectory, &Field::tag);
  const auto on_sensor =
      growth_for(details != all.end() ? details->children : Directory(), EXIFTAG_FOCALPLANEXRESOLUTION);
  const auto on_paper = scales_resolution ? growth_for(all, TIFFTAG_XRESOLUTION) : Placement::Pair{1, 1};
  if (!on_sensor || !on_paper) {
    const auto is_outdated = [&](const Field& field) {
      return (!on_sensor &&
              (is_subject_area(field) ||
               TagRange{EXIFTAG_FOCALPLANEXRESOLUTION, EXIFTAG_FOCALPLANERESOLUTIONUNIT}.has(field.tag))) ||
             (!on_paper && TagRange{TIFFTAG_XRESOLUTION, TIFFTAG_YRESOLUTION}.has(field.tag));
    };
    if (details != all.end() && std::erase_if(details->children, is_outdated) > 0)
      losses.push_back({"the warp outdates the subject's place and the sensor's resolution in its EXIF"});
    std::erase_if(all, is_outdated);
    exif = encode_exif(std::move(all), losses);
  }
  const DirectoryReader reader(exif);
  const std::array sides{size.width, size.height};
  // In each pair of tags, the tag for the height is one greater than the tag for the width.
  const auto restate = [&](Field field) {
    const auto axis_of = [&](int first) { return static_cast<std::size_t>(field.tag - first); };
    const auto set_numbers = [&](const std::vector<std::uint64_t>& numbers) {
      field.value = Field::of_numbers(field.tag, field.type, numbers).value;
    };
    const std::size_t bytes = field.value.size();
    const bool is_whole = field.type == FieldType::u16 || field.type == FieldType::u32;
    if (const std::size_t axis = std::min(
            {axis_of(TIFFTAG_IMAGEWIDTH), axis_of(EXIFTAG_PIXELXDIMENSION), axis_of(kRelatedImageWidth)});
        axis < 2 && is_whole) {
      set_numbers({static_cast<std::uint64_t>(sides[axis])});
    } else if (const std::size_t along = std::min(axis_of(EXIFTAG_FOCALPLANEXRESOLUTION),
                                                  scales_resolution ? axis_of(TIFFTAG_XRESOLUTION) : 2);
               along < 2 && field.type == FieldType::rational) {
      const auto& growth = axis_of(EXIFTAG_FOCALPLANEXRESOLUTION) < 2 ? on_sensor : on_paper;
      field.value = Field::of_ratio(field.tag, field.number() / growth.value()[along]).value;
    } else if (is_subject_area(field) && is_whole && field.count > 0) {
      std::vector<std::uint64_t> numbers = field.numbers();
      const auto at = [&](std::size_t i) {
        return static_cast<double>(numbers[std::min(i, numbers.size() - 1)]);
      };
      const double half =
          placement.is_upright() ? 0 : 0.5;  // a turn takes a pixel's corner to another corner
      const Placement::Pair point = placement.point_for({at(0) + half, at(1) + half});
      const Placement::Pair width = placement.step_for({at(2), 0});
      const Placement::Pair height = placement.step_for({0, at(3)});
      for (std::size_t i = 0; i < numbers.size(); ++i) {
        const double moved = i < 2 ? point[i] : std::fabs(width[i % 2]) + std::fabs(height[i % 2]);
        numbers[i] = static_cast<std::uint64_t>(std::clamp<double>(moved, 0, sides[i % 2] - 1));
      }
      set_numbers(numbers);
    } else {
      return;
    }
    if (reader.is_big_endian()) field.reverse_numbers();
    if (field.value.size() == bytes) exif.replace(field.position, bytes, field.value);
  };
  for (const Field& field : reader.read(reader.first(), any_tag)) {
    restate(field);
    if (field.tag != kExifDirectory) continue;
    std::ranges::for_each(field.children, restate);
    if (const Field* related = find_field(field.children, kInteroperabilityDirectory))
      std::ranges::for_each(related->children, restate);
  }
}

bool names_adobe_rgb(std::string_view exif) {
  return std::ranges::any_of(color_fields(exif), [](const Field& field) {
    return field.tag != EXIFTAG_COLORSPACE || field.number() == 2;
  });
}

void state_srgb_in_exif(std::string& exif) {
  if (exif.empty()) return;
  exif = rewrite_exif(exif, [](const TagCopy::Entry& entry) {
    return !TagRange::any_has(
        {{TIFFTAG_TRANSFERFUNCTION}, {TIFFTAG_WHITEPOINT, TIFFTAG_PRIMARYCHROMATICITIES}, {EXIFTAG_GAMMA}},
        entry.tag);
  });
  for (const Field& field : color_fields(exif)) {
    const std::string value = field.tag == EXIFTAG_COLORSPACE ? number_bytes(1, 2, exif[0] == 'M') : "R98";
    exif.replace(field.position, value.size(), value);
  }
}

Directory exif_color_space(std::string_view exif) {
  Directory main = first_directory(exif, [](std::uint16_t tag) {
    return tag == kExifDirectory || tag == TIFFTAG_TRANSFERFUNCTION || tag == TIFFTAG_WHITEPOINT ||
           tag == TIFFTAG_PRIMARYCHROMATICITIES;
  });
  const auto details = std::ranges::find(main, kExifDirectory, &Field::tag);
  if (details != main.end()) {
    const double space = field_number(details->children, EXIFTAG_COLORSPACE, 1);
    const bool names_other_space =
        space == 2 || (space != 1 && find_field(details->children, kInteroperabilityDirectory) != nullptr);
    std::erase_if(details->children, [](const Field& field) {
      return !TagRange::any_has(
          {{EXIFTAG_EXIFVERSION}, {EXIFTAG_COLORSPACE}, {EXIFTAG_GAMMA}, {kInteroperabilityDirectory}},
          field.tag);
    });
    if (!names_other_space) main.erase(details);
  }
  return main;
}

std::string encode_exif(Directory main, Losses& losses) {
  for (Field& field : main) {
    if (std::erase_if(field.children, [](const Field& child) { return child.is_immovable; }) > 0)
      losses.push_back({"its maker note cannot be moved, and is left out"});
  }
  std::erase_if(main,
                [](const Field& field) { return points_to_directory(field.tag) && field.children.empty(); });
  return serialize(std::move(main));
}

void state_resolution_in_exif(Metadata& metadata, Losses& losses) {
  if (!metadata.resolution) return;
  Directory main = first_directory(metadata.exif, any_tag);
  if (resolution_in(main)) return;
  std::erase_if(main, [](const Field& field) {
    return field.tag == TIFFTAG_XRESOLUTION || field.tag == TIFFTAG_YRESOLUTION ||
           field.tag == TIFFTAG_RESOLUTIONUNIT;
  });
  set_resolution(main, *metadata.resolution);
  metadata.exif = encode_exif(std::move(main), losses);
}

int orientation_in(const Directory& directory) {
  const double orientation = field_number(directory, kOrientation, 1);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

std::optional<Resolution> resolution_in(const Directory& directory) {
  using enum Resolution::Unit;
  const double x = field_number(directory, TIFFTAG_XRESOLUTION, 0);
  const double y = field_number(directory, TIFFTAG_YRESOLUTION, x);
  const double unit = field_number(directory, TIFFTAG_RESOLUTIONUNIT, 2);
  if (x <= 0 || y <= 0) return std::nullopt;
  return Resolution{x, y, unit == 2 ? inch : unit == 3 ? centimetre : none};
}

void set_resolution(Directory& directory, const Resolution& resolution) {
  directory.push_back(Field::of_ratio(TIFFTAG_XRESOLUTION, resolution.x));
  directory.push_back(Field::of_ratio(TIFFTAG_YRESOLUTION, resolution.y));
  directory.push_back(Field::of_numbers(TIFFTAG_RESOLUTIONUNIT, FieldType::u16,
                                        {static_cast<std::uint64_t>(resolution.unit) + 1}));
}

std::string text_field_in(const Metadata& metadata, std::uint16_t tag) {
  const Directory fields = first_directory(metadata.exif, [tag](std::uint16_t own) { return own == tag; });
  return fields.empty() ? "" : fields[0].value.c_str();
}

void set_text_field(Header& header, std::uint16_t tag, const std::string& text) {
  Directory fields = first_directory(header.metadata.exif, [tag](std::uint16_t own) { return own != tag; });
  if (!text.empty()) fields.push_back(Field::of_bytes(tag, FieldType::text, text + '\0'));
  header.metadata.exif = encode_exif(std::move(fields), header.losses);
}

}  // namespace imgfilt
