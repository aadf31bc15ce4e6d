#include "core/global/sample_counts.h"

#include <set>
#include <utility>

#include "core/base/equal_split.h"
#include "core/base/error.h"
#include "core/base/peers.h"
#include "core/base/thread_pool.h"

namespace imgfilt {
namespace {

/// A key that sorts as the floats do. Its upper 16 bits are the float's bucket.
std::uint32_t place_of(float value) { return static_cast<std::uint32_t>(order_key(value)) ^ 0x80000000; }

float float_at(std::size_t bucket, std::size_t within) {
  const auto value = from_order_key<float>(static_cast<std::int32_t>((bucket << 16 | within) ^ 0x80000000));
  // The bucket of minus infinity starts with NaNs.
  return is_nan(value) ? -std::numeric_limits<float>::infinity() : value;
}

/// The bucket's position among the opened buckets, counted from 1, or 0 if it is not opened.
std::size_t opening_of(std::size_t bucket, const std::vector<float>& opened) {
  const auto found = std::ranges::find(opened, bucket, [](float value) { return place_of(value) >> 16; });
  return found == opened.end() ? 0 : static_cast<std::size_t>(found - opened.begin()) + 1;
}

}  // namespace

void count_bytes(ConstBand rows, Span samples, int period, std::uint64_t* counts) {
  // Neighbouring samples are often equal. Counting them in separate tables lets their increments overlap.
  constexpr int kTables = 12;
  constexpr int kRowsAtOnce = 4096;  // few enough that a 32-bit count cannot overflow
  for (int top = rows.rows.begin; top < rows.rows.end; top += kRowsAtOnce) {
    std::uint32_t tables[kTables][256 + 16] = {};
    for (int y = top; y < std::min(top + kRowsAtOnce, rows.rows.end); ++y) {
      const auto* sample = rows.row<std::uint8_t>(y) + samples.begin;
      const auto* next_row = rows.row<std::uint8_t>(std::min(y + 2, rows.rows.end - 1)) + samples.begin;
      int left = samples.size();
      for (; left >= kTables; left -= kTables, sample += kTables, next_row += kTables) {
        __builtin_prefetch(next_row);
#pragma GCC unroll 12
        for (int table = 0; table < kTables; ++table) ++tables[table][sample[table]];
      }
      for (int table = 0; table < left; ++table) ++tables[table][sample[table]];
    }
    for (int table = 0; table < kTables; ++table) {
      for (int level = 0; level < 256; ++level) counts[table % period * 256 + level] += tables[table][level];
    }
  }
}

std::uint64_t* SampleCounts::Tally::counts(std::size_t bins) {
  if (!counts_.empty()) return counts_.data();
  counts_.resize(bins);
  for (const std::uint16_t bin : std::exchange(listed_, {})) ++counts_[bin];
  return counts_.data();
}

void SampleCounts::Tally::add_to(std::vector<std::uint64_t>& totals) const {
  for (const std::uint16_t bin : listed_) ++totals[bin];
  std::transform(counts_.begin(), counts_.end(), totals.begin(), totals.begin(), std::plus());
}

Delivery SampleCounts::begin_frame(const Shape& shape, std::optional<float> nodata) {
  const PixelFormat format = shape.format;
  if (bins_ > 0 && format != format_)
    throw RunError("its pages differ in channels or sample type", Hint::pick_page);
  nodata_ = nodata;
  if (bins_ > 0) return {};
  format_ = format;
  bins_ = format.type == SampleType::u8 ? 256 : kBuckets;
  tallies_ = 1 + (opened.empty() || is_integer(format.type) ? 0 : opened[0].size());
  if (pools_color) channels.end = format.color_channels();
  if (channels.end == kNoEnd) {
    // A second pass over floats opens up to five buckets of each channel.
    constexpr std::uint64_t kMostBytes = 256 << 20;
    const std::uint64_t each = sizeof(std::uint64_t) * bins_ * (is_integer(format.type) ? 1 : 7);
    const auto fitting = static_cast<int>(std::min(memory_.spare() / 2, kMostBytes) / each);
    channels.end = std::min(channels.begin + std::max(fitting, kMaxChannels), format.channels());
  }
  opened.resize(slot_of(channels.end - 1) + 1);
  const std::size_t count = tallies_ * opened.size();
  const std::size_t bytes = count * bins_ * sizeof(std::uint64_t);
  const std::size_t threads =
      std::clamp<std::size_t>(memory_.spare() / 8 / bytes, 1, static_cast<std::size_t>(available_threads()));
  memory_.take(threads * bytes + bins_ * sizeof(std::uint64_t), "counting its samples");
  counts_by_thread_.resize(memory_.is_rehearsal() ? 0 : threads);
  for (Counts& counts : counts_by_thread_) counts.resize(count);
  return {};
}

template <class Sample>
void SampleCounts::count_samples(ConstBand rows, Counts& counts) const {
  const int step = format_.channels();
  const int count = rows.shape.row_samples();
  const float nodata = nodata_.value_or(NAN);
  const int void_level = std::is_integral_v<Sample> && nodata_ ? static_cast<int>(nodata) : -1;
  for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
    const auto* row = rows.row<Sample>(y);
    for (int c = channels.begin; c < channels.end; ++c) {
      const std::size_t slot = slot_of(c);
      Tally* own = &counts[slot * tallies_];
      if constexpr (std::is_integral_v<Sample>) {
        // Listing pays only for a small image, and the loop over plain counts is faster.
        if (bins_ < kBuckets || std::cmp_greater(rows.shape.pixels(), 4 * Tally::kMostListed)) {
          std::uint64_t* const plain = own->counts(bins_);
          for (int i = c; i < count; i += step) plain[row[i]] += row[i] != void_level ? 1 : 0;
          continue;
        }
      }
      for (int i = c; i < count; i += step) {
        if constexpr (std::is_integral_v<Sample>) {
          if (row[i] != void_level) own->add(row[i]);
        } else if (!is_nan(row[i]) && row[i] != nodata) {
          const std::uint32_t place = place_of(row[i]);
          const std::size_t opening = opening_of(place >> 16, opened[slot]);
          own[opening].add(!levels.empty() ? levels[slot].of(row[i])
                                           : static_cast<std::uint16_t>(opening > 0 ? place : place >> 16));
        }
      }
    }
  }
}

