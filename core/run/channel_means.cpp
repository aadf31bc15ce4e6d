#include "core/run/channel_means.h"

namespace imgfilt {
namespace {

/// The exponent of the floats whose mantissas count in ones.
constexpr int kWholeExponent = 150;

}  // namespace

Block ChannelMeans::encode(ConstBand rows) const {
  const auto channels = static_cast<std::size_t>(rows.shape.format.channels());
  const auto count = static_cast<std::size_t>(rows.shape.row_samples());
  Sums found;
  with_file_sample_type(rows.shape.format.type, [&]<class Sample>(Sample) {
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      const auto* row = rows.row<Sample>(y);
      for (std::size_t c = 0; c < channels; ++c) {
        Sum& sum = found[c];
        if constexpr (std::is_integral_v<Sample>) {
          std::int64_t total = 0;
          for (std::size_t i = c; i < count; i += channels) total += row[i];
          sum.by_exponent[kWholeExponent] += total;
          sum.count += rows.shape.width;
        } else {
          for (std::size_t i = c; i < count; i += channels) {
            if (!std::isfinite(row[i])) continue;
            const auto bits = std::bit_cast<std::uint32_t>(row[i]);
            const std::uint32_t exponent = bits >> 23 & 255;
            const std::int64_t mantissa = (bits & 0x7FFFFF) | (exponent > 0 ? 0x800000 : 0);
            sum.by_exponent[std::max(exponent, 1U)] += row[i] < 0 ? -mantissa : mantissa;
            ++sum.count;
          }
        }
      }
    }
  });
  const std::scoped_lock lock(mutex_);
  for (std::size_t c = 0; c < channels; ++c) {
    sums_[c].count += found[c].count;
    std::ranges::transform(sums_[c].by_exponent, found[c].by_exponent, sums_[c].by_exponent.begin(),
                           std::plus());
  }
  return {};
}

double ChannelMeans::mean(int channel) const {
  const Sum& sum = sums_.at(static_cast<std::size_t>(channel));
  double total = 0;
  for (int exponent = -kWholeExponent; const std::int64_t mantissas : sum.by_exponent)
    total += std::ldexp(static_cast<double>(mantissas), exponent++);
  return sum.count > 0 ? total / static_cast<double>(sum.count) : 0;
}

}  // namespace imgfilt
