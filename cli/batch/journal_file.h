#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/descriptor.h"
#include "core/plan/recipe.h"

// The format is described in README.md. A journal is only ever appended to, and a line that fails its
// checksum is skipped.
namespace imgfilt {

inline constexpr std::string_view kJournalName = ".imgfilt-journal";

/// One filtering that a file has had.
struct JournalStep {
  std::uint64_t run = 0;
  std::uint64_t options = 0;  // their hash
  bool is_certain = true;     // or else another program has changed the file since, or replaced it
  BatchStatistics statistics;
};

/// A record is written just before its output is renamed, so the path may still hold the earlier file.
struct JournalRecord {
  std::uint64_t run = 0;
  std::uint64_t name = 0;   // a hash of the path, from the journal's folder if it lies below that
  std::uint64_t stamp = 0;  // of the output's inode, size and time
  std::uint64_t input = 0;  // the input's stamp; 0 in place
  // These are set only with --in-place. The checksums identify a file even after it was copied or touched.
  std::uint64_t before = 0;
  std::uint64_t after = 0;
  std::uint64_t size = 0;
  std::uint64_t time_ns = 0;
  std::vector<JournalStep> history;  // in place, those of earlier runs too

  bool is_in_place() const { return input == 0; }
  void forget_own_step() {
    std::erase_if(history, [&](const JournalStep& step) { return step.run == run; });
  }
};

struct JournalLine {
  std::string word;
  std::vector<std::uint64_t> numbers;
};

/// What one journal says.
struct JournalContents {
  std::vector<JournalRecord> records;  // the oldest first
  std::set<std::uint64_t> complete;    // the runs that left nothing undone, or whose work another finished
  /// The options of runs that were done with every file, and were stopped while removing their journals.
  std::set<std::uint64_t> closing;

  /// Throws if the journal is of a later version.
  static JournalContents read(const std::string& path);
};

/// Several processes may append to one journal at once.
class JournalWriter {
 public:
  /// Creates the file if need be.
  explicit JournalWriter(std::string path);

  const std::string& path() const { return path_; }
  void add_record(const JournalRecord& record);
  void add_complete(std::uint64_t run) { add({"complete", {run}}); }
  void add_closing(std::uint64_t run, std::uint64_t options) { add({"closing", {run, options}}); }
  /// Tells later readers to drop the run's own steps from its records.
  void add_forget(std::uint64_t run) { add({"forget", {run}}); }

  /// True if no other process has the journal open. None can open it from then on.
  bool take_over();
  /// Whether the journal holds anything that this writer did not add.
  bool is_shared() const;

 private:
  void add(const JournalLine& line);
  void append(const std::string& text);
  void check(bool succeeded) const;

  std::string path_;
  Descriptor file_;
  std::uint64_t written_ = 0;
  bool torn_ = false;  // the last line may be cut short
};

/// A file that is filtered in place also carries its record as an extended attribute, which follows it out of
/// the folder. That works only on file systems with extended attributes.
std::optional<JournalRecord> attached_record(const std::string& path);
/// A record with no history removes the attribute.
void attach_record(const std::string& path, const JournalRecord& record);

}  // namespace imgfilt
