#include <avif/avif.h>

#include <bit>
#include <numeric>

#include "core/formats/bytes.h"
#include "core/formats/color/cicp.h"
#include "core/formats/heif/library.h"
#include "core/formats/metadata/metadata.h"

namespace imgfilt {
namespace {

template <class Object>
std::shared_ptr<Object> owned(Object* object, void (*destroy)(Object*)) {
  if (object == nullptr) throw std::bad_alloc();
  return {object, destroy};
}

std::string text_of(const avifRWData& data) { return std::string(as_text(data.data, data.size)); }

Shape as_rgb(Shape shape) {
  shape.format.color = shape.format.has_alpha() ? Color::rgba : Color::rgb;
  return shape;
}

/// Copies grey to RGB or back, and keeps alpha. libavif 0.11 takes and gives only RGB.
void copy_gray(ConstBand source, Band target) {
  const PixelFormat from = source.shape.format;
  const PixelFormat to = target.shape.format;
  with_file_sample_type(to.type, [&]<class Sample>(Sample) {
    for (int y = 0; y < target.shape.height; ++y) {
      const Sample* in = source.row<Sample>(y);
      Sample* out = target.row<Sample>(y);
      for (int x = 0; x < target.shape.width; ++x, in += from.channels(), out += to.channels()) {
        out[to.channels() - 1] = in[from.channels() - 1];
        for (int c = 0; c < to.color_channels(); ++c) out[c] = in[0];
      }
    }
  });
}

avifRGBImage view_of(ConstBand rows, const avifImage& image) {
  avifRGBImage view;
  avifRGBImageSetDefaults(&view, &image);
  view.depth = 8 * static_cast<std::uint32_t>(size_of(rows.shape.format.type));
  view.format = rows.shape.format.has_alpha() ? AVIF_RGB_FORMAT_RGBA : AVIF_RGB_FORMAT_RGB;
  view.pixels = const_cast<std::uint8_t*>(rows.row<std::uint8_t>(0));
  view.rowBytes = static_cast<std::uint32_t>(rows.stride);
  return view;
}

Region shown_area(const avifImage& image) {
  const Size size{static_cast<int>(image.width), static_cast<int>(image.height)};
  if ((image.transformFlags & AVIF_TRANSFORM_CLAP) == 0) return {{0, size.width}, {0, size.height}};
  return area_within(std::bit_cast<CleanAperture>(image.clap), size);
}

int orientation_of(const avifImage& image) {
  const int turns = (image.transformFlags & AVIF_TRANSFORM_IROT) != 0 ? image.irot.angle & 3 : 0;
  // The mirror's only field is `mode` before libavif 1.0, and `axis` since.
  const int mirror = (image.transformFlags & AVIF_TRANSFORM_IMIR) != 0
                         ? 1 + (std::bit_cast<std::uint8_t>(image.imir) & 1)
                         : 0;
  return orientation_after(turns, mirror);
}

class AvifPlayer final : public Player {
 public:
  AvifPlayer(FileBytes bytes, const PrimaryItem& item, int threads) : bytes_(std::move(bytes)) {
    file_bytes = bytes_.view.size();
    decoder_->maxThreads = threads;
    decoder_->strictFlags = AVIF_STRICT_DISABLED;  // older libheif wrote files that fail strict checks
    decoder_->imageCountLimit = limits::kFrames;
    check(avifDecoderSetIOMemory(decoder_.get(), unsigned_data(bytes_.view), bytes_.view.size()));
    check(avifDecoderParse(decoder_.get()));
    if (item.has_shuffled_tiles && AVIF_VERSION < 1010100)
      throw RunError("libavif {} would put its tiles in the wrong places; it needs 1.1.1 or later",
                     avifVersion());
    const avifImage& image = *decoder_->image;
    coded_ = coded_shape();
    area_ = shown_area(image);
    const bool is_gray = image.yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
    header.shape = {area_.columns.size(),
                    area_.rows.size(),
                    {coded_.format.type, color_with_channels(coded_.format.channels() - (is_gray ? 2 : 0))}};
    header.orientation = orientation_of(image);
    header.metadata = {text_of(image.icc), text_of(image.exif), text_of(image.xmp)};
    if ((image.transformFlags & AVIF_TRANSFORM_PASP) != 0 && image.pasp.hSpacing != image.pasp.vSpacing &&
        std::min(image.pasp.hSpacing, image.pasp.vSpacing) > 0)
      header.metadata.resolution = Resolution{1.0 * image.pasp.vSpacing, 1.0 * image.pasp.hSpacing};
    state_cicp({image.colorPrimaries, image.transferCharacteristics}, header.metadata);
    Storage& storage = header.storage;
    storage.bits = static_cast<int>(image.depth);
    storage.is_lossless =
        is_gray ? item.is_lossless_av1 : image.matrixCoefficients == AVIF_MATRIX_COEFFICIENTS_IDENTITY;
    storage.is_lossy = !storage.is_lossless;
    if (image.yuvFormat == AVIF_PIXEL_FORMAT_YUV420) storage.jpeg_sampling = {{2, 2}, {1, 1}, {1, 1}};
    for (int index = 0; index < decoder_->imageCount; ++index) {
      avifImageTiming timing{};
      check(avifDecoderNthImageTiming(decoder_.get(), index, &timing));
      durations.push_back({timing.durationInTimescales, std::max<std::uint64_t>(timing.timescale, 1)});
    }
    // A frame of a video refers to up to eight others.
    working_bytes = (durations.size() > 1 ? 12 : 4) * coded_.bytes() + (32 << 20);
    // The AV1 data states a size of its own, which no limit has checked. A tile may extend past the image.
    decoder_->imageSizeLimit = static_cast<std::uint32_t>(
        std::min<std::int64_t>(decoder_->imageSizeLimit, coded_.pixels() + (1 << 22)));
  }

