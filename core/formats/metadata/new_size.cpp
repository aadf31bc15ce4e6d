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

}  // namespace

void follow_new_size(Header& header, Size size) {
  const Placement& placement = header.meaning.placement;
  Metadata& metadata = header.metadata;
  header.shape.width = size.width;
  header.shape.height = size.height;
  const bool is_measured = is_from_microscope(metadata);
  std::optional<Resolution>& resolution = metadata.resolution;
  const bool scales_resolution = resolution && (is_measured || !is_placeholder(*resolution));
  if (scales_resolution)
    resolution = {resolution->x / placement.scale[0], resolution->y / placement.scale[1], resolution->unit};
  if (!metadata.exif.empty()) state_size_in_exif(metadata.exif, size, placement, scales_resolution);
  erase_xmp_regions(metadata.xmp, "the new size", header.losses);
  erase_xmp_size(metadata.xmp);
  move_georeferencing(metadata, placement);
  drop_records(
      header,
      [](const Record& record) {
        return (record.depends == Depends::orientation && !is_movable_georeferencing(record));
      },
      "the new size outdates");
  drop_imagej_entries(header, {"roi ", "over"}, "the new size outdates its ImageJ selections and overlays");
}

}  // namespace imgfilt
