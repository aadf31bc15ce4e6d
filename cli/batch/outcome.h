#pragma once

#include "core/jobs/task.h"

namespace imgfilt {

/// Where several apply, the highest counts.
enum class ExitCode : std::uint8_t { done, failed, usage, mismatch };

enum class Status : std::uint8_t { ok, skipped, failed, mismatch };

/// How the work on one file ended.
struct Outcome {
  Status status = Status::ok;
  std::string error;
  std::vector<std::string> warnings;
  double seconds = 0;
  Findings found;
  std::optional<int> rank;  // of the cluster's process that did the work

  bool failed() const { return status == Status::failed || status == Status::mismatch; }
};

/// Times `work` and turns what it throws into a failure. Only MemoryBusy passes through.
Outcome attempt(const std::function<void(Outcome&)>& work);

/// Prints what `command` throws, and gives the exit code for that.
ExitCode report_failure(const std::function<ExitCode()>& command);

}  // namespace imgfilt
