#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <vector>

namespace imgfilt {

/// The seconds of one run, by phase. Overlapping time counts once, so the phases sum to the total.
struct Phases {
  double upload = 0;
  double compute = 0;
  double download = 0;

  double total() const { return upload + compute + download; }
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Returns the two middle items in the order of `key`. For an odd count, both are the same item.
template <class Item, class Key = std::identity>
std::pair<Item, Item> middle_pair(std::vector<Item> items, Key key = {}) {
  if (items.empty()) throw std::invalid_argument("nothing has no median");
  std::ranges::sort(items, {}, key);
  return {items[(items.size() - 1) / 2], items[items.size() / 2]};
}

template <class Number>
Number median(std::vector<Number> values) {
  const auto [low, high] = middle_pair(std::move(values));
  return std::midpoint(low, high);
}

struct MeasurePlan {
  int warmup = 1;
  /// If this is empty, there are up to 50 runs within about two seconds, and at least three.
  std::optional<int> runs;
};

struct Measurement {
  std::vector<double> times;  // in the order of the runs
  Phases median_run;          // for an even count, the mean of the middle two runs

  double median() const { return imgfilt::median(times); }
  double least() const { return std::ranges::min(times); }
  double greatest() const { return std::ranges::max(times); }
};

Measurement summarize(const std::vector<Phases>& runs);

/// Repeats `run`, which returns its own timings.
Measurement measure_phases(const MeasurePlan& plan, const std::function<Phases()>& run);

/// Repeats `run` and times it by the clock.
Measurement measure(const MeasurePlan& plan, const std::function<void()>& run);

}  // namespace imgfilt
