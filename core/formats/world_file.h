#pragma once

#include <string>

#include "core/meaning/grid.h"

// A world file has the step to the next column, the step to the next row, and the centre of the first pixel.
namespace imgfilt {

/// Returns nothing unless the text is six numbers that make a grid.
std::optional<MapTransform> parse_world_file(std::string text);
std::string world_file_for(const MapTransform& transform);

}  // namespace imgfilt
