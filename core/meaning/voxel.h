#pragma once

#include "core/meaning/meaning.h"

namespace imgfilt {

/// How large a sample of an image is, in the world.
struct Voxel {
  std::array<double, 3> sides;  // in x, y and z; the last is 1 unless it is a volume's
  double size;                  // its area, or its volume
  std::string unit;             // of the sides; empty if a map does not name it
  bool is_box;                  // the sides are at right angles
};

/// It follows any resizing and turning. Nothing is returned unless the file states each side as a length.
std::optional<Voxel> voxel_of(const Meaning& meaning, bool in_volume);

/// A unit of length or time by its ASCII symbol, such as "um" for microns. An unknown one stays as it is.
std::string unit_symbol(std::string_view unit);
/// The name that OME-NGFF has for such a symbol, as "micrometer".
std::string unit_name(std::string_view symbol);
/// A length in another unit, or 0 if either is not known.
double length_in(std::string_view unit, double length, std::string_view own_unit);

}  // namespace imgfilt
