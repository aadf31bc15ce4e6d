#include "core/formats/deflate.h"

#include <isa-l/igzip_lib.h>
#include <zlib.h>

#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

using Bytes = std::span<std::uint8_t>;

std::size_t deflate_fast(Bytes plain, bool is_last, Bytes packed) {
  // The struct is zeroed because the init function of ISA-L 2.30 leaves one setting uninitialised.
  const auto stream = std::make_unique<isal_zstream>();
  const auto workspace = std::make_unique_for_overwrite<std::uint8_t[]>(ISAL_DEF_LVL1_DEFAULT);
  isal_deflate_stateless_init(stream.get());
  stream->level = 1;
  stream->level_buf = workspace.get();
  stream->level_buf_size = ISAL_DEF_LVL1_DEFAULT;
  stream->flush = is_last ? NO_FLUSH : FULL_FLUSH;
  stream->end_of_stream = is_last ? 1 : 0;
  stream->next_in = plain.data();
  stream->avail_in = static_cast<std::uint32_t>(plain.size());
  stream->next_out = packed.data();
  stream->avail_out = static_cast<std::uint32_t>(packed.size());
  if (isal_deflate_stateless(stream.get()) != COMP_OK) throw std::logic_error("ISA-L could not deflate");
  return stream->total_out;
}

std::size_t deflate_at(int level, Bytes plain, bool is_last, Bytes packed) {
  z_stream stream{};
  if (deflateInit2(&stream, level, Z_DEFLATED, -MAX_WBITS, 8, Z_FILTERED) != Z_OK) throw std::bad_alloc();
  stream.next_in = plain.data();
  stream.avail_in = static_cast<uInt>(plain.size());
  stream.next_out = packed.data();
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, is_last ? Z_FINISH : Z_FULL_FLUSH);
  deflateEnd(&stream);
  if (stream.avail_out == 0) throw std::logic_error("zlib could not deflate");
  return stream.total_out;
}

}  // namespace

void append_deflated(std::string_view plain, Compression compression, bool is_last, std::string& stream) {
  constexpr int kSmallLevel = 7;
  const std::size_t start = stream.size();
  const std::size_t room = plain.size() + plain.size() / 8 + 1024;
  stream.resize(start + room);
  // Neither library changes its input, although neither takes a const pointer.
  const Bytes source(const_cast<std::uint8_t*>(unsigned_data(plain)), plain.size());
  const Bytes target(unsigned_data(stream) + start, room);
  const int level = compression == Compression::none ? 0 : kSmallLevel;
  stream.resize(start + (compression == Compression::fast ? deflate_fast(source, is_last, target)
                                                          : deflate_at(level, source, is_last, target)));
}

}  // namespace imgfilt