 private:
  void check(avifResult result) const {
    if (result == AVIF_RESULT_OK) return;
    if (result == AVIF_RESULT_TRUNCATED_DATA) throw RunError("the file is truncated; fetch or copy it again");
    throw RunError("the file is damaged, or past what libavif reads: {}",
                   decoder_->diag.error[0] != 0 ? decoder_->diag.error : avifResultToString(result));
  }

  Shape coded_shape() const {
    const avifImage& image = *decoder_->image;
    return {static_cast<int>(image.width),
            static_cast<int>(image.height),
            {image.depth > 8 ? SampleType::u16 : SampleType::u8,
             decoder_->alphaPresent != 0 ? Color::rgba : Color::rgb}};
  }

  ConstBand decode(std::size_t index) override {
    check(avifDecoderNthImage(decoder_.get(), static_cast<std::uint32_t>(index)));
    if (coded_shape() != coded_) throw RunError("the file is damaged: its picture is not as its header says");
    const Band all = rows_in(colors_, coded_);
    avifRGBImage view = view_of(all, *decoder_->image);
    check(avifImageYUVToRGB(decoder_->image, &view));
    const ConstBand shown{as_rgb(header.shape),
                          {0, header.shape.height},
                          all.row(area_.rows.begin) + area_.columns.begin * coded_.format.pixel_bytes(),
                          all.stride};
    if (shown.shape == header.shape) return shown;
    copy_gray(shown, rows_in(grays_, header.shape));
    return rows_in(grays_, header.shape);
  }

