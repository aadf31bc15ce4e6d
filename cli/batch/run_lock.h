#pragma once

#include <list>
#include <span>

#include "cli/batch/plan.h"
#include "core/io/descriptor.h"
#include "core/io/interrupts.h"

namespace imgfilt {

inline constexpr std::string_view kLockName = ".imgfilt-lock";

/// Keeps other runs from writing the same files while the lock exists. Runs over other files of the same
/// folders, such as the shards of one job, go on side by side.
class RunLock {
 public:
  /// Throws a UsageError that names the run which has one of the outputs already.
  RunLock(const Options& options, const BatchPlan& plan, std::span<const Job> jobs);

 private:
  struct Claim {
    Descriptor file;
    TemporaryPath path;
  };

  std::list<Claim> claims_;  // one a folder
};

}  // namespace imgfilt
