#include "core/formats/tiff/compression.h"

#include "core/formats/bytes.h"
#include "core/formats/deflate.h"
#include "core/formats/samples.h"
#include "core/formats/tiff/handle.h"

namespace imgfilt {
namespace {

/// Subtracts from each sample the sample that lies `step` before it.
template <class Sample>
void differences(const Sample* row, std::size_t count, std::size_t step, Sample* target) {
  std::copy_n(row, step, target);
  for (std::size_t i = step; i < count; ++i) target[i] = static_cast<Sample>(row[i] - row[i - step]);
}

/// The floating-point predictor takes the highest byte of each sample in a row, then the next, and so on.
template <std::size_t kSize>
std::vector<std::uint8_t> byte_planes(const std::uint8_t* floats, std::size_t count) {
  std::vector<std::uint8_t> planes(kSize * count);
  std::uint8_t* const target = planes.data();
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < kSize; ++byte)
      target[(kSize - 1 - byte) * count + i] = floats[kSize * i + byte];
  }
  return planes;
}

/// Packs one row, or applies the predictor to it.
template <class Word>
void prepare_row(ConstBand rows, int y, const TiffScheme& scheme, std::uint8_t* target) {
  const Word* row = rows.row<Word>(y);
  const auto count = static_cast<std::size_t>(rows.shape.row_samples());
  const auto step = static_cast<std::size_t>(rows.shape.format.channels());
  if constexpr (sizeof(Word) <= 2) {
    if (scheme.type.is_packed()) {
      const std::uint8_t* end = pack_samples(row, count, scheme.type.bits, target);
      if (scheme.inverts) invert_bytes(target, target, end - target);
      return;
    }
  }
  if (scheme.predictor == PREDICTOR_FLOATINGPOINT) {
    differences(byte_planes<sizeof(Word)>(rows.row<std::uint8_t>(y), count).data(), sizeof(Word) * count,
                step, target);
  } else if (scheme.predictor == PREDICTOR_HORIZONTAL) {
    differences(row, count, step, reinterpret_cast<Word*>(target));
  } else {
    std::memcpy(target, row, rows.shape.row_bytes());
  }
}

std::string deflate_quickly(std::string_view strip) {
  std::string stream(kZlibHeader);
  append_deflated(strip, Compression::fast, true, stream);
  stream += big_bytes(adler32_of(strip), 4);
  return stream;
}

/// libtiff is given the strip as an image of its own, with 8-bit samples or, for Group 4, 1-bit samples.
std::string compress_with_libtiff(std::string& strip, ConstBand rows, int compression) {
  const bool has_bits = compression == COMPRESSION_CCITTFAX4;
  // From 9 on, libdeflate searches for the best parse, which takes each thread megabytes that no lease
  // counts.
  constexpr int kSmallestDeflate = 8;
  TiffHandle handle;
  const auto set = [&](std::uint32_t tag, int value) {
    handle.check(TIFFSetField(handle.get(), tag, value) == 1);
  };
  set(TIFFTAG_IMAGEWIDTH, has_bits ? rows.shape.width : static_cast<int>(strip.size() / rows.rows.size()));
  set(TIFFTAG_IMAGELENGTH, rows.rows.size());
  set(TIFFTAG_ROWSPERSTRIP, rows.rows.size());
  set(TIFFTAG_BITSPERSAMPLE, has_bits ? 1 : 8);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_COMPRESSION, compression);
  if (compression == COMPRESSION_ADOBE_DEFLATE) set(TIFFTAG_ZIPQUALITY, kSmallestDeflate);
  handle.take_written();  // discards the file header
  handle.check(TIFFWriteEncodedStrip(handle.get(), 0, strip.data(), static_cast<tmsize_t>(strip.size())) >=
               0);
  return handle.take_written();
}

TiffScheme compression_for(const Header& header, std::optional<Compression> wanted) {
  const StoredType type = header.stored_type();
  // Older versions of libtiff cannot undo the horizontal predictor on 64-bit integers.
  const int predictor = type.kind == StoredType::Kind::real   ? PREDICTOR_FLOATINGPOINT
                        : type.is_packed() || type.bits == 64 ? PREDICTOR_NONE
                                                              : PREDICTOR_HORIZONTAL;
  if (wanted == Compression::none) return {};
  if (type == kBit && header.shape.format.channels() == 1) return {COMPRESSION_CCITTFAX4};
  if (wanted) return {COMPRESSION_ADOBE_DEFLATE, predictor, wanted == Compression::small};
  switch (const int kept = header.storage.tiff_compression) {
    case 0:
    case COMPRESSION_NONE: return {};
    case COMPRESSION_PACKBITS: return {kept};
    case COMPRESSION_LZW:
    case COMPRESSION_ADOBE_DEFLATE:
    case COMPRESSION_DEFLATE:
    case COMPRESSION_LZMA:
    case COMPRESSION_ZSTD: return {kept, header.storage.tiff_predictor ? predictor : PREDICTOR_NONE};
    default: return {COMPRESSION_ADOBE_DEFLATE, predictor};  // the input's codec is lossy or bilevel only
  }
}

}  // namespace

TiffScheme TiffScheme::choose(const Header& header, std::optional<Compression> wanted) {
  TiffScheme scheme = compression_for(header, wanted);
  scheme.type = header.stored_type();
  scheme.inverts = header.storage.tiff_zero_is_white && header.shape.format.channels() == 1;
  return scheme;
}

std::string compress_strip(ConstBand rows, const TiffScheme& scheme) {
  const std::size_t stride =
      divide_up<std::size_t>(std::size_t{1} * rows.shape.row_samples() * scheme.type.bits, 8);
  std::string strip(stride * rows.rows.size(), 0);
  const std::size_t size = scheme.type.bytes();
  const auto prepare = size == 1   ? prepare_row<std::uint8_t>
                       : size == 2 ? prepare_row<std::uint16_t>
                       : size == 4 ? prepare_row<std::uint32_t>
                                   : prepare_row<std::uint64_t>;
  for (int y = rows.rows.begin; y < rows.rows.end; ++y)
    prepare(rows, y, scheme, unsigned_data(strip) + stride * (y - rows.rows.begin));
  if (scheme.compression == COMPRESSION_NONE) return strip;
  const bool deflates =
      scheme.compression == COMPRESSION_ADOBE_DEFLATE || scheme.compression == COMPRESSION_DEFLATE;
  return deflates && !scheme.smallest ? deflate_quickly(strip)
                                      : compress_with_libtiff(strip, rows, scheme.compression);
}

}  // namespace imgfilt
