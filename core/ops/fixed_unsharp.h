#pragma once

#include "core/ops/fixed_smooth.h"

namespace imgfilt {

/// Sharpens u8, the second input, in 16-bit fixed point. The first input is its blur in the fine units of a
/// FixedSmooth.
struct FixedUnsharp {
  static constexpr int kWholeAmount = 32768 / FixedSmooth::kFineLevel;

  std::int16_t amount = kWholeAmount;
  std::int16_t threshold = 0;  // in fine units

  static constexpr int kPointwiseInputs = 2;
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, std::uint16_t>&& std::is_same_v<Out, std::uint8_t>;

  Description describe() const {
    return {"add {:.4g} times the difference from the blur, where that is {:.4g} or more",
            numbers(1.0 * amount / kWholeAmount, 1.0 * threshold / FixedSmooth::kFineLevel)};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const int detail = v.second() * FixedSmooth::kFineLevel - v();
    const bool is_weak = -threshold < detail && detail < threshold;
    const int level = v.second() + (is_weak ? 0 : (detail * amount + (1 << 14)) >> 15);
    return static_cast<Out>(level < 0 ? 0 : level > 255 ? 255 : level);
  }
};

}  // namespace imgfilt
