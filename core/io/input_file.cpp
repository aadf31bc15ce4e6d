#include "core/io/input_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "core/base/error.h"
#include "core/io/store_folder.h"

namespace imgfilt {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{256} << 10;

[[noreturn]] void throw_changed() {
  throw RunError(
      "it was changed, replaced or deleted while it was being read, so nothing is written; filter it again");
}

/// A Zarr store is opened by the file that describes it.
std::string file_of(const std::string& path) {
  const std::string metadata = store_metadata_path(path);
  return metadata.empty() ? path : metadata;
}

Descriptor open_for_reading(const std::string& path) {
  Descriptor file(path == kStandardStream ? dup(STDIN_FILENO)
                                          : open(file_of(path).c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw_system_error("cannot be opened");
  if (has_store_name(path) && FileIdentity::of(file.get()).value_or(FileIdentity()).folder)
    throw RunError("it has no zarr.json, .zgroup or .zarray, so it is no Zarr store, or an unfinished one");
  return file;
}

/// Reads up to `count` bytes. It returns fewer than min(count, least) only at the end of the stream.
std::size_t read_stream(const Descriptor& stream, char* target, std::size_t count,
                        std::size_t least = SIZE_MAX) {
  std::size_t filled = 0;
  while (filled < std::min(count, least)) {
    const ssize_t done = read(stream.get(), target + filled, count - filled);
    if (done == 0) break;
    if (done > 0) {
      filled += static_cast<std::size_t>(done);
    } else if (errno == EAGAIN) {
      pollfd readable{stream.get(), POLLIN, 0};
      poll(&readable, 1, -1);
    } else if (errno != EINTR) {
      throw_system_error("cannot be read");
    }
  }
  return filled;
}

std::string read_piece(const Descriptor& stream, std::size_t count = kPieceBytes,
                       std::size_t least = SIZE_MAX) {
  std::string piece(count, 0);
  piece.resize(read_stream(stream, piece.data(), count, least));
  return piece;
}

}  // namespace

void throw_truncated() { throw RunError("the file is truncated; fetch or copy it again"); }

void throw_damaged(std::string_view cause) { throw RunError("the file is damaged: " + std::string(cause)); }

InputFile::InputFile(const std::string& path) : InputFile(open_for_reading(path)) {
  if (identity_.regular && path != kStandardStream) path_ = path;
  if (identity_.regular && lseek(file_.get(), 0, SEEK_CUR) == 0) return;
  if (isatty(file_.get()) != 0) throw RunError("it is a terminal; pipe an image in, or name a file");
  pipe_ = std::exchange(file_, open_scratch_file());
  widen_pipe(pipe_);
  identity_ = FileIdentity::of(file_.get()).value();
  is_spooled_ = true;
}

void InputFile::spool(std::string_view piece) const {
  // Rows that were not spooled leave a hole, so offsets stay the same.
  if (lseek(file_.get(), static_cast<off_t>(identity_.size), SEEK_SET) < 0 ||
      !write_fully(file_.get(), piece))
    throw_system_error("cannot be copied to a temporary file (TMPDIR)");
  identity_.size += piece.size();
}

std::uint64_t InputFile::spool_to(std::uint64_t end) const {
  while (pipe_ && identity_.size < end) {
    const std::size_t wanted = std::min<std::uint64_t>(end - identity_.size, kPieceBytes);
    const std::string piece = read_piece(pipe_, wanted);
    spool(piece);
    if (piece.size() < wanted) pipe_ = {};
  }
  return identity_.size;
}

InputFile::InputFile(Descriptor file) : file_(std::move(file)) {
  const auto identity = FileIdentity::of(file_.get());
  if (!identity) throw_system_error("cannot be read");
  identity_ = *identity;
}

void InputFile::read(std::uint64_t offset, std::span<iovec> pieces) const {
  if (offset > spool_to(offset)) throw_truncated();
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
  spool_to(offset + count);
  iovec piece{target, count};
  read(offset, std::span(&piece, 1));
}

std::string InputFile::read(std::uint64_t offset, std::uint64_t count) const {
  if (const std::uint64_t known = spool_to(offset + count); offset > known || count > known - offset)
    throw_truncated();
  std::string bytes(count, 0);
  read(offset, bytes.data(), bytes.size());
  return bytes;
}

void InputFile::read(std::uint64_t offset, Band band) const {
  std::vector<iovec> pieces = pieces_of(band);
  if (spools_rows_) spool_to(offset + band.bytes());
  if (!pipe_ || spools_rows_) return read(offset, std::span(pieces));
  for (const auto [start, count] : pieces) {
    const std::size_t spooled = std::min<std::uint64_t>(spool_to(offset) - offset, count);
    read(offset, start, spooled);
    const std::size_t streamed = read_stream(pipe_, static_cast<char*>(start) + spooled, count - spooled);
    if (spooled + streamed < count) throw_truncated();
    identity_.size += streamed;
    offset += count;
  }
}

FileBytes InputFile::read_all(bool use_mmap) const {
  const std::size_t bytes = size();
  if (!use_mmap) {
    const auto all = std::make_shared<const std::string>(read(0, bytes));
    return {*all, all};
  }
  void* const start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (start == MAP_FAILED) throw_system_error("cannot be read");
  return {{static_cast<const char*>(start), bytes},
          {start, [bytes](void* mapped) { munmap(mapped, bytes); }}};
}

std::string InputFile::read_up_to(std::uint64_t offset, std::uint64_t count) const {
  const std::uint64_t known = spool_to(offset + count);
  return offset < known ? read(offset, std::min(count, known - offset)) : std::string();
}

std::string InputFile::read_some(std::uint64_t offset, std::size_t count) const {
  if (spool_to(offset) == offset && pipe_) spool(read_piece(pipe_, count, 1));
  return read_up_to(offset, pipe_ ? std::clamp<std::uint64_t>(identity_.size - offset, 1, count) : count);
}

std::uint64_t InputFile::forget_before(std::uint64_t offset) const {
  if (spool_to(offset) < offset) throw_truncated();
  if (!pipe_) return offset;
  const std::string rest = read(offset, identity_.size - offset);
  identity_.size = 0;
  spools_rows_ = true;
  spool(rest);
  return 0;
}

void InputFile::check_unchanged() const {
  if (is_spooled_ || !file_) return;
  const auto now = FileIdentity::of(file_.get());
  if (!now || !identity_.is_unchanged_in(*now)) throw_changed();
}

void check_unchanged(const std::string& path, const FileIdentity& read) {
  // Opening makes NFS ask its server, where `stat` alone may answer from its cache.
  const Descriptor file(open(file_of(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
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