void SampleCounts::count_pixels_of_bytes(ConstBand rows, Counts& counts) const {
  std::uint64_t each[kMaxChannels * 256] = {};
  count_bytes(rows, {0, rows.shape.row_samples()}, format_.channels(), each);
  for (int i = channels.begin * 256; i < channels.end * 256; ++i) {
    if (static_cast<float>(i % 256) != nodata_) counts[slot_of(i / 256)].counts(bins_)[i % 256] += each[i];
  }
}

void SampleCounts::write(ConstBand rows, const Block& /*block*/) {
  const std::vector<Span> parts = equal_split(rows.rows, static_cast<int>(counts_by_thread_.size()));
  for_each_in_parallel(static_cast<int>(parts.size()), [&](int thread) {
    const ConstBand part = rows.part(parts.begin()[thread]);
    Counts& counts = counts_by_thread_.begin()[thread];
    if (format_.type == SampleType::u8 && !format_.has_many_channels())
      return count_pixels_of_bytes(part, counts);
    with_file_sample_type(format_.type, [&]<class Sample>(Sample) { count_samples<Sample>(part, counts); });
  });
}

void SampleCounts::pool(Peers& peers) {
  // Hosts differ in memory, and so in how many channels they have counted. One with an empty part has counted
  // none.
  struct Counted {
    auto members() { return std::tie(format, histograms); }
    PixelFormat format;
    std::vector<Histogram> histograms;
  } own{format_};
  for (int c = channels.begin; bins_ > 0 && c < (pools_color ? 1 : channels.end); ++c)
    own.histograms.push_back(of_channel(c));
  peers.pool(own, [](Counted& all, const Counted& other) {
    if (all.histograms.empty()) return void(all = other);
    if (other.histograms.empty()) return;
    all.histograms.resize(std::min(all.histograms.size(), other.histograms.size()));
    for (std::size_t slot = 0; slot < all.histograms.size(); ++slot)
      all.histograms[slot].merge(other.histograms[slot]);
  });
  format_ = own.format;
  pooled_ = std::move(own.histograms);
  channels.end = channels.begin + static_cast<int>(pooled_.size());
}

Histogram SampleCounts::of_channel(int channel) const {
  if (!pooled_.empty()) return pooled_[slot_of(channel)];
  const bool has_buckets = format_.type == SampleType::f32 && levels.empty();
  Histogram histogram{.has_buckets = has_buckets};
  const auto totals_of = [&](std::size_t tally) {
    std::vector<std::uint64_t> totals(bins_);
    for (const Counts& counts : counts_by_thread_) counts[slot_of(channel) * tallies_ + tally].add_to(totals);
    return totals;
  };
  const std::vector<std::uint64_t> totals = totals_of(0);
  // An opened bucket has no count of its own. The number of bins ends the list.
  std::set<std::size_t> opened_buckets{bins_};
  for (const float value : opened[slot_of(channel)]) {
    if (has_buckets) opened_buckets.insert(place_of(value) >> 16);
  }
  for (std::size_t bin = 0; const std::size_t end : opened_buckets) {
    for (; bin < end; ++bin) {
      if (totals[bin] > 0)
        histogram.bins.push_back({has_buckets ? float_at(bin, 0) : static_cast<float>(bin), totals[bin]});
    }
    if (end == bins_) break;
    for (std::size_t within = 0;
         const std::uint64_t count : totals_of(opening_of(end, opened[slot_of(channel)]))) {
      if (count > 0) histogram.bins.push_back({float_at(end, within), count});
      ++within;
    }
  }
  return histogram;
}

}  // namespace imgfilt
