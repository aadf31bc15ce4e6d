#pragma once

#include <array>

#include "core/ops/operation.h"

namespace imgfilt {

/// white * (v / white)^exponent, in f32. A negative float keeps its sign. Libraries' `pow` differs between
/// CPU and GPU, so the power is computed here from operations that round alike on both.
struct Gamma {
  float exponent = 1;  // positive

  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  Description describe() const {
    return {"raise the fraction of white to the power of {:.7g}", numbers(exponent)};
  }

  /// For m near 1: log2(m) / t as a series in t², where t = (m - 1) / (m + 1). The terms are 2 / (k ln 2).
  static constexpr std::array<float, 5> log2_terms() {
    return {0.32059890F, 0.41219858F, 0.57707802F, 0.96179669F, 2.88539008F};
  }
  /// For f within ±1/2: 2^f as a series in f. The terms are (ln 2)^k / k!.
  static constexpr std::array<float, 8> exp2_terms() {
    return {1.5252734e-5F, 1.5403530e-4F, 1.3333558e-3F, 9.6181291e-3F,
            5.5504109e-2F, 0.24022651F,   0.69314718F,   1};
  }
  static constexpr std::int32_t kRootHalfBits = 0x3F3504F3;
  static constexpr float kLargestLog = 200;  // beyond this logarithm, the result is 0 or infinite anyway

  /// Returns x^exponent for a positive, finite x.
  constexpr float power(float x) const {
    // x = m * 2^e, with m between sqrt(1/2) and sqrt(2). A denormal is scaled up first.
    const bool is_tiny = x < 0x1p-126F;
    const auto bits = std::bit_cast<std::int32_t>(is_tiny ? x * 0x1p24F : x);
    const std::int32_t e = (bits - kRootHalfBits) >> 23;
    const auto m = std::bit_cast<float>(bits - (e << 23));
    const float t = (m - 1) / (m + 1);
    float series = 0;
    for (const float term : log2_terms()) series = series * (t * t) + term;
    const float log = exponent * (static_cast<float>(is_tiny ? e - 24 : e) + t * series);
    const float y = log < -kLargestLog ? -kLargestLog : log > kLargestLog ? kLargestLog : log;
    const float whole = std::floor(y + 0.5F);
    series = 0;
    for (const float term : exp2_terms()) series = series * (y - whole) + term;
    // 2^whole may not fit a float, so it is applied as two factors with half the exponent each.
    const auto n = static_cast<std::int32_t>(whole);
    return series * std::bit_cast<float>(((n >> 1) + 127) << 23) *
           std::bit_cast<float>((n - (n >> 1) + 127) << 23);
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    constexpr auto kFull = static_cast<float>(kWhite<Out>);
    const auto value = static_cast<float>(v());
    const float x = std::fabs(value) / kFull;
    const bool is_ordinary = x > 0 && x <= std::numeric_limits<float>::max();
    return to_sample<Out>(is_ordinary ? std::copysign(kFull * power(x), value) : value);
  }
};

}  // namespace imgfilt
