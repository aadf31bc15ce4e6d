#pragma once

#include <array>
#include <mutex>
#include <string>
#include <vector>

#include "cli/batch/outcome.h"
#include "cli/batch/plan.h"
#include "cli/options/options.h"

namespace imgfilt {

/// Prints each failure as it happens, and a summary of all files when the batch is closed.
class BatchReport {
 public:
  BatchReport(const Options& options, bool is_batch) : options_(options), is_batch_(is_batch) {}

  /// Any thread may call this.
  void add(const Job& job, const Outcome& outcome);
  ExitCode close();

 private:
  struct Timing {
    double seconds;
    StageTimes stages;
  };

  std::size_t count(Status status) const { return counts_[static_cast<std::size_t>(status)]; }
  void print_times() const;

  const Options& options_;
  bool is_batch_;
  Stopwatch clock_;
  std::mutex mutex_;
  std::array<std::size_t, 4> counts_{};
  std::vector<std::string> failed_;
  std::vector<std::string> warnings_;
  std::vector<Timing> timings_;
};

}  // namespace imgfilt
