#pragma once

#include <string>
#include <string_view>

#include "core/formats/header.h"
#include "core/formats/metadata/clues.h"

// An XMP packet keeps its exact bytes unless something in it has to change.
namespace imgfilt {

/// Cleans a packet that was just read. It removes whatever is not a property, pictures that would show the
/// unfiltered image, and all references to data after the image. Removals that matter are added to `losses`.
void tidy_xmp(std::string& xmp, Losses& losses);

/// What JPEG's extended XMP holds. It is identified by its digest, so it can only be kept or dropped whole.
struct XmpExtension {
  explicit XmpExtension(std::string_view xmp);

  bool is_damaged = false;
  bool has_thumbnail = false;
  bool has_original = false;  // the unedited picture, or another one of full size
  bool has_depths = false;
};

/// Erases the pointer to JPEG's extended XMP, and the description of a depth map whose data was in there.
void erase_xmp_extension_note(std::string& xmp);

void turn_xmp_upright(std::string& xmp, bool transposed, Losses& losses);
/// Erases what refers to places in the picture or to the size of its pixels, such as faces, a crop and the
/// lens's calibration. A loss reads "<cause> leaves out ...".
void erase_xmp_geometry(std::string& xmp, std::string_view cause, Losses& losses);
/// Keeps a photo sphere's picture in its place after a crop or a resize. The header still has the old size.
void move_xmp_panorama(Header& header, Size size);
void erase_xmp_size(std::string& xmp);
void erase_xmp_pixel_format(std::string& xmp);
void erase_xmp_color_space(std::string& xmp);

// Each function below returns whether it has erased anything.
/// Erases the properties that hold encoded data, which may be a picture.
bool erase_xmp_pictures(std::string& xmp);
/// Erases the properties that hold a location, and adds their values to `places`.
bool erase_xmp_places(std::string& xmp, PlaceNames& places);
/// Erases the properties whose text mentions a place, other than credit and copyright.
bool erase_xmp_mentions(std::string& xmp, const PlaceNames& places);
/// Erases the properties of unknown schemas.
bool erase_unknown_xmp(std::string& xmp);

bool xmp_has_position(std::string_view xmp);

}  // namespace imgfilt
