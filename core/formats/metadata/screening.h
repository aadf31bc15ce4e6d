#pragma once

#include "core/formats/header.h"

// Metadata must not give away what the user has hidden. So a piece is kept because it is known to be safe,
// and never because it is unknown. The descriptions of OME, ImageJ, tifffile and GDAL are screened as they
// are restated.
namespace imgfilt {

/// For pixels that a filter has changed. It drops every second picture, and whatever could hold one.
void drop_previews(Header& header);

/// Drops coordinates, addresses and place names, and whatever could hold them. Credit and copyright stay.
void drop_location(Header& header);

/// Whether it says where the camera was.
bool has_position(const Metadata& metadata);

}  // namespace imgfilt
