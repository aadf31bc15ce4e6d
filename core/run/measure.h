#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/run/phases.h"

namespace imgfilt {

struct MeasurePlan {
  int warmup = 1;
  /// Without a count: up to 50 runs within about two seconds, three at least.
  std::optional<int> runs;
};

struct Measurement {
  std::vector<double> times;  // in the order run
  Phases median_run;          // of an even count, the mean of the middle two

  double median() const;
  double least() const;
  double greatest() const;
};

Measurement summarize(const std::vector<Phases>& runs);

/// Repeats `run`, which says how long it took.
Measurement measure_phases(const MeasurePlan& plan, const std::function<Phases()>& run);

/// Repeats `run` and times it by the clock.
Measurement measure(const MeasurePlan& plan, const std::function<void()>& run);

}  // namespace imgfilt
