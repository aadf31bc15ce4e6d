#include "core/statistics/measure.h"

#include "core/statistics/sample_counts.h"
#include "core/statistics/sample_sums.h"
#include "core/statistics/tile_counts.h"

namespace imgfilt {
namespace {

std::vector<double> exact_percentiles(const Feed& feed, std::array<double, 2> percents, MemoryLease& memory) {
  Histogram found = count_color(feed, {}, memory);
  if (found.has_buckets)
    found = count_color(feed, {found.percentile(percents[0]), found.percentile(percents[1])}, memory);
  return {found.percentile(percents[0]), found.percentile(percents[1])};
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

/// A picture's floats get the bins of u16. Those of measurements are spread over their own finite range.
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
  SampleCounts counts(memory);
  if (format.type == SampleType::f32) {
    SampleCounts buckets(memory);
    feed(buckets);
    auto& levels = counts.levels.emplace(std::array<SampleCounts::Levels, kMaxChannels>{});
    for (int c = 0; c < format.channels(); ++c) levels.begin()[c] = levels_for(buckets.of_channel(c));
  }
  feed(counts);
  std::vector<double> found;
  for (int c = 0; c < format.channels(); ++c) {
    const float level = otsu_level(counts.of_channel(c));
    found.push_back(counts.levels ? largest_float_of(counts.levels->begin()[c], level) : level);
  }
  return found;
}

/// Counts the samples, and if they are floats sums them too.
struct FirstPass final : FrameSink {
  FirstPass(std::optional<float> nodata, MemoryLease& memory) : counts(memory) {
    counts.nodata = sums.nodata = nodata;
  }

  Delivery begin_frame(const Graph& graph) override { return counts.begin_frame(graph); }
  Block encode(ConstBand rows) const override {
    return is_integer(rows.shape.format.type) ? Block{} : sums.encode(rows);
  }
  void write(ConstBand rows, const Block& block) override { counts.write(rows, block); }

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

}  // namespace

Histogram count_color(const Feed& feed, const std::vector<float>& opened, MemoryLease& memory) {
  SampleCounts counts(memory);
  counts.opened.fill(opened);
  feed(counts);
  return counts.of_color();
}

void settle_by_measuring(Node& node, PixelFormat format, const Feed& feed, MemoryLease& memory) {
  using enum Awaited::Kind;
  const Awaited awaited = node.awaited.back();
  std::vector<double> numbers;
  switch (awaited.kind) {
    case maximum:
    case minimum: {
      ReducingSink sink(awaited.kind == maximum ? Statistic::Kind::maximum : Statistic::Kind::minimum);
      feed(sink);
      numbers = {sink.statistic.of_color().value_or(NAN)};
      break;
    }
    case mean:
    case channel_means: {
      SampleSums sums;
      feed(sums);
      for (int c = 0; c < format.channels(); ++c) numbers.push_back(sums.mean({c, c + 1}));
      if (awaited.kind == mean) numbers = {sums.mean({0, format.color_channels()})};
      break;
    }
    case percentiles: numbers = exact_percentiles(feed, awaited.percents, memory); break;
    case Awaited::Kind::otsu_levels: numbers = imgfilt::otsu_levels(format, feed, memory); break;
    case tile_histograms: {
      auto& op = std::get<Equalize>(node.operation);
      TileCounts counts(op, format.type, memory);
      feed(counts);
      op.tables = std::make_shared<std::vector<std::uint16_t>>(counts.tables());
    }
  }
  node.settle(numbers);
}

Summary summarize_samples(const Feed& feed, std::optional<float> nodata, MemoryLease& memory) {
  FirstPass first(nodata, memory);
  feed(first);
  const PixelFormat format = first.counts.format();
  Summary summary{format};
  SampleCounts second(memory);
  second.nodata = nodata;
  for (int c = 0; c < format.channels(); ++c) {
    const ChannelSummary& found = summary.channels.emplace_back(summary_of(first.counts.of_channel(c)));
    std::vector<float>& opened = second.opened.begin()[c];
    opened = {static_cast<float>(found.least), static_cast<float>(found.greatest)};
    opened.insert(opened.end(), found.percentiles.begin(), found.percentiles.end());
  }
  if (is_integer(format.type)) return summary;

  feed(second);
  for (int c = 0; ChannelSummary & channel : summary.channels) {
    // That of the buckets is only good for telling what infinities, or no samples at all, make of the mean.
    channel = summary_of(second.of_channel(c));
    if (std::isfinite(channel.mean)) {
      channel.mean = first.sums.mean({c, c + 1});
      channel.deviation = channel.least == channel.greatest ? 0 : first.sums.deviation(c);
    }
    ++c;
  }
  return summary;
}

}  // namespace imgfilt
