#pragma once

#include "core/base/memory_budget.h"
#include "core/base/rows.h"
#include "core/graph/builder.h"

namespace imgfilt {

/// An image that expressions read beside each input.
class SideImage {
 public:
  virtual ~SideImage() = default;

  /// Opens the image for the passes over one input. Several threads may call this at once. Unless
  /// `knows_nodata` is set, reading a void is an error.
  virtual std::unique_ptr<Frame> open(MemoryLease& memory, bool is_reused, bool knows_nodata) = 0;
  /// The same for one slice of a volume. Unless the image is a stack too, it serves every slice.
  virtual std::unique_ptr<Frame> open_slice(int /*z*/, MemoryLease& memory, bool is_reused,
                                            bool knows_nodata) {
    return open(memory, is_reused, knows_nodata);
  }
  /// If the image is a stack, returns the volume of it that goes with the input's page of this index, or
  /// throws if the two differ in shape. `input` has the axes of the input's series. Returns null for a single
  /// image.
  virtual std::shared_ptr<SideImage> volume_for(const Meaning& /*input*/, std::size_t /*index*/) {
    return nullptr;
  }
  virtual bool may_hold_labels() const { return false; }
  /// What reading it has lost so far.
  virtual Losses losses() const { return {}; }
  /// Throws if the image has been changed since it was opened.
  virtual void check_unchanged() const {}
};

/// The numbers that the rounds over a batch have found so far. A maximum is one number, on the scale of u16.
/// A pair of percentiles is four fractions of white: the two histogram buckets that hold them, and then their
/// exact values.
using BatchStatistics = std::vector<double>;

/// What every file of a batch is asked in one round.
struct BatchQuestion {
  std::size_t filter;  // the filter whose input is measured
  PendingStatistic statistic;
  std::vector<float> buckets;  // of the percentiles, if an earlier round found them

  /// Takes the merged answers of all files.
  void add_answer(const Statistic& all, BatchStatistics& known) const;
};

/// What to compute.
struct Recipe {
  std::vector<Filter> filters;
  FilterSettings settings;
  BatchStatistics batch;  // a node whose statistic is missing here measures its own frame instead
  std::vector<std::shared_ptr<SideImage>> side_images;  // the sources with the ids from 1 on

  /// Lowers the filters for one frame, and fills in the batch statistics that are known.
  Graph graph_for(const Shape& shape, const FrameFacts& facts,
                  std::optional<Estimate::Request>* missing = nullptr) const;
  /// The same, once the defaults that come from the image are measured and added to `facts`. `run` gives a
  /// graph's result to a sink.
  Graph measured_graph_for(const Shape& shape, FrameFacts& facts, MemoryLease& memory,
                           const std::function<void(const Graph&, FrameSink&)>& run) const;
  /// The filters together: the fidelity of the least faithful, and the traits that any of them has.
  Effect effect() const;
  /// Whether each sample of the result is one of the input's, or else 0.
  bool only_selects() const;
  /// Whether every filter is known to treat each channel alone, and all of them alike.
  bool treats_channels_alike() const;
  /// The first question that `batch` does not answer yet.
  std::optional<BatchQuestion> batch_question() const;
  /// A copy with only the filters before this one.
  Recipe before(std::size_t filter) const;
};

}  // namespace imgfilt
