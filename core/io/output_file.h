#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/io/descriptor.h"
#include "core/io/interrupts.h"
#include "core/io/store_folder.h"

namespace imgfilt {

/// The contents of the small files that GIS programs keep beside an image. An absent one is empty.
struct SideTexts {
  bool operator==(const SideTexts&) const = default;

  std::string world;
  std::string projection;  // the .prj that goes with a world file
  std::string aux_xml;
};

/// A file that gets its name only when it is complete. Until `commit`, any file of that name is untouched,
/// and the destructor leaves nothing behind. Pipes, devices and open descriptors are written directly.
class OutputFile {
 public:
  /// Nothing is created before the first write. A `durable` file is synced before it takes its name.
  explicit OutputFile(std::string path, bool durable = false) : path_(std::move(path)), durable_(durable) {}
  /// Writes to a regular file that is already open, and that is never renamed.
  explicit OutputFile(Descriptor scratch) : path_("a temporary file"), file_(std::move(scratch)) {}

  /// Call before the first write if `overwrite` will be used, or if nothing may reach a pipe before the end.
  void spool_until_sealed() { spool_until_sealed_ = true; }
  void write(std::string_view bytes);
  void write(ConstBand rows);
  void overwrite(std::uint64_t offset, std::string_view bytes);
  std::uint64_t size() const { return size_; }

  /// Ends writing. After this, `commit` has only one rename to do.
  void seal();
  /// The path of the sealed file, or an empty string if the output was written directly.
  const std::string& temporary_path() const { return temporary_.path(); }
  /// Leaves the sealed file for another process to `adopt`.
  void hand_over() { temporary_.release(); }
  void adopt(const std::string& temporary_path);
  /// For an output that is a folder: nothing is written here, and the folder is adopted once it is whole.
  void become_folder() { is_folder_ = true; }
  void commit();

  const std::string& path() const { return path_; }
  bool is_durable() const { return durable_; }
  /// Whether the output ends as a file with a name, beside which others can lie.
  bool takes_side_files() const;
  /// For a scratch file that stands in for an output on another machine.
  void assume_side_files(bool are_taken) { takes_side_files_ = are_taken; }

  SideTexts side_texts;  // for whoever commits the output to write beside it
  StoreWork store_work;

 private:
  void open();
  void open_temporary();
  void check(bool succeeded) const;

  std::string path_;
  std::string target_;  // `path_` with links followed
  bool durable_ = false;
  bool is_folder_ = false;
  std::optional<bool> takes_side_files_;
  bool spool_until_sealed_ = false;
  bool truncates_ = false;  // `stream_` is a file, which keeps its old bytes until the new ones are complete
  Descriptor file_;
  Descriptor stream_;  // the pipe or device that gets the bytes of `file_` at the end
  TemporaryPath temporary_;
  std::uint64_t size_ = 0;
};

/// The file that writing to `path` changes: a link's target, even if that does not exist yet.
std::string follow_links(const std::string& path);

/// The common prefix of the paths of the temporary files for `target`, including the folder.
std::string temporary_prefix(const std::string& target);

}  // namespace imgfilt
