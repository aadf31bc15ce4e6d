#pragma once

#include <optional>
#include <tuple>
#include <vector>

#include "core/base/histogram.h"
#include "core/base/pixel_format.h"

namespace imgfilt {

/// What a reduction has found in some pixels. Partial results merge in any order, so strips, files and MPI
/// ranks can each make their own. NaN is ignored, and +0 is above -0.
struct Statistic {
  enum class Kind : std::uint8_t { maximum, minimum };

  Statistic() = default;
  Statistic(Kind kind, PixelFormat format)
      : kind(kind), format(format), channels(static_cast<std::size_t>(format.channels())) {}

  void include(int channel, double value);
  /// A default-constructed statistic takes the other's kind and format.
  void merge(const Statistic& other);

  /// The extremum over the colour channels, or nothing if they hold no number.
  std::optional<double> of_color() const;
  /// Returns `of_color` as one channel of u16, whose scale holds every sample type exactly. The statistics of
  /// files of any format can be merged in this form.
  Statistic pooled() const;

  /// The comparison distinguishes -0 from +0.
  bool operator==(const Statistic& other) const;
  /// Lists the fields for serialisation.
  auto members() { return std::tie(kind, format, channels, histogram); }

  Kind kind = Kind::maximum;
  PixelFormat format;
  std::vector<std::optional<double>> channels;
  /// All colour samples, as fractions of white. Only a batch's percentiles use it; backends leave it empty.
  Histogram histogram;
};

/// Backends find a minimum as the maximum of the samples XORed with this mask, which reverses their order.
template <class Sample>
constexpr std::uint64_t order_flip(Statistic::Kind kind) {
  if (kind == Statistic::Kind::maximum) return 0;
  return std::is_integral_v<Sample> ? ~std::uint64_t{0} : std::uint64_t{1} << (8 * sizeof(Sample) - 1);
}

}  // namespace imgfilt
