#pragma once

#include <sys/uio.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/image/band.h"

namespace imgfilt {

/// Throws a RunError of `what` and the reason in errno.
[[noreturn]] void throw_system_error(std::string_view what);

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const { return number_; }
  int release() { return std::exchange(number_, -1); }
  explicit operator bool() const { return number_ >= 0; }

 private:
  int number_ = -1;
};

/// A file with no name in the folder for temporary files.
Descriptor open_scratch_file();

/// Writes everything, or returns false with errno set. A closed pipe ends the process quietly.
bool write_fully(int descriptor, std::span<iovec> pieces);
bool write_fully(int descriptor, std::string_view bytes);

/// The rows of a band without their padding, for reading or writing in one call.
std::vector<iovec> pieces_of(ConstBand band);
/// What is left of `pieces` once `bytes` of them are done.
std::span<iovec> after(std::span<iovec> pieces, std::size_t bytes);

/// Tells one file from another, and one state of a file from a later one.
struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;  // unlike the last, no program can set it
  bool regular = false;
  bool folder = false;

  /// Follows links. Empty, with errno set, if there is nothing there.
  static std::optional<FileIdentity> of(const std::string& path);
  static std::optional<FileIdentity> of(int descriptor);

  std::pair<std::uint64_t, std::uint64_t> place() const { return {device, inode}; }
};

/// FNV-1a. Journals and the names of temporary files hold it, so it must never change.
std::uint64_t stable_hash(std::string_view text);

}  // namespace imgfilt
