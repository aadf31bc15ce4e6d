#include <tiff.h>

#include <sstream>

#include "core/base/spelling.h"
#include "core/formats/fits/cards.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/metadata/xmp.h"
#include "core/formats/tiff/description.h"
#include "core/formats/tiff/fields.h"
#include "core/formats/tiff/georeferencing.h"

namespace imgfilt {
namespace {

/// A true resolution says how large the subject is, so it must be scaled with the image. The 72 or 96 dots
/// per inch that cameras and screenshots carry say nothing, and neither does a ratio of 1 to 1.
bool is_placeholder(const Resolution& resolution) {
  const bool is_inch = resolution.unit == Resolution::Unit::inch;
  return resolution.x == resolution.y &&
         (is_inch ? resolution.x == 72 || resolution.x == 96
                  : resolution.unit == Resolution::Unit::none && resolution.x == 1);
}

/// A slide's description is a heading, and then fields such as "|MPP = 0.499", in microns a pixel.
void move_aperio_description(Header& header) {
  const auto is_description = [](std::uint16_t tag) { return tag == TIFFTAG_IMAGEDESCRIPTION; };
  const Directory found = first_directory(header.metadata.exif, is_description);
  if (found.empty() || !found[0].value.starts_with("Aperio")) return;
  const Placement& placement = header.meaning.placement;
  const Placement::Pair scale = placement.growth_of({1, 1}).value_or(Placement::Pair{NAN, NAN});
  const bool has_square_pixels = std::fabs(scale[0] / scale[1] - 1) < 0.01;
  std::istringstream parts(found[0].value.substr(0, found[0].value.find('\0')));
  std::string text;
  std::getline(parts, text, '|');
  text = text.substr(0, text.find_first_of("\r\n"));  // the heading's second line has the old size
  for (std::string part; std::getline(parts, part, '|');) {
    const std::string key = part.substr(0, part.find(" = "));
    const std::optional<double> value = parse_real(part.substr(std::min(key.size() + 3, part.size())));
    const bool is_scale = is_among(key, {"MPP", "AppMag"}) && scale != Placement().scale();
    if (is_scale && value && has_square_pixels) {
      text += fmt::format("|{} = {:.6g}", key, key == "MPP" ? *value * scale[0] : *value / scale[0]);
    } else if (is_scale || (is_among(key, {"Left", "Top"}) &&
                            (placement.origin != Placement().origin || !placement.is_upright()))) {
      header.losses.push_back({"the new size outdates the slide's " + key,
                               is_scale ? Severity::calibration : Severity::metadata});
    } else {
      text += '|' + part;
    }
  }
  Directory fields = first_directory(header.metadata.exif, std::not_fn(is_description));
  fields.push_back(Field::of_bytes(TIFFTAG_IMAGEDESCRIPTION, FieldType::text, text + '\0'));
  header.metadata.exif = encode_exif(std::move(fields), header.losses);
}

}  // namespace

void follow_new_size(Header& header, Size size) {
  const Placement& placement = header.meaning.placement;
  Metadata& metadata = header.metadata;
  drop_stale_fits_cards(header, size);
  move_xmp_panorama(header, size);
  move_aperio_description(header);
  header.shape.width = size.width;
  header.shape.height = size.height;
  const bool is_measured = is_from_microscope(metadata);
  std::optional<Resolution>& resolution = metadata.resolution;
  const bool scales_resolution = resolution && (is_measured || !is_placeholder(*resolution));
  const auto growth =
      scales_resolution ? placement.growth_of({1 / resolution->x, 1 / resolution->y}) : std::nullopt;
  if (growth) {
    resolution = {resolution->x / (*growth)[0], resolution->y / (*growth)[1], resolution->unit};
  } else if (scales_resolution) {
    resolution.reset();
    header.losses.push_back(
        {"the warp outdates its resolution", is_measured ? Severity::calibration : Severity::metadata});
  }
  if (!metadata.exif.empty())
    state_size_in_exif(metadata.exif, size, placement, scales_resolution, header.losses);
  erase_xmp_geometry(metadata.xmp, "the new size", header.losses);
  erase_xmp_size(metadata.xmp);
  move_georeferencing(header);
  drop_records(
      header,
      [](const Record& record) {
        return (record.depends == Depends::orientation && !is_movable_georeferencing(record));
      },
      "the new size outdates");
  drop_imagej_entries(header, {"roi ", "over"}, "the new size outdates its ImageJ selections and overlays");
}

}  // namespace imgfilt
