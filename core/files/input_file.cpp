#include "core/files/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "core/error.h"

namespace imgfilt {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{256} << 10;

[[noreturn]] void throw_changed() {
  throw RunError(
      "it was changed, replaced or deleted while it was being read, so nothing is written; filter it again");
}

Descriptor open_for_reading(const std::string& path) {
  Descriptor file(path == kStandardStream ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_system_error("cannot be opened");
  return file;
}

/// The next `kPieceBytes` of a stream, or what is left of it.
std::string read_piece(const Descriptor& stream) {
  std::string piece(kPieceBytes, 0);
  std::size_t filled = 0;
  while (filled < piece.size()) {
    const ssize_t count = read(stream.get(), &piece[filled], piece.size() - filled);
    if (count == 0) break;
    if (count > 0) {
      filled += static_cast<std::size_t>(count);
    } else if (errno == EAGAIN) {
      pollfd readable{stream.get(), POLLIN, 0};
      poll(&readable, 1, -1);
    } else if (errno != EINTR) {
      throw_system_error("cannot be read");
    }
  }
  piece.resize(filled);
  return piece;
}

Descriptor open_seekable(const std::string& path, const InputFile::CheckStart& check_start) {
  Descriptor file = open_for_reading(path);
  const auto identity = FileIdentity::of(file.get());
  if (identity && identity->regular && lseek(file.get(), 0, SEEK_CUR) == 0) return file;
  if (isatty(file.get()) != 0) throw RunError("it is a terminal; pipe an image in, or name a file");

  std::string piece = read_piece(file);
  if (check_start) check_start(piece);
  Descriptor copy = open_scratch_file();
  for (; !piece.empty(); piece = read_piece(file)) {
    if (!write_fully(copy.get(), piece)) throw_system_error("cannot be copied to a temporary file (TMPDIR)");
  }
  return copy;
}

}  // namespace

void throw_truncated() { throw RunError("the file is truncated; fetch or copy it again"); }

void throw_damaged(std::string_view cause) { throw RunError("the file is damaged: " + std::string(cause)); }

InputFile::InputFile(const std::string& path, const CheckStart& check_start)
    : InputFile(open_seekable(path, check_start)) {}

InputFile::InputFile(Descriptor file) : file_(std::move(file)) {
  const auto identity = FileIdentity::of(file_.get());
  if (!identity) throw_system_error("cannot be read");
  identity_ = *identity;
}

void InputFile::read(std::uint64_t offset, std::span<iovec> pieces) const {
  if (offset > size()) throw_truncated();
  for (pieces = after(pieces, 0); !pieces.empty();) {
    const auto count = static_cast<int>(std::min<std::size_t>(pieces.size(), IOV_MAX));
    const ssize_t done = preadv(file_.get(), pieces.data(), count, static_cast<off_t>(offset));
    if (done == 0) throw_truncated();
    if (done < 0 && errno == EINTR) continue;
    if (done < 0) throw_system_error("cannot be read");
    offset += static_cast<std::uint64_t>(done);
    pieces = after(pieces, static_cast<std::size_t>(done));
  }
}

void InputFile::read(std::uint64_t offset, void* target, std::size_t count) const {
  iovec piece{target, count};
  read(offset, std::span(&piece, 1));
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  if (offset > size() || count > size() - offset) throw_truncated();
  std::string bytes(count, 0);
  read(offset, bytes.data(), bytes.size());
  return bytes;
}

void InputFile::read(std::uint64_t offset, Band band) const {
  std::vector<iovec> pieces = pieces_of(band);
  read(offset, std::span(pieces));
}

std::string InputFile::read_up_to(std::uint64_t offset, std::uint64_t count) const {
  return offset < size() ? read(offset, std::min(count, size() - offset)) : std::string();
}

void InputFile::check_unchanged() const {
  const auto now = FileIdentity::of(file_.get());
  if (!now || !identity_.is_unchanged_in(*now)) throw_changed();
}

void check_unchanged(const std::string& path, const FileIdentity& read) {
  // Opening makes NFS ask its server, where `stat` alone may answer from its cache.
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto now = file ? FileIdentity::of(file.get()) : FileIdentity::of(path);
  if (!now || !read.is_unchanged_in(*now)) throw_changed();
}

void read_in_pieces(const std::string& path, const std::function<bool(std::string_view piece)>& take) {
  const Descriptor file = open_for_reading(path);
  for (std::string piece = read_piece(file); take(piece) && piece.size() == kPieceBytes;)
    piece = read_piece(file);
}

std::string read_text(const std::string& path, std::size_t limit) {
  std::string text;
  read_in_pieces(path, [&](std::string_view piece) { return text.append(piece).size() < limit; });
  text.resize(std::min(text.size(), limit));
  return text;
}

}  // namespace imgfilt
