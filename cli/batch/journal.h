#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <span>

#include "cli/batch/earlier_runs.h"
#include "cli/batch/outcome.h"
#include "cli/batch/paths.h"
#include "cli/batch/plan.h"

namespace imgfilt {

/// Remembers which outputs are finished, so that `--resume` can skip them. In place, each file is recorded
/// in its own folder, so it makes no difference how the files were named.
class Journal {
 public:
  /// With `--resume` or in place, it reads what earlier runs of any shard left. It writes nothing before the
  /// first commit.
  Journal(const Options& options, const BatchPlan& plan);

  /// The statistics of a run that filtered some of these files in place, which cannot be measured again.
  std::optional<BatchStatistics> statistics_in_use(std::span<const Job> jobs);
  void set_statistics(const BatchStatistics& statistics) { step_.statistics = statistics; }

  /// Whether an earlier run wrote this very file, with whatever options.
  bool is_own_output(const std::string& path) { return record_of_output(path) != nullptr; }
  /// Empty if the job is to be done. Otherwise it is skipped, or it fails since it may have been done. Throws
  /// a UsageError if an unfinished run has filtered it in place, unless this one resumes that one.
  std::optional<Outcome> settle(const Job& job);

  /// Records the sealed output, then gives it its name, unless the input has changed. From any thread.
  void commit(const Job& job, const FileIdentity& input, OutputFile& output);
  /// After a run of these jobs with no failure. What is returned makes the journals forget the run; with
  /// `--resume`, and for a shard in place, it is empty.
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
  bool is_batch_;
  JournalStep step_;  // this run's
  std::uint64_t migrated_options_;
  RealPaths real_;
  std::string home_;
  std::string file_name_{kJournalName};
  bool is_kept_;
  EarlierRuns earlier_;
  std::unordered_map<const Job*, std::vector<JournalStep>>
      other_steps_;  // that files to be filtered have had
  /// By folder, the runs whose work there is done when this one's is.
  std::map<std::string, std::set<std::uint64_t>> open_runs_;
  std::mutex mutex_;
  std::shared_ptr<JournalWriter> writer_;  // of the folder that was written to last
};

/// Removes the temporary files that a killed run left for these outputs.
void remove_leftovers(std::span<const Job> jobs);

}  // namespace imgfilt
