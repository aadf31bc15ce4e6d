#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/system/descriptor.h"

// The format is described in docs/batches.md. A journal is only ever appended to, and a line that fails its
// checksum is skipped.
namespace imgfilt {

inline constexpr std::string_view kJournalName = ".imgfilt-journal";

/// Written just before an output takes its name, so it counts only if that very file is found there.
struct DoneRecord {
  std::uint64_t run = 0;
  std::uint64_t key = 0;  // of the output's path
  std::uint64_t recipe = 0;
  std::uint64_t input = 0;  // a stamp of its state; 0 in place
  std::uint64_t output = 0;
  std::uint64_t content = 0;  // in place only: knows the output even after it was copied or touched

  bool is_in_place() const { return input == 0; }
};

/// What one journal says, less the outputs of runs that ended cleanly.
struct JournalContents {
  std::unordered_multimap<std::uint64_t, DoneRecord> done;  // by key
  /// The bits of a batch's maxima, after the hash of the options that they belong to.
  std::vector<std::vector<std::uint64_t>> maxima;
  /// The recipes whose last run was killed or had failures.
  std::set<std::uint64_t> unfinished;

  /// Throws if it is of another version. `ending_run` is taken to have ended cleanly.
  static JournalContents read(const std::string& path, std::optional<std::uint64_t> ending_run = {});
};

/// Several processes may append to one journal at once.
class JournalWriter {
 public:
  /// Creates the file if need be.
  explicit JournalWriter(std::string path);

  void add_done(const DoneRecord& record);
  void add_maxima(const std::vector<std::uint64_t>& numbers);
  /// A run with `--resume` left no file undone.
  void add_finished(std::uint64_t recipe);
  /// A run without it left no file undone, so nothing that it wrote needs remembering.
  void add_end(std::uint64_t run);

  /// True if no other process has the journal open. None can open it from then on.
  bool take_over();
  /// Whether any other run has written to it.
  bool is_shared() const;

 private:
  void add(std::string_view word, const std::vector<std::uint64_t>& numbers);
  void append(const std::string& text);
  void check(bool succeeded) const;

  std::string path_;
  Descriptor file_;
  std::uint64_t written_ = 0;
  bool torn_ = false;  // the last write failed, perhaps halfway
};

}  // namespace imgfilt
