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
  /// A pipe is copied to a scratch file as far as it is read. Until its size has been asked for, it is for
  /// one thread only.
  explicit InputFile(const std::string& path);
  /// All of a regular file.
  explicit InputFile(Descriptor file);

  std::uint64_t size() const { return spool_to(UINT64_MAX); }
  /// Whether it is a pipe whose end has not been seen, so that `size` would wait for it.
  bool is_streaming() const { return static_cast<bool>(pipe_); }
  /// While this is off, bands come straight from the pipe, and cannot be read again.
  void spool_rows(bool spools) const { spools_rows_ = spools; }
  /// A name by which a library can open the same bytes, whatever has become of the file's own.
  std::string reopenable_path() const { return "/dev/fd/" + std::to_string(file_.get()); }
  const FileIdentity& identity() const { return identity_; }

  /// Throws if the file has been written to since it was opened.
  void check_unchanged() const;

  void read(std::uint64_t offset, void* target, std::size_t count) const;
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// Rows that follow one another in the file.
  void read(std::uint64_t offset, Band band) const;
  /// Only the parts of a mapped file that are looked at take memory. But if another program cuts it short
  /// meanwhile, looking at them ends the process.
  FileBytes read_all(bool maps) const;
  /// Fewer bytes if the file ends sooner.
  std::string read_up_to(std::uint64_t offset, std::uint64_t count) const;
  /// Fewer also if a pipe has no more yet. It is empty only at the end.
  std::string read_some(std::uint64_t offset, std::size_t count) const;
  /// Lets go of a pipe's bytes before `offset`, so that an endless one fills no disk. Returns the offset that
  /// the same byte has from now on.
  std::uint64_t forget_before(std::uint64_t offset) const;

 private:
  void read(std::uint64_t offset, std::span<iovec> pieces) const;

  /// Returns how many bytes can be read now: `end` or more, unless the file is shorter.
  std::uint64_t spool_to(std::uint64_t end) const;
  void spool(std::string_view piece) const;

  Descriptor file_;
  mutable FileIdentity identity_;
  bool is_spooled_ = false;
  mutable Descriptor pipe_;
  mutable bool spools_rows_ = true;
};

/// Throws unless `path` still leads to the file that was read, and that is untouched.
void check_unchanged(const std::string& path, const FileIdentity& read);

/// Gives a file or standard input to `take` piece by piece, until it ends or `take` returns false.
void read_in_pieces(const std::string& path, const std::function<bool(std::string_view piece)>& take);

/// All of a file or of standard input, or its first `limit` bytes.
std::string read_text(const std::string& path, std::size_t limit);

}  // namespace imgfilt
