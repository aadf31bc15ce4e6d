#pragma once

#include "core/ops/operation.h"

namespace imgfilt {

/// Rec. 601 luma of RGB or CMYK. Alpha or an extra band passes through.
struct Gray {
  static constexpr int kRed = 299, kGreen = 587, kBlue = 114, kTotal = 1000;

  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  static Halo halo() { return {}; }
  static Description describe() { return {"Rec. 601 luma"}; }

  template <class Sample>
  static constexpr double weighted_sum(const Sample* pixel) {
    return double{kRed} * pixel[0] + double{kGreen} * pixel[1] + double{kBlue} * pixel[2];
  }

  template <class Sample>
  static constexpr Sample luma(const Sample* pixel, bool is_cmyk) {
    if (!is_cmyk) return to_sample<Sample>(weighted_sum(pixel) / kTotal);
    constexpr double kFull = kTotal * kWhite<Sample>;
    return to_sample<Sample>((kFull - weighted_sum(pixel)) * (kWhite<Sample> - pixel[3]) / kFull);
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return v.channel == 0 ? luma(v.pixel(), v.color() == Color::cmyk) : to_sample<Out, double>(v.alpha());
  }
};

}  // namespace imgfilt
