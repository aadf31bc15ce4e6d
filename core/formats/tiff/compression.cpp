#include "core/formats/tiff/compression.h"

#include "core/formats/bytes.h"
#include "core/formats/deflate.h"
#include "core/formats/tiff/handle.h"

namespace imgfilt {
namespace {

/// Each sample less the one `step` before it.
template <class Sample>
void differences(const Sample* row, std::size_t count, std::size_t step, Sample* target) {
  std::copy_n(row, step, target);
  for (std::size_t i = step; i < count; ++i) target[i] = static_cast<Sample>(row[i] - row[i - step]);
}

/// The floating-point predictor works on a row's highest bytes, then its second highest, and so on.
std::vector<std::uint8_t> byte_planes(const std::uint8_t* floats, std::size_t count) {
  std::vector<std::uint8_t> planes(4 * count);
  std::uint8_t* const target = planes.data();
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t byte = 0; byte < 4; ++byte) target[(3 - byte) * count + i] = floats[4 * i + byte];
  }
  return planes;
}

void predict(ConstBand rows, int predictor, Band target) {
  if (predictor == PREDICTOR_NONE) return copy_rows(rows, target);
  const auto count = static_cast<std::size_t>(rows.shape.row_samples());
  const auto step = static_cast<std::size_t>(rows.shape.format.channels());
  for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
    const auto* const bytes = rows.row<std::uint8_t>(y);
    if (predictor == PREDICTOR_FLOATINGPOINT) {
      differences(byte_planes(bytes, count).data(), 4 * count, step, target.row<std::uint8_t>(y));
    } else if (rows.shape.format.type == SampleType::u16) {
      differences(rows.row<std::uint16_t>(y), count, step, target.row<std::uint16_t>(y));
    } else {
      differences(bytes, count, step, target.row<std::uint8_t>(y));
    }
  }
}

std::string deflate_quickly(std::string_view strip) {
  std::string stream(kZlibHeader);
  append_deflated(strip, Compression::fast, true, stream);
  stream += big_bytes(adler32_of(strip), 4);
  return stream;
}

/// The strip is written as an image of its own, of plain bytes.
std::string compress_with_libtiff(Band strip, int compression) {
  constexpr int kSmallestDeflate = 9;
  TiffHandle handle;
  const auto set = [&](std::uint32_t tag, int value) {
    handle.check(TIFFSetField(handle.get(), tag, value) == 1);
  };
  set(TIFFTAG_IMAGEWIDTH, static_cast<int>(strip.stride));
  set(TIFFTAG_IMAGELENGTH, strip.rows.size());
  set(TIFFTAG_ROWSPERSTRIP, strip.rows.size());
  set(TIFFTAG_BITSPERSAMPLE, 8);
  set(TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  set(TIFFTAG_COMPRESSION, compression);
  if (compression == COMPRESSION_ADOBE_DEFLATE) set(TIFFTAG_ZIPQUALITY, kSmallestDeflate);
  handle.take_written();  // its file header
  handle.check(TIFFWriteEncodedStrip(handle.get(), 0, strip.data, static_cast<tmsize_t>(strip.bytes())) >= 0);
  return handle.take_written();
}

}  // namespace

TiffScheme TiffScheme::choose(const Header& header, std::optional<Compression> wanted) {
  const int predictor =
      header.shape.format.type == SampleType::f32 ? PREDICTOR_FLOATINGPOINT : PREDICTOR_HORIZONTAL;
  if (wanted == Compression::none) return {};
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
    default: return {COMPRESSION_ADOBE_DEFLATE, predictor};  // the input's is lossy, or for one bit only
  }
}

std::string compress_strip(ConstBand rows, const TiffScheme& scheme) {
  const auto bytes = std::make_unique_for_overwrite<std::byte[]>(rows.bytes());
  const Band strip{rows.shape, rows.rows, bytes.get(), rows.shape.row_bytes()};
  predict(rows, scheme.predictor, strip);
  const bool deflates =
      scheme.compression == COMPRESSION_ADOBE_DEFLATE || scheme.compression == COMPRESSION_DEFLATE;
  return deflates && !scheme.smallest ? deflate_quickly(as_text(strip.data, strip.bytes()))
                                      : compress_with_libtiff(strip, scheme.compression);
}

}  // namespace imgfilt
