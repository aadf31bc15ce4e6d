#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/io/descriptor.h"
#include "core/io/file_identity.h"

namespace imgfilt {

/// The name that stands for standard input or output.
inline constexpr std::string_view kStandardStream = "-";

[[noreturn]] void throw_truncated();
/// `cause` completes "the file is damaged: ".
[[noreturn]] void throw_damaged(std::string_view cause);

/// All of a file in memory.
struct FileBytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
};

/// Bytes that any number of threads may read at any offset. Reading past the end throws.
class InputFile {
 public:
  /// A pipe is spooled: copied to a scratch file as far as it is read. Only one thread may use a pipe until
  /// `size` has been called.
  explicit InputFile(const std::string& path);
  /// Takes an open regular file, whose offsets count from its start.
  explicit InputFile(Descriptor file);
  /// Stands in where the image is in no file. It has no bytes.
  InputFile() = default;

  std::uint64_t size() const { return spool_to(UINT64_MAX); }
  /// Whether the input is a pipe whose end has not been seen, so that `size` would wait for the end.
  bool is_streaming() const { return static_cast<bool>(pipe_); }
  /// While spooling is off, bands come straight from the pipe, and cannot be read again.
  void spool_rows(bool spools) const { spools_rows_ = spools; }
  /// A path by which a library can open the same bytes, even if the file has been renamed or deleted.
  std::string reopenable_path() const { return "/dev/fd/" + std::to_string(file_.get()); }
  /// Empty unless a regular file was opened by its name.
  const std::string& path() const { return path_; }
  const FileIdentity& identity() const { return identity_; }

  /// Throws if the file has been written to since it was opened.
  void check_unchanged() const;

  void read(std::uint64_t offset, void* target, std::size_t count) const;
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// Reads a band whose rows follow one another in the file.
  void read(std::uint64_t offset, Band band) const;
  /// With `use_mmap` the file is mapped, so only the parts that are read take memory. But if another program
  /// then truncates the file, reading the lost part kills the process.
  FileBytes read_all(bool use_mmap) const;
  /// Returns fewer than `count` bytes if the file ends sooner.
  std::string read_up_to(std::uint64_t offset, std::uint64_t count) const;
  /// Like `read_up_to`, but returns what a pipe has so far. The result is empty only at the end of the file.
  std::string read_some(std::uint64_t offset, std::size_t count) const;
  /// Discards a pipe's bytes before `offset`, so that an endless pipe does not fill the disk. Returns the new
  /// offset of the byte that was at `offset`.
  std::uint64_t forget_before(std::uint64_t offset) const;

 private:
  void read(std::uint64_t offset, std::span<iovec> pieces) const;

  /// Returns how many bytes can be read now: `end` or more, unless the file is shorter.
  std::uint64_t spool_to(std::uint64_t end) const;
  void spool(std::string_view piece) const;

  Descriptor file_;
  std::string path_;
  mutable FileIdentity identity_;
  bool is_spooled_ = false;
  mutable Descriptor pipe_;
  mutable bool spools_rows_ = true;
};

/// Throws unless `path` still leads to the file that was read, and that file is unchanged.
void check_unchanged(const std::string& path, const FileIdentity& read);

/// Gives a file or standard input to `take` piece by piece, until it ends or `take` returns false.
void read_in_pieces(const std::string& path, const std::function<bool(std::string_view piece)>& take);

/// All of a file or of standard input, or its first `limit` bytes.
std::string read_text(const std::string& path, std::size_t limit);

}  // namespace imgfilt
