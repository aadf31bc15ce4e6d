#pragma once

#include "core/formats/header.h"

// GeoTIFF's tags, which tie pixels to places on a map.
namespace imgfilt {

/// Whether `move_georeferencing` keeps this record true.
bool is_movable_georeferencing(const Record& record);

/// States the size and the unit of a map's cells.
void state_cells(const Metadata& metadata, Meaning& meaning);

void move_georeferencing(Metadata& metadata, const Placement& placement);

}  // namespace imgfilt
