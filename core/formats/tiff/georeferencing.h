#pragma once

#include "core/formats/header.h"
#include "core/graph/graph.h"

// GeoTIFF's tags, which tie pixels to places on a map.
namespace imgfilt {

/// Whether `move_georeferencing` keeps this record true.
bool is_movable_georeferencing(const Record& record);

void move_georeferencing(Metadata& metadata, const Placement& placement);

}  // namespace imgfilt
