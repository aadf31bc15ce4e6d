#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "cli/batch/bare_folders.h"
#include "cli/batch/earlier_runs.h"
#include "cli/batch/outcome.h"
#include "cli/batch/paths.h"
#include "cli/batch/plan.h"

namespace imgfilt {

/// Remembers which outputs are finished, so that `--resume` can skip them. In place, each file is recorded
/// in its own folder, so it makes no difference how the files were named.
class Journal {
 public:
  /// With `--resume` or `--in-place`, reads the journals that earlier runs of any shard left. Nothing is
  /// written before the first commit.
  Journal(const Options& options, const BatchPlan& plan, BareFolders& bare);

  /// The statistics of a run that filtered some of these files in place, which cannot be measured again.
  std::optional<BatchStatistics> statistics_in_use(std::span<const Job> jobs);
  void set_statistics(const BatchStatistics& statistics) { step_.statistics = statistics; }

  /// Whether an earlier run wrote this very file, with whatever options.
  bool is_own_output(const std::string& path) { return record_of_output(path) != nullptr; }
  /// Empty if the job is to be done. Otherwise the job is skipped, or fails since it may have been done.
  /// Throws a UsageError if an unfinished run filtered the file in place, unless that run is being resumed.
  std::optional<Outcome> settle(const Job& job);

  /// Records the sealed output, then renames it, unless the input has changed. Any thread may call this.
  void commit(const Job& job, const FileIdentity& input, OutputFile& output);
  /// Call this after the jobs have run with no failure. The returned function makes the journals forget the
  /// run. With `--resume`, and for a shard with `--in-place`, that function is empty.
  std::function<void()> finish(std::span<const Job> jobs);

 private:
  std::string real_path(const std::string& output);
  const JournalRecord* record_of_output(const std::string& path);
  bool is_own(std::uint64_t options) const {
    return options == step_.options || options == migrated_options_;
  }
  std::optional<Outcome> settle_in_place(const Job& job);
  JournalWriter& writer_in(const std::string& folder);
  void record(const Job& job, const FileIdentity& input, const std::string& sealed);

  const Options& options_;
  BareFolders& bare_;
  std::int64_t started_ns_ =
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
  bool is_batch_;
  JournalStep step_;  // this run's
  std::uint64_t migrated_options_;
  RealPaths real_;
  std::string home_;
  std::string file_name_{kJournalName};
  bool is_kept_;
  EarlierRuns earlier_;
  /// The steps with other options that the files to be filtered have already had.
  std::unordered_map<const Job*, std::vector<JournalStep>> other_steps_;
  /// For each folder, the runs whose work in that folder is complete once this run has finished.
  std::map<std::string, std::set<std::uint64_t>> open_runs_;
  std::mutex mutex_;
  std::shared_ptr<JournalWriter> writer_;  // of the folder that was written to last
};

/// Removes the temporary files that a killed run left for these outputs. The side files of an output that has
/// taken its name take theirs.
void remove_leftovers(std::span<const Job> jobs, BareFolders& bare);

}  // namespace imgfilt
