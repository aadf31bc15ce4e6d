#pragma once

#include <string>
#include <string_view>

#include "core/formats/inventory.h"

// XMP is edited as text, so that whatever stays true keeps its bytes.
namespace imgfilt {

/// Removes pictures that would show the unfiltered image, and every mention of what follows the image in its
/// file. `losses` gets those that matter.
void erase_xmp_attachments(std::string& xmp, Losses& losses);

/// Whether some of a packet, perhaps one piece, holds a picture.
bool xmp_holds_picture(std::string_view xmp);

/// The pointer to JPEG's extended XMP, and the depth map's description, whose data is in there.
void erase_xmp_extension_note(std::string& xmp);

void turn_xmp_upright(std::string& xmp, bool transposed, Losses& losses);
/// Those that it marks in the picture, such as faces. `cause` is the subject of "leaves out".
void erase_xmp_regions(std::string& xmp, std::string_view cause, Losses& losses);
void erase_xmp_size(std::string& xmp);
void erase_xmp_pixel_format(std::string& xmp);
/// Says whether there was one.
bool erase_xmp_location(std::string& xmp);

}  // namespace imgfilt
