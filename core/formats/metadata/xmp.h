#pragma once

#include <string>
#include <string_view>

#include "core/formats/inventory.h"
#include "core/formats/metadata/clues.h"

// A packet keeps its bytes unless something in it has to change.
namespace imgfilt {

/// For a packet as it was read. It loses whatever is no property, pictures that would show the unfiltered
/// image, and every mention of what follows the image in its file. `losses` gets those that matter.
void tidy_xmp(std::string& xmp, Losses& losses);

/// What JPEG's extended XMP holds. It is known by its digest, so it can only be kept or dropped whole.
struct XmpExtension {
  explicit XmpExtension(std::string_view xmp);

  bool is_damaged = false;
  bool has_thumbnail = false;
  bool has_original = false;  // or another picture as large
  bool has_depths = false;
};

/// The pointer to JPEG's extended XMP, and the depth map's description, whose data is in there.
void erase_xmp_extension_note(std::string& xmp);

void turn_xmp_upright(std::string& xmp, bool transposed, Losses& losses);
/// Those that it marks in the picture, such as faces. `cause` is the subject of "leaves out".
void erase_xmp_regions(std::string& xmp, std::string_view cause, Losses& losses);
void erase_xmp_size(std::string& xmp);
void erase_xmp_pixel_format(std::string& xmp);

// Each of these says whether it has erased anything.
/// The properties that hold encoded data, which may be a picture.
bool erase_xmp_pictures(std::string& xmp);
/// Those that are about a place. Their values are added to `places`.
bool erase_xmp_places(std::string& xmp, Places& places);
/// Those whose text tells a place, other than credit and copyright.
bool erase_xmp_mentions(std::string& xmp, const Places& places);
/// Those of schemas whose meaning is not known.
bool erase_unknown_xmp(std::string& xmp);

bool xmp_has_position(std::string_view xmp);

}  // namespace imgfilt
