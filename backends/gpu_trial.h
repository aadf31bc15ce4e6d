#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>

#include "core/plan/backend.h"

namespace imgfilt {

/// Keeps `auto` from trusting a GPU blindly. The first strip of each kind of graph runs on both the GPU and
/// the CPU. The faster one gets that kind of work, and a GPU that differs or fails gets none at all. Safe to
/// share between threads.
class GpuTrials {
 public:
  /// Is called once, if the GPU is given up.
  using Report = std::function<void(std::string_view cause)>;
  /// Seconds since any fixed moment.
  using Clock = std::function<double()>;

  GpuTrials(int threads, Report report, Clock clock);

  bool has_given_up() const { return has_given_up_; }
  /// Each call of the result goes to the backend that the trial chose. One that fails on the GPU is redone on
  /// the CPU.
  std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t scratch_limit, Backend& gpu,
                                         Backend& cpu);

 private:
  enum class Verdict : std::uint8_t { untried, being_tried, gpu, cpu };
  class TriedGraph;

  void give_up(std::string_view cause);

  int threads_;
  Report report_;
  Clock clock_;
  std::atomic<bool> has_given_up_ = false;
  std::mutex mutex_;
  std::map<std::string, std::atomic<Verdict>> verdicts_;  // by the kind of graph
};

}  // namespace imgfilt
