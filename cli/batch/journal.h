#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cli/batch/journal_file.h"
#include "cli/batch/outcome.h"
#include "cli/batch/paths.h"
#include "cli/batch/plan.h"

namespace imgfilt {

/// Remembers which outputs are finished, so that `--resume` can skip them.
class Journal {
 public:
  /// With `--resume` or in place, it reads what earlier runs of any shard left. It writes nothing before the
  /// first commit.
  Journal(const Options& options, const BatchPlan& plan);

  /// The statistics of a run that filtered some of these files in place, which cannot be measured again.
  std::optional<BatchStatistics> statistics_in_use(std::span<const Job> jobs);
  /// They count among the options from here on.
  void set_statistics(const BatchStatistics& statistics) { statistics_ = statistics; }

  /// Whether an earlier run wrote this very file, with whatever options.
  bool is_own_output(const std::string& path) { return !traces_of(path).empty(); }
  /// Throws a UsageError if an unfinished run has filtered it in place, unless this one resumes that one.
  bool is_finished(const Job& job);

  /// Records the sealed output, then gives it its name, unless the input has changed. From any thread.
  void commit(const Job& job, const FileIdentity& input, OutputFile& output);
  /// After a run with no failure. What is returned takes one system call, and makes the journal forget the
  /// run; with `--resume`, and for a shard in place, it is empty.
  std::function<void()> finish();

 private:
  /// A record of the file that is there now.
  struct Trace {
    DoneRecord record;
    bool is_unfinished;
  };

  void load_folder(const std::string& folder);
  std::string real_path(const std::string& output);
  std::vector<Trace> traces_of(const std::string& output);
  std::uint64_t recipe_with(const BatchStatistics& statistics) const;
  JournalWriter& writer();
  void record(const Job& job, DoneRecord record);
  bool is_needed_by_others();

  const Options& options_;
  bool is_batch_;
  std::uint64_t run_;
  RealPaths real_;
  std::string home_;
  std::string path_;
  bool is_kept_;
  BatchStatistics statistics_;
  std::map<std::string, std::vector<JournalContents>> earlier_;  // by folder
  std::mutex mutex_;
  std::shared_ptr<JournalWriter> writer_;
};

/// Removes the temporary files that a killed run left for these outputs.
void remove_leftovers(std::span<const Job> jobs);

}  // namespace imgfilt