  FileBytes bytes_;
  std::shared_ptr<avifDecoder> decoder_ = owned(avifDecoderCreate(), avifDecoderDestroy);
  Shape coded_;
  Region area_;
  std::vector<std::byte> colors_;
  std::vector<std::byte> grays_;
};

/// As in JPEG, chroma is subsampled if the input's was or, for other inputs, below the default quality.
avifPixelFormat sampling_for(const Header& header, const Coding& coding) {
  if (header.shape.format.color.model == Color::Model::gray) return AVIF_PIXEL_FORMAT_YUV400;
  const auto& read = header.storage.jpeg_sampling;
  const bool halves =
      coding.quality && (read.size() == 3 ? read[0][0] * read[0][1] > 1 : *coding.quality < 90);
  return halves ? AVIF_PIXEL_FORMAT_YUV420 : AVIF_PIXEL_FORMAT_YUV444;
}

avifPixelAspectRatioBox aspect_of(const Resolution& resolution) {
  constexpr double kLargest = 1 << 20;
  const double larger = std::max(resolution.x, resolution.y);
  const bool is_whole = larger <= kLargest && std::floor(resolution.x) == resolution.x &&
                        std::floor(resolution.y) == resolution.y;
  const auto whole = [&](double density) {
    return static_cast<std::uint32_t>(
        std::max(std::round(is_whole ? density : density / larger * kLargest), 1.0));
  };
  const std::uint32_t common = std::gcd(whole(resolution.x), whole(resolution.y));
  return {.hSpacing = whole(resolution.y) / common, .vSpacing = whole(resolution.x) / common};
}

void put_bytes(avifRWData& target, std::string_view bytes) {
  // avifRWDataSet returns nothing before libavif 1.0, so the size is checked instead.
  static_cast<void>(avifRWDataSet(&target, unsigned_data(bytes), bytes.size()));
  if (target.size != bytes.size()) throw std::bad_alloc();
}

std::shared_ptr<Player> open_file(FileBytes bytes, const PrimaryItem& item, int threads) {
  return std::make_shared<AvifPlayer>(std::move(bytes), item, threads);
}

std::string encode(ConstBand rows, const Header& header, const Coding& coding) {
  const auto image = owned(
      avifImageCreate(rows.shape.width, rows.shape.height, header.storage.bits, sampling_for(header, coding)),
      avifImageDestroy);
  const Metadata& metadata = header.metadata;
  const Cicp cicp = metadata.icc.empty() ? cicp_in(metadata) : Cicp{2, 2};
  const bool is_gray = image->yuvFormat == AVIF_PIXEL_FORMAT_YUV400;
  image->colorPrimaries = static_cast<avifColorPrimaries>(cicp.primaries);
  image->transferCharacteristics = static_cast<avifTransferCharacteristics>(cicp.transfer);
  image->matrixCoefficients = !coding.quality && !is_gray ? AVIF_MATRIX_COEFFICIENTS_IDENTITY
                              : cicp.primaries == AVIF_COLOR_PRIMARIES_BT2020
                                  ? AVIF_MATRIX_COEFFICIENTS_BT2020_NCL
                                  : AVIF_MATRIX_COEFFICIENTS_BT601;
  image->yuvRange = AVIF_RANGE_FULL;
  if (const auto& resolution = metadata.resolution; resolution && is_oblong(*resolution)) {
    image->transformFlags |= AVIF_TRANSFORM_PASP;
    image->pasp = aspect_of(*resolution);
  }
  put_bytes(image->icc, metadata.icc);
  put_bytes(image->exif, metadata.exif);
  put_bytes(image->xmp, metadata.xmp);
  std::vector<std::byte> colors;
  if (is_gray) copy_gray(rows, rows_in(colors, as_rgb(rows.shape)));
  avifRGBImage view = view_of(is_gray ? rows_in(colors, as_rgb(rows.shape)) : rows, *image);
  view.avoidLibYUV = coding.quality ? AVIF_FALSE : AVIF_TRUE;

  const auto encoder = owned(avifEncoderCreate(), avifEncoderDestroy);
  encoder->maxThreads = coding.threads;
  encoder->speed = std::array{10, 8, 5}.at(coding.effort);
  // Threads share out the tiles. Row threading is off because the pixels would depend on the thread count.
  encoder->autoTiling = AVIF_TRUE;
  if (avifCodecName(AVIF_CODEC_CHOICE_AOM, AVIF_CODEC_FLAG_CAN_ENCODE) != nullptr)
    static_cast<void>(avifEncoderSetCodecSpecificOption(encoder.get(), "row-mt", "0"));
#if AVIF_VERSION_MAJOR >= 1
  encoder->quality = std::min(coding.quality.value_or(100), coding.quality ? 99 : 100);
  encoder->qualityAlpha = AVIF_QUALITY_LOSSLESS;
#else
  encoder->minQuantizer = encoder->maxQuantizer =
      coding.quality ? std::max(((100 - *coding.quality) * 63 + 50) / 100, 1) : 0;
#endif
  avifRWData file = AVIF_DATA_EMPTY;
  const auto frees_file = owned(&file, avifRWDataFree);
  avifResult result = avifImageRGBToYUV(image.get(), &view);
  if (result == AVIF_RESULT_OK) result = avifEncoderWrite(encoder.get(), image.get(), &file);
  if (result != AVIF_RESULT_OK)
    throw RunError("libavif cannot encode it: {}. {}", avifResultToString(result), encoder->diag.error);
  return text_of(file);
}

const AvifLibrary library{open_file, encode};

}  // namespace

extern "C" const AvifLibrary* const imgfilt_avif_library = &library;

}  // namespace imgfilt
