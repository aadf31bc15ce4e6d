#pragma once

#include "core/base/memory_budget.h"
#include "core/base/rows.h"
#include "core/graph/builder.h"

namespace imgfilt {

/// An image that expressions read beside each input.
class SideImage {
 public:
  virtual ~SideImage() = default;

  /// For one input's passes. Several threads may call it at once. Unless the graph knows of its nodata,
  /// reading a void is an error.
  virtual std::unique_ptr<Frame> open(MemoryLease& memory, bool is_reused, bool knows_nodata) = 0;
  /// Throws if the image has been changed since it was opened.
  virtual void check_unchanged() const {}
};

/// What the rounds over a batch have found so far. A maximum is one number, on the scale of u16. Two
/// percentiles are four, as fractions of white: first their buckets, and then themselves.
using BatchStatistics = std::vector<double>;

/// What every file of a batch is asked in one round.
struct BatchQuestion {
  std::size_t filter;  // whose input is measured
  PendingStatistic statistic;
  std::vector<float> buckets;  // of the percentiles, if an earlier round found them

  /// Takes the merged answers of all files.
  void add_answer(const Statistic& all, BatchStatistics& known) const;
};

/// What to compute.
struct Recipe {
  std::vector<Filter> filters;
  FilterSettings settings;
  BatchStatistics batch;  // a node that finds none here takes its own frame for the batch
  std::vector<std::shared_ptr<SideImage>> side_images;  // the sources with the ids from 1 on

  /// With what `batch` knows settled.
  Graph graph_for(const Shape& shape, const FrameFacts& facts) const;
  /// Whether any filter is one of these of the catalogue, and whether all are.
  bool has_any(std::initializer_list<std::string_view> names) const {
    return std::ranges::any_of(filters, [&](const Filter& filter) { return filter.is_among(names); });
  }
  bool has_only(std::initializer_list<std::string_view> names) const {
    return std::ranges::all_of(filters, [&](const Filter& filter) { return filter.is_among(names); });
  }
  /// The first that `batch` does not answer.
  std::optional<BatchQuestion> batch_question() const;
  /// With only the filters before this one.
  Recipe before(std::size_t filter) const;
};

}  // namespace imgfilt
