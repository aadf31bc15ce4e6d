#pragma once

#include "core/ops/operation.h"

// A void is a sample that holds no measurement. Files mark voids with one value, the nodata value, which may
// be NaN. Within a filter they are known by a mask: a u8 image that is 1 at each void, and else 0.
namespace imgfilt {

/// The sample's type must hold the nodata value.
template <class Sample>
constexpr bool is_void(Sample sample, float nodata) {
  if constexpr (std::is_integral_v<Sample>)
    return sample == static_cast<Sample>(nodata);
  else
    return sample == nodata || (is_nan(sample) && is_nan(nodata));
}

/// Whether a sample of this type can have the value.
inline bool holds_value(SampleType type, double value) {
  return !is_integer(type) || (value >= 0 && value <= white_of(type) && value == std::floor(value));
}

/// The value that replaces a valid result which happens to equal the nodata value.
inline float beside_nodata(float nodata, SampleType type) {
  if (is_integer(type)) return nodata > 0 ? nodata - 1 : 1;
  return nodata == 0 ? std::numeric_limits<float>::min() : std::nextafter(nodata, 0.0F);
}

/// Makes the mask of the samples that equal the nodata value.
struct FindVoids {
  float nodata = 0;

  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kIsFileType<In>&& std::is_same_v<Out, std::uint8_t>;
  Description describe() const { return {"mask of the nodata value {:.9g}", numbers(nodata)}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return is_void(v(), nodata) ? 1 : 0;
  }
};

struct ReplaceVoids {
  float nodata = 0;
  float replacement = 0;

  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kIsFileType<In>&& kIsAnyOf<Out, In, float>;
  Description describe() const { return {"{1:.9g} in place of {0:.9g}", numbers(nodata, replacement)}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return is_void(v(), nodata) ? static_cast<Out>(replacement) : static_cast<Out>(v());
  }
};

/// Writes `mark` wherever the second input, a mask, has a void. A valid sample that equals `mark` becomes
/// `substitute`.
struct MarkVoids {
  float mark = 0;
  float substitute = 0;

  static constexpr int kPointwiseInputs = 2;
  using Second = std::uint8_t;
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, Out> && !std::is_same_v<In, std::int32_t>;
  Description describe() const { return {"{:.9g} where the mask has a void", numbers(mark)}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const Out valid =
        v() == static_cast<Out>(mark) && mark != substitute ? static_cast<Out>(substitute) : v();
    return v.second() != 0 ? static_cast<Out>(mark) : valid;
  }
};

/// The inputs are a window's sum, in which voids count as 0, and the number of its voids. The result is the
/// sum that the window would have if each void held the mean of the valid samples, divided by `divisor`.
struct ValidMean {
  double cells = 1;
  double divisor = 1;

  static constexpr int kPointwiseInputs = 2;
  using Second = double;
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, double>;
  Description describe() const { return {"make up for the voids among {} samples", numbers(cells)}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const bool is_whole = v.second() == 0;
    const double result =
        (is_whole ? v() : v() * (cells / divisor)) / (is_whole ? divisor : cells - v.second());
    return to_sample<Out>(std::is_same_v<Out, std::int32_t> ? std::floor(result + 0.5) : result);
  }
};

}  // namespace imgfilt
