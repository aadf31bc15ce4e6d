#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "core/files/descriptor.h"
#include "core/files/file_identity.h"

namespace imgfilt {

/// The name that stands for standard input or output.
inline constexpr std::string_view kStandardStream = "-";

[[noreturn]] void throw_truncated();
/// `cause` completes "the file is damaged: ".
[[noreturn]] void throw_damaged(std::string_view cause);

/// Bytes that any number of threads may read at any offset. Reading past the end throws.
class InputFile {
 public:
  using CheckStart = std::function<void(std::string_view first_bytes)>;

  /// A pipe is first copied to a scratch file; `check_start` may throw, to spare copying all of a wrong one.
  explicit InputFile(const std::string& path, const CheckStart& check_start = {});
  /// All of a regular file.
  explicit InputFile(Descriptor file);

  std::uint64_t size() const { return identity_.size; }
  const FileIdentity& identity() const { return identity_; }

  /// Throws if the file has been written to since it was opened.
  void check_unchanged() const;

  void read(std::uint64_t offset, void* target, std::size_t count) const;
  std::string read(std::uint64_t offset, std::uint64_t count) const;
  /// Rows that follow one another in the file.
  void read(std::uint64_t offset, Band band) const;
  /// Fewer bytes if the file ends sooner.
  std::string read_up_to(std::uint64_t offset, std::uint64_t count) const;

 private:
  void read(std::uint64_t offset, std::span<iovec> pieces) const;

  Descriptor file_;
  FileIdentity identity_;
};

/// Throws unless `path` still leads to the file that was read, and that is untouched.
void check_unchanged(const std::string& path, const FileIdentity& read);

/// Gives a file or standard input to `take` piece by piece, until it ends or `take` returns false.
void read_in_pieces(const std::string& path, const std::function<bool(std::string_view piece)>& take);

/// All of a file or of standard input, or its first `limit` bytes.
std::string read_text(const std::string& path, std::size_t limit);

}  // namespace imgfilt
