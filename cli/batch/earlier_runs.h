#pragma once

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "cli/batch/journal_file.h"
#include "core/io/file_identity.h"

namespace imgfilt {

/// A hash of the file's inode, size and modification time, all of which a rename leaves unchanged.
std::uint64_t stamp_of(const FileIdentity& file);

/// A hash of the path. A path below the journal's folder is made relative, so that the folder can be moved.
std::uint64_t journal_name(std::string_view real_path, std::string_view folder);

/// What the journals of some folders say about files. All paths are real ones.
class EarlierRuns {
 public:
  /// The journals of all shards in one folder.
  struct Folder {
    std::string path;
    std::vector<JournalRecord> records;
    std::set<std::uint64_t> unfinished;  // runs
  };

  struct History {
    std::vector<JournalStep> steps;
    const Folder* folder = nullptr;  // whose journal holds these steps, if any does

    bool is_unfinished(const JournalStep& step) const {
      return step.is_certain && folder != nullptr && folder->unfinished.contains(step.run);
    }
  };

  /// Reads the journals of one folder, once.
  void load(const std::string& path);
  bool is_empty() const { return by_name_.empty(); }
  /// Whether a run with these options was stopped while removing its journals, with every file done.
  bool was_closing(std::uint64_t options) const { return closing_.contains(options); }

  /// The record of the run that wrote the very file which is there now, or null.
  const JournalRecord* record_of_output(const std::string& path) const;
  /// What has been done in place to the file that is there now, under whatever name.
  History history_of(const std::string& path) const;

 private:
  struct Entry {
    const JournalRecord* record;
    const Folder* folder;
  };
  using Index = std::unordered_map<std::uint64_t, std::vector<Entry>>;

  std::vector<Entry> entries_named(const std::string& path) const;

  std::map<std::string, Folder> folders_;
  std::set<std::uint64_t> closing_;
  Index by_name_;  // keyed by name and folder together
  Index by_name_alone_;
  // The next three cover only the files that were filtered in place.
  Index by_stamp_;
  Index by_content_;
  std::unordered_set<std::uint64_t> sizes_;
};

}  // namespace imgfilt
