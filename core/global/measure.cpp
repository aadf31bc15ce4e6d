#include "core/global/measure.h"

#include "core/global/sample_counts.h"
#include "core/global/sample_sums.h"
#include "core/global/tile_counts.h"

namespace imgfilt {
namespace {

std::vector<double> exact_percentiles(const Feed& feed, std::vector<double> percents, MemoryLease& memory) {
  Histogram found = count_color(feed, {}, memory);
  const auto percentile = [&](double percent) { return found.percentile(percent); };
  if (found.has_buckets) {
    std::vector<float> buckets(percents.size());
    std::ranges::transform(percents, buckets.begin(), percentile);
    found = count_color(feed, buckets, memory);
  }
  std::ranges::transform(percents, percents.begin(), percentile);
  return percents;
}

/// The lowest level that gives the largest variance between the samples above it and the others.
float otsu_level(const Histogram& histogram) {
  __int128 total = 0;
  for (const auto [level, count] : histogram.bins) total += static_cast<__int128>(level) * count;
  const std::uint64_t all = histogram.count();
  __int128 lower_total = 0;
  std::uint64_t lower = 0;
  long double best_variance = 0;
  float best = 0;
  for (const auto [level, count] : histogram.bins) {
    lower_total += static_cast<__int128>(level) * count;
    lower += count;
    if (lower == all) break;
    const auto gap = static_cast<long double>(total * lower - lower_total * all);
    const long double variance =
        gap * gap / static_cast<long double>(static_cast<__int128>(lower) * (all - lower));
    if (variance > best_variance) std::tie(best_variance, best) = std::tuple(variance, level);
  }
  return best;
}

/// Floats within 0..1 are counted in the same bins as u16. Other floats get bins over their own finite range.
SampleCounts::Levels levels_for(Histogram buckets) {
  std::erase_if(buckets.bins, [](const Histogram::Bin& bin) { return std::isinf(bin.value); });
  if (buckets.bins.empty()) return {};
  const float low = buckets.bins.front().value;
  const float high = buckets.bins.back().value;
  if (low >= 0 && high <= 1 && high - low >= 1.0 / 256) return {};
  return {low, from_order_key<float>(order_key(high) | 0xFFFF)};
}

float largest_float_of(const SampleCounts::Levels& levels, float level) {
  std::int64_t low = order_key(static_cast<float>(levels.low));
  for (std::int64_t high = order_key(static_cast<float>(levels.high)); low < high;) {
    const std::int64_t middle = low + (high - low + 1) / 2;
    if (levels.of(from_order_key<float>(static_cast<std::int32_t>(middle))) > static_cast<int>(level))
      high = middle - 1;
    else
      low = middle;
  }
  return from_order_key<float>(static_cast<std::int32_t>(low));
}

std::vector<double> otsu_levels(PixelFormat format, const Feed& feed, MemoryLease& memory) {
  std::vector<double> found;
  while (std::ssize(found) < format.channels()) {
    SampleCounts counts(memory);
    const int first = counts.channels.begin = static_cast<int>(found.size());
    if (format.type == SampleType::f32) {
      SampleCounts buckets(memory);
      buckets.channels = counts.channels;
      feed(buckets);
      counts.channels = buckets.channels;
      for (int c = first; c < counts.channels.end; ++c)
        counts.levels.push_back(levels_for(buckets.of_channel(c)));
    }
    feed(counts);
    for (int c = first; c < counts.channels.end; ++c) {
      const float level = otsu_level(counts.of_channel(c));
      found.push_back(counts.levels.empty() ? level
                                            : largest_float_of(counts.levels.begin()[c - first], level));
    }
  }
  return found;
}

/// Counts the samples, and if they are floats sums them too.
struct FirstPass final : FrameSink {
  explicit FirstPass(MemoryLease& memory) : counts(memory) {}

  Delivery begin_frame(const Shape& shape, std::optional<float> nodata) override {
    sums.begin_frame(shape, nodata);
    return counts.begin_frame(shape, nodata);
  }
  Block encode(ConstBand rows) const override {
    return is_integer(rows.shape.format.type) ? Block{} : sums.encode(rows);
  }
  void write(ConstBand rows, const Block& block) override { counts.write(rows, block); }
  void pool(Peers& peers) override { counts.pool(peers), sums.pool(peers); }

