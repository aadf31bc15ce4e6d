#include "core/formats/zarr/chunk_codec.h"

#include <isa-l/crc.h>
#include <zlib.h>
#include <zstd.h>

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/formats/bytes.h"
#include "core/formats/zarr/library.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

constexpr std::size_t kCrcBytes = 4;

const BloscLibrary& blosc() { return module_library<BloscLibrary>("blosc"); }

// Each returns the number of bytes that it made, or 0.

std::size_t undo_gzip(ChunkBytes& packed, ChunkBytes& plain) {
  constexpr int kGzipOrZlib = 32 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipOrZlib) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = reinterpret_cast<Bytef*>(plain.data());
  stream.avail_out = static_cast<uInt>(plain.size());
  const bool has_ended = inflate(&stream, Z_FINISH) == Z_STREAM_END;
  inflateEnd(&stream);
  return has_ended ? stream.total_out : 0;
}

std::size_t undo_zstd(const ChunkBytes& packed, ChunkBytes& plain) {
  const std::size_t size = ZSTD_decompress(plain.data(), plain.size(), packed.data(), packed.size());
  return ZSTD_isError(size) != 0 ? 0 : size;
}

std::size_t check_crc(ChunkBytes& bytes) {
  if (bytes.size() < kCrcBytes) return 0;
  const std::size_t size = bytes.size() - kCrcBytes;
  const std::uint32_t crc =
      ~crc32_iscsi(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(size), UINT32_MAX);
  return crc == load_little(as_text(bytes.data(), bytes.size()), size, kCrcBytes) ? size : 0;
}

}  // namespace

ChunkCodec chunk_codec_named(std::string_view name) {
  if (name == "blosc") return ChunkCodec::blosc;
  if (name == "zstd") return ChunkCodec::zstd;
  if (is_among(name, {"gzip", "zlib", "numcodecs.zlib"})) return ChunkCodec::gzip;
  if (name == "crc32c") return ChunkCodec::crc32c;
  throw RunError("its codec {} is not supported; only Blosc, zstd and gzip are", quote(name));
}

bool decode_chunk(std::span<const ChunkCodec> codecs, ChunkBytes& bytes, std::size_t plain_bytes) {
  for (std::size_t step = codecs.size(); step-- > 0;) {
    if (codecs[step] == ChunkCodec::crc32c) {
      bytes.resize(check_crc(bytes));
      continue;
    }
    // An earlier codec may have added a little.
    ChunkBytes plain(step == 0 ? plain_bytes : plain_bytes + plain_bytes / 8 + 1024);
    plain.resize(codecs[step] == ChunkCodec::blosc  ? blosc().decompress(bytes, plain)
                 : codecs[step] == ChunkCodec::zstd ? undo_zstd(bytes, plain)
                                                    : undo_gzip(bytes, plain));
    bytes = std::move(plain);
  }
  return bytes.size() == plain_bytes;
}

std::span<const std::byte> encode_with_blosc(const char* method, int level, std::size_t number_bytes,
                                             std::span<const std::byte> plain, ChunkBytes& room) {
  room.resize(plain.size() + BloscLibrary::kOverhead);
  const std::size_t size = blosc().compress(method, level, number_bytes, plain, room);
  if (size == 0) throw RunError("Blosc cannot compress with {}", method);
  return std::span(room).first(size);
}

}  // namespace imgfilt
