#pragma once

#include <functional>

#include "core/base/memory_budget.h"
#include "core/base/rows.h"
#include "core/graph/graph.h"

// Whole-image statistics, each from as many passes as it takes.
namespace imgfilt {

/// Gives the image to a sink. Each call is a pass.
using Feed = std::function<void(FrameSink&)>;

/// Whether a region of a band with alpha has a pixel whose alpha is not above 0.
bool has_transparent(ConstBand band, Region region);

/// Leaves out the pixels whose alpha is 0, for sinks that count, sum or reduce. A reduction still takes in
/// all of alpha.
Feed only_visible(Feed feed);

/// Measures the node's last planned statistic, on an image of this format.
Measured measure_statistic(const Node& node, PixelFormat format, const Feed& all, MemoryLease& memory);

/// The histogram of all colour samples. Floats are counted in buckets, but the buckets that hold the `opened`
/// floats are counted value by value.
Histogram count_color(const Feed& feed, const std::vector<float>& opened, MemoryLease& memory);

/// The deviation of an image's noise, from the magnitudes of its second differences. It is 0 for a clean
/// image.
double noise_of_residual(const Feed& feed, MemoryLease& memory);
/// The least and the greatest colour sample, but for the outermost hundredth of a percent, such as hot
/// pixels. The third number is the greatest of all.
std::array<double, 3> usual_range(const Feed& feed, MemoryLease& memory);

/// By how many rows the lines of a page fall with each column. It is NaN if the page has no lines, or if they
/// are steeper than `steepest`. The page has one channel of floats, and should be about 2,000 pixels high.
double slope_of_lines(const Feed& feed, double steepest, MemoryLease& memory);
/// What is left of an image without its plain margin, whose samples lie within `tolerance` of its colour. By
/// default that follows from how much the outermost samples differ. The region is empty if the image is all
/// margin.
Region within_margins(const Feed& feed, std::optional<double> tolerance, MemoryLease& memory);

inline constexpr std::array kSummaryPercents{1, 50, 99};

/// The statistics of one channel. A number that does not exist, such as the mean of no samples, is NaN.
struct ChannelSummary {
  std::uint64_t count = 0;
  double least = 0;
  double greatest = 0;
  double mean = 0;
  double deviation = 0;
  std::array<double, kSummaryPercents.size()> percentiles{};
};

struct Summary {
  auto members() { return std::tie(format, channels); }

  PixelFormat format;
  std::vector<ChannelSummary> channels;
};

/// Summarises each channel, leaving out NaN and voids.
Summary summarize_samples(const Feed& feed, MemoryLease& memory);

}  // namespace imgfilt