  SampleCounts counts;
  SampleSums sums;
};

ChannelSummary summary_of(const Histogram& histogram) {
  ChannelSummary summary{histogram.count(), histogram.percentile(0), histogram.percentile(100)};
  for (auto percentile = summary.percentiles.begin(); const int percent : kSummaryPercents)
    *percentile++ = histogram.percentile(percent);
  const auto mean_of = [&](const auto& term) {
    long double sum = 0;
    for (const auto [value, count] : histogram.bins) sum += term(value) * static_cast<long double>(count);
    return static_cast<double>(sum / static_cast<long double>(summary.count));
  };
  summary.mean = mean_of([](double value) { return value; });
  summary.deviation = std::sqrt(mean_of([&](double value) { return std::pow(value - summary.mean, 2); }));
  return summary;
}

/// Summarises as many further channels as fit the memory.
void summarize_next_channels(const Feed& feed, MemoryLease& memory, Summary& summary) {
  FirstPass first(memory);
  first.counts.channels.begin = static_cast<int>(summary.channels.size());
  feed(first);
  summary.format = first.counts.format();
  SampleCounts second(memory);
  const Span channels = second.channels = first.counts.channels;
  for (int c = channels.begin; c < channels.end; ++c) {
    const ChannelSummary& found = summary.channels.emplace_back(summary_of(first.counts.of_channel(c)));
    std::vector<float>& opened =
        second.opened.emplace_back(found.percentiles.begin(), found.percentiles.end());
    opened.insert(opened.end(), {static_cast<float>(found.least), static_cast<float>(found.greatest)});
  }
  if (is_integer(summary.format.type)) return;

  feed(second);
  for (int c = channels.begin; c < channels.end; ++c) {
    // The histogram's mean is approximate. It is kept only if it is infinite or NaN, which the sums cannot
    // show.
    ChannelSummary& channel = summary.channels.begin()[c] = summary_of(second.of_channel(c));
    if (std::isfinite(channel.mean)) {
      channel.mean = first.sums.mean({c, c + 1});
      channel.deviation = channel.least == channel.greatest ? 0 : first.sums.deviation(c);
    }
  }
}

}  // namespace

Histogram count_color(const Feed& feed, const std::vector<float>& opened, MemoryLease& memory) {
  SampleCounts counts(memory);
  counts.pools_color = true;
  counts.opened = {opened};
  feed(counts);
  return counts.of_channel(0);
}

double noise_of_residual(const Feed& feed, MemoryLease& memory) {
  constexpr double kMedianOfNormalMagnitudes = 0.6745;
  Histogram residuals = count_color(feed, {}, memory);
  // Padding and saturated areas have no noise, so they are left out. If they are nearly all, the rest is only
  // the edges of a drawing.
  const std::uint64_t all = residuals.count();
  std::erase_if(residuals.bins, [](const Histogram::Bin& bin) { return bin.value == 0; });
  return 5 * residuals.count() > all ? residuals.percentile(50) / kMedianOfNormalMagnitudes : 0;
}

std::array<double, 3> usual_range(const Feed& feed, MemoryLease& memory) {
  const std::vector<double> found = exact_percentiles(feed, {0.01, 99.99, 100}, memory);
  return {found[0], found[1], found[2]};
}

Measured measure_statistic(const Node& node, PixelFormat format, const Feed& all, MemoryLease& memory) {
  using enum PendingStatistic::Kind;
  const PendingStatistic& statistic = node.planned.back();
  const Feed feed = statistic.skips_transparent ? only_visible(all) : all;
  switch (statistic.kind) {
    case maximum:
    case minimum: {
      ReducingSink sink(statistic.kind == maximum ? Statistic::Kind::maximum : Statistic::Kind::minimum);
      feed(sink);
      return {{sink.statistic.of_color().value_or(NAN)}};
    }
    case mean:
    case channel_means: {
      SampleSums sums;
      feed(sums);
      if (statistic.kind == mean) return {{sums.mean({0, format.color_channels()})}};
      Measured means;
      for (int c = 0; c < format.channels(); ++c) means.numbers.push_back(sums.mean({c, c + 1}));
      return means;
    }
    case percentiles:
      return {exact_percentiles(feed, {statistic.percents[0], statistic.percents[1]}, memory)};
    case PendingStatistic::Kind::otsu_levels: return {imgfilt::otsu_levels(format, feed, memory)};
    case tile_histograms: break;
  }
  TileCounts counts(std::get<Equalize>(node.operation), format.type, memory);
  all(counts);  // it needs the places of the pixels, and skips transparent ones itself
  return {.tables = std::make_shared<std::vector<std::uint16_t>>(counts.tables())};
}

Summary summarize_samples(const Feed& feed, MemoryLease& memory) {
  Summary summary;
  do {
    summarize_next_channels(feed, memory, summary);
  } while (std::ssize(summary.channels) < summary.format.channels());
  return summary;
}

}  // namespace imgfilt
