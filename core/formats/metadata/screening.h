#pragma once

#include "core/formats/header.h"

// Metadata must not give away what the user has hidden, so a piece is kept only if it is known to be safe.
// The descriptions of OME, ImageJ, tifffile and GDAL are screened when they are rewritten for the output.
namespace imgfilt {

/// Drops every embedded picture, and whatever could hold one. Call it when a filter has changed the pixels.
void drop_previews(Header& header);

/// Drops coordinates, addresses and place names, and whatever could hold them. Credit and copyright stay.
void drop_location(Header& header);

/// Whether the metadata says where the camera was.
bool has_position(const Metadata& metadata);

}  // namespace imgfilt
