#include "backends/cuda/timeline.h"

#include <utility>

namespace imgfilt::cuda {

void Timeline::start(cudaStream_t stream) {
  clock_ = {};
  recorded_ = 0;
  mark(stream);
}

void Timeline::mark(cudaStream_t stream) {
  if (recorded_ == events_.size()) events_.push_back(make_event());
  record(events_[recorded_++], stream);
}

Phases Timeline::phases() const {
  const double total = clock_.seconds();
  std::vector<std::pair<double, double>> busy;
  for (std::size_t i = 1; i + 1 < recorded_; i += 2)
    busy.emplace_back(seconds_between(events_[0], events_[i]), seconds_between(events_[0], events_[i + 1]));
  std::ranges::sort(busy);
  Phases phases;
  double reached = 0;
  for (const auto& [begin, end] : busy) {
    phases.compute += std::max(0.0, end - std::max(begin, reached));
    reached = std::max(reached, end);
  }
  phases.upload = reached - phases.compute;
  phases.download = std::max(0.0, total - reached);
  return phases;
}

}  // namespace imgfilt::cuda
