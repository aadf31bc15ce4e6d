#pragma once

#include <sys/uio.h>

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/band.h"

namespace imgfilt {

/// Throws a SystemError whose text is `what`, followed by the reason in errno.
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

/// Raises the soft limit on open files to the hard one.
void allow_all_descriptors();

/// Lets a pipe hold a mebibyte, so that the programs at its ends wait less for each other. It does nothing to
/// any other kind of file.
void widen_pipe(const Descriptor& pipe);

/// TMPDIR, or else the system's folder for temporary files.
std::string temporary_folder();
/// Opens a file with no name in the temporary folder.
Descriptor open_scratch_file();

/// Writes everything, or returns false with errno set. After `handle_interrupts`, a closed pipe ends the
/// process quietly.
bool write_fully(int descriptor, std::span<iovec> pieces);
bool write_fully(int descriptor, std::string_view bytes);

/// The rows of a band without their padding, for reading or writing in one call.
std::vector<iovec> pieces_of(ConstBand band);
/// What is left of `pieces` once `bytes` of them are done.
std::span<iovec> after(std::span<iovec> pieces, std::size_t bytes);

}  // namespace imgfilt
