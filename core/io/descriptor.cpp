#include "core/io/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "core/base/error.h"
#include "core/io/interrupts.h"

namespace imgfilt {

void throw_system_error(std::string_view what) {
  const int number = errno;
  throw SystemError(fmt::format("{}: {}", what, std::generic_category().message(number)), number);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

void allow_all_descriptors() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

void widen_pipe(const Descriptor& pipe) { fcntl(pipe.get(), F_SETPIPE_SZ, 1 << 20); }

std::string temporary_folder() {
  const char* const folder = std::getenv("TMPDIR");
  return folder != nullptr && *folder != 0 ? folder : P_tmpdir;
}

Descriptor open_scratch_file() {
  const std::string folder = temporary_folder();
  std::string name = folder + "/imgfilt-XXXXXX";
  Descriptor file;
  TemporaryPath unlinked_at_once;
  unlinked_at_once.create(name, [&] {
    file = Descriptor(mkostemp(name.data(), O_CLOEXEC));
    if (!file) throw_system_error("cannot make a temporary file in " + folder + " (TMPDIR)");
  });
  return file;
}

std::vector<iovec> pieces_of(ConstBand band) {
  const auto piece = [&](int y, std::size_t size) {
    return iovec{const_cast<std::byte*>(band.row(y)), size};
  };
  if (band.stride == band.shape.row_bytes()) return {piece(band.rows.begin, band.bytes())};
  std::vector<iovec> pieces;
  for (int y = band.rows.begin; y < band.rows.end; ++y) pieces.push_back(piece(y, band.shape.row_bytes()));
  return pieces;
}

std::span<iovec> after(std::span<iovec> pieces, std::size_t bytes) {
  for (; !pieces.empty() && pieces[0].iov_len <= bytes; pieces = pieces.subspan(1))
    bytes -= pieces[0].iov_len;
  if (!pieces.empty())
    pieces[0] = {static_cast<char*>(pieces[0].iov_base) + bytes, pieces[0].iov_len - bytes};
  return pieces;
}

bool write_fully(int descriptor, std::span<iovec> pieces) {
  while (!pieces.empty()) {
    const auto count = static_cast<int>(std::min<std::size_t>(pieces.size(), IOV_MAX));
    const ssize_t written = writev(descriptor, pieces.data(), count);
    if (written >= 0) {
      pieces = after(pieces, static_cast<std::size_t>(written));
    } else if (errno == EPIPE && handles_interrupts()) {
      die_by_signal(SIGPIPE);
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

bool write_fully(int descriptor, std::string_view bytes) {
  iovec piece{const_cast<char*>(bytes.data()), bytes.size()};
  return write_fully(descriptor, {&piece, 1});
}

}  // namespace imgfilt
