#pragma once

#include "core/ops/operation.h"

// A window's mean and variance, from the sums of its samples and of their squares.
namespace imgfilt {

/// v * (v - centre), exactly.
struct Square {
  /// With this centre, the products for u16 samples fit an i32.
  template <class Sample>
  static constexpr int kCentre = std::is_same_v<Sample, std::uint16_t> ? 65536 : 0;

  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kIsFileType<In> && sizeof(Out) == 2 * sizeof(In) &&
                                   !std::is_same_v<Out, float>;
  static Description describe() { return {"square"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    if constexpr (std::is_integral_v<Out>)
      return static_cast<Out>(v() * (v() - kCentre<decltype(v())>));
    else
      return to_sample<Out>(static_cast<double>(v()) * v());
  }
};

/// Zeroes each pixel whose alpha is 0, and gives the others an alpha of 1, so that summed alpha counts them.
struct HideColor {
  static constexpr bool kReadsAlpha = true;
  static constexpr int kPointwiseInputs = 1;
  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  static Description describe() { return {"leave out the pixels whose alpha is 0"}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return v.alpha() == 0 ? Out{0} : v.is_alpha ? Out{1} : v();
  }
};

/// Shared by operations whose first input is the sums of samples, and whose second is the sums of Squares.
struct Moments {
  double cells = 1;
  double centre = 0;

  /// The variance times the square of the count, which needs no division.
  template <class Samples>
  constexpr double spread(const Samples& v, double count) const {
    const double found = count * v.second() + v() * (count * centre - v());
    return found < 0 ? 0 : found;
  }
};

/// The population standard deviation.
struct Deviation {
  Moments moments;

  static constexpr int kPointwiseInputs = 2;
  using Second = double;
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, double>&& kIsFileType<Out>;
  Description describe() const { return {"standard deviation of {} samples", numbers(moments.cells)}; }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    return to_sample<Out>(std::sqrt(moments.spread(v, moments.cells)) * (1 / moments.cells));
  }
};

/// The guided filter fits gain * v + offset to each window. This gives the gain or the offset, times `unit`.
struct GuidedFit {
  Moments moments;
  double epsilon = 1;
  bool counts_by_alpha = false;  // the input went through HideColor, so alpha holds the count
  bool is_offset = false;
  double unit = 1;

  static constexpr bool kReadsAlpha = true;
  static constexpr int kPointwiseInputs = 2;
  using Second = double;
  template <class In, class Out>
  static constexpr bool kAccepts =
      std::is_same_v<In, double>&& kIsAnyOf<Out, std::uint16_t, std::int32_t, float>;
  Description describe() const {
    return {std::string(is_offset ? "offset" : "gain") + " of the window's linear fit, epsilon {:.7g}",
            numbers(epsilon)};
  }

  template <class Out, class Samples>
  constexpr Out at(const Samples& v) const {
    const double count = counts_by_alpha ? v.alpha() : moments.cells;
    const double spread = moments.spread(v, count);
    // A window with no visible pixel leaves its pixels as they are.
    const double fit =
        count == 0 ? (is_offset ? 0 : 1)
                   : (is_offset ? v() * count * epsilon : spread) / (spread + count * count * epsilon);
    return to_sample<Out>(std::is_same_v<Out, std::int32_t> ? std::floor(fit * unit + 0.5) : fit * unit);
  }
};

}  // namespace imgfilt
