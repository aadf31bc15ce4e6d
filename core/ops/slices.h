#pragma once

#include <string_view>

#include "core/ops/operation.h"

// The two ways in which a graph reads other slices of a volume. The runner turns both into Sources.
namespace imgfilt {

/// The input as it is in the slice `dz` further on. The node's border holds past the first and the last.
struct Slice {
  int dz = 0;

  static constexpr bool kIsForRunner = true;
  template <class In, class Out>
  static constexpr bool kAccepts = false;
  Description describe() const {
    return {(dz > 0 ? "the slice at +" : "the slice at ") + std::to_string(dz)};
  }
  static Halo halo() { return {}; }
};

/// One image from the input's slices. It leaves out nodata.
struct Project {
  enum class Kind : std::uint8_t { max, min, mean };
  static constexpr std::string_view kNames[] = {"max", "min", "mean"};

  Kind kind = Kind::max;

  static constexpr bool kIsForRunner = true;
  template <class In, class Out>
  static constexpr bool kAccepts = false;
  Description describe() const {
    return {"the " + std::string(kNames[static_cast<int>(kind)]) + " of all slices"};
  }
  static Halo halo() { return {}; }
};

}  // namespace imgfilt
