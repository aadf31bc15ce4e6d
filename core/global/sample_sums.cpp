#include "core/global/sample_sums.h"

#include "core/base/peers.h"
#include "core/ops/voids.h"

namespace imgfilt {
namespace {

/// The biased exponent at which a float's mantissa, read as an integer, equals its value.
constexpr int kWholeExponent = 150;

}  // namespace

Block SampleSums::encode(ConstBand rows) const {
  const auto channels = static_cast<std::size_t>(rows.shape.format.channels());
  const auto count = static_cast<std::size_t>(rows.shape.row_samples());
  Sums found(channels);
  with_file_sample_type(rows.shape.format.type, [&]<class Sample>(Sample) {
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      const auto* row = rows.row<Sample>(y);
      for (std::size_t c = 0; c < channels; ++c) {
        Sum& sum = found[c];
        if constexpr (std::is_integral_v<Sample>) {
          std::int64_t total = 0;
          std::int64_t voids = 0;
          for (std::size_t i = c; i < count; i += channels) total += row[i];
          for (std::size_t i = c; !is_nan(nodata_) && i < count; i += channels)
            voids += is_void(row[i], nodata_) ? 1 : 0;
          sum.values[kWholeExponent] += total - (voids > 0 ? voids * static_cast<Sample>(nodata_) : 0);
          sum.count += rows.shape.width - voids;
        } else {
          for (std::size_t i = c; i < count; i += channels) {
            if (!std::isfinite(row[i]) || row[i] == nodata_) continue;
            const auto bits = std::bit_cast<std::uint32_t>(row[i]);
            const std::uint32_t exponent = bits >> 23 & 255;
            const std::int64_t mantissa = (bits & 0x7FFFFF) | (exponent > 0 ? 0x800000 : 0);
            sum.values[std::max(exponent, 1U)] += row[i] < 0 ? -mantissa : mantissa;
            sum.squares[std::max(exponent, 1U)] += static_cast<__int128>(mantissa) * mantissa;
            ++sum.count;
          }
        }
      }
    }
  });
  const std::scoped_lock lock(mutex_);
  add(sums_, found);
  return {};
}

void SampleSums::pool(Peers& peers) { peers.pool(sums_, add); }

void SampleSums::add(Sums& all, const Sums& more) {
  all.resize(std::max(all.size(), more.size()));
  for (std::size_t c = 0; c < more.size(); ++c) {
    Sum& sum = all[c];
    sum.count += more[c].count;
    std::ranges::transform(sum.values, more[c].values, sum.values.begin(), std::plus());
    std::ranges::transform(sum.squares, more[c].squares, sum.squares.begin(), std::plus());
  }
}

long double SampleSums::moment(Span channels, int power) const {
  long double total = 0;
  std::int64_t count = 0;
  for (int c = channels.begin; c < channels.end && c < std::ssize(sums_); ++c) {
    const Sum& sum = sums_.begin()[c];
    count += sum.count;
    for (std::size_t exponent = 0; exponent < sum.values.size(); ++exponent) {
      total += std::ldexp(static_cast<long double>(power == 1 ? sum.values[exponent] : sum.squares[exponent]),
                          power * (static_cast<int>(exponent) - kWholeExponent));
    }
  }
  return count > 0 ? total / static_cast<long double>(count) : 0;
}

double SampleSums::deviation(int channel) const {
  const long double mean = moment({channel, channel + 1}, 1);
  return static_cast<double>(std::sqrt(std::max(moment({channel, channel + 1}, 2) - mean * mean, 0.0L)));
}

}  // namespace imgfilt
