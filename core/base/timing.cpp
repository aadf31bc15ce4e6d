#include "core/base/timing.h"

namespace imgfilt {

Measurement summarize(const std::vector<Phases>& runs) {
  Measurement result;
  for (const Phases& run : runs) result.times.push_back(run.total());
  const auto [low, high] = middle_pair(runs, &Phases::total);
  result.median_run = {std::midpoint(low.upload, high.upload), std::midpoint(low.compute, high.compute),
                       std::midpoint(low.download, high.download)};
  return result;
}

Measurement measure_phases(const MeasurePlan& plan, const std::function<Phases()>& run) {
  constexpr int kFewestRuns = 3;
  constexpr int kMostRuns = 50;
  constexpr double kBudgetSeconds = 2;
  for (int i = 0; i < plan.warmup; ++i) run();

  std::vector<Phases> runs;
  double spent = 0;
  for (int done = 0; done < plan.runs.value_or(kMostRuns); ++done) {
    if (!plan.runs && done >= kFewestRuns && spent >= kBudgetSeconds) break;
    runs.push_back(run());
    spent += runs.back().total();
  }
  return summarize(runs);
}

Measurement measure(const MeasurePlan& plan, const std::function<void()>& run) {
  return measure_phases(plan, [&] {
    const Stopwatch clock;
    run();
    return Phases{.compute = clock.seconds()};
  });
}

}  // namespace imgfilt
