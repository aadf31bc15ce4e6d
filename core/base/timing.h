#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <vector>

namespace imgfilt {

/// Where the seconds of one run went. Time in which phases overlap counts once, so they add up to the whole.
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

/// The two middle items by `key`; of an odd count, the middle one twice.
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
  /// Without a count: up to 50 runs within about two seconds, three at least.
  std::optional<int> runs;
};

struct Measurement {
  std::vector<double> times;  // in the order run
  Phases median_run;          // of an even count, the mean of the middle two

  double median() const { return imgfilt::median(times); }
  double least() const { return std::ranges::min(times); }
  double greatest() const { return std::ranges::max(times); }
};

Measurement summarize(const std::vector<Phases>& runs);

/// Repeats `run`, which says how long it took.
Measurement measure_phases(const MeasurePlan& plan, const std::function<Phases()>& run);

/// Repeats `run` and times it by the clock.
Measurement measure(const MeasurePlan& plan, const std::function<void()>& run);

}  // namespace imgfilt
