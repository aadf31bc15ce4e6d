#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/interrupts.h"

namespace imgfilt {

// A Zarr store is a folder that stands for one image. It is known by its metadata, which is written last.

/// Whether the path ends in .zarr, perhaps with slashes after it.
bool has_store_name(std::string_view path);
/// A shell completes the name of a store with a slash, which would make it a folder of images.
std::string without_store_slash(const std::string& path);
/// The path of the file that describes a store, or of a group or an array within one. It is empty for any
/// other path.
std::string store_metadata_path(const std::string& path);

/// When any file or folder of a store was last changed, as a ctime. It is 0 for a path that is no store.
std::int64_t last_change_in_store(const std::string& path);

/// What tells the unfinished store of one command from those of others.
struct StoreWork {
  std::uint64_t key = 0;            // of the options and the input; 0 if the work is never taken up again
  std::vector<std::string> inputs;  // with the second images
  bool resumes = false;
};

/// The hidden folder beside an output in which its store is made. Marks in it tell which parts are finished,
/// so several processes can share the work, and a later run can go on with it.
class StoreFolder {
 public:
  /// Throws unless the target can be replaced. Nothing is created before the first write.
  StoreFolder(const std::string& target, StoreWork work, bool is_shared);
  ~StoreFolder();

  /// Removes what an earlier run left, unless that is to be resumed and is still true.
  void clear() const;
  /// Several threads may call these three at once.
  void write(const std::string& name, std::string_view bytes) const;
  void mark(const std::string& name) const { write(std::string(kMarks) + name, {}); }
  bool has_mark(const std::string& name) const;
  bool resumes() const { return work_.resumes; }

  /// Makes this process the one that finishes the store, unless another has been faster. Throws if the input
  /// has changed since the first part was begun.
  bool claim(bool checks_input);
  /// Removes the marks and the folders of other commands for this target. What is left is the caller's to
  /// rename.
  std::string finish();
  const std::string& path() const { return path_; }

 private:
  static constexpr std::string_view kMarks = ".parts/";

  bool is_outdated() const;

  std::string prefix_;
  std::string path_;
  StoreWork work_;
  bool is_kept_;  // if the run fails
  TemporaryPath temporary_;
};

/// Gives a finished store the target's name, and removes the store that had it.
void replace_store(const std::string& finished, const std::string& target);

}  // namespace imgfilt
