#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include <climits>
#include <iostream>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "cli/codecs/opencv/library.h"
#include "core/error.h"

namespace imgfilt {
namespace {

constexpr std::pair<const char*, std::string Metadata::*> kWebpChunks[] = {
    {"ICCP", &Metadata::icc}, {"EXIF", &Metadata::exif}, {"XMP ", &Metadata::xmp}};

template <class Object>
std::shared_ptr<Object> owned(Object* object, void (*destroy)(Object*)) {
  if (object == nullptr) throw RunError("the file is damaged or truncated: libwebp cannot parse it");
  return {object, destroy};
}

WebPData webp_data(std::string_view bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

std::string_view text_of(const WebPData& data) {
  return {reinterpret_cast<const char*>(data.bytes), data.size};
}

/// OpenCV keeps blue first.
void swap_red_and_blue(Band band) {
  const int channels = band.shape.format.channels();
  if (channels < 3) return;
  with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      Sample* pixel = band.row<Sample>(y);
      for (int x = 0; x < band.shape.width; ++x, pixel += channels) std::swap(pixel[0], pixel[2]);
    }
  });
}

/// Empty if OpenCV fails, which it reports in several ways.
cv::Mat try_decode(const void* bytes, std::size_t size, int flags) {
  if (size > INT_MAX) throw RunError("the limit for a file of this format is 2 GiB; use TIFF or PNG");
  try {
    return cv::imdecode(cv::Mat(1, static_cast<int>(size), CV_8U, const_cast<void*>(bytes)), flags);
  } catch (const cv::Exception&) {
    return {};
  }
}

std::string compress_webp(ConstBand image, std::optional<int> quality) {
  WebPConfig settings;
  WebPPicture picture;
  if (WebPConfigInit(&settings) == 0 || WebPPictureInit(&picture) == 0)
    throw RunError("libwebp has another version");
  const std::unique_ptr<WebPPicture, void (*)(WebPPicture*)> frees_picture(&picture, WebPPictureFree);
  if (quality) settings.quality = static_cast<float>(*quality);
  settings.lossless = settings.exact = picture.use_argb = quality ? 0 : 1;
  WebPMemoryWriter writer;
  WebPMemoryWriterInit(&writer);
  const std::unique_ptr<WebPMemoryWriter, void (*)(WebPMemoryWriter*)> frees_bytes(&writer,
                                                                                   WebPMemoryWriterClear);
  picture.width = image.shape.width;
  picture.height = image.shape.height;
  picture.writer = WebPMemoryWrite;
  picture.custom_ptr = &writer;
  const auto take_pixels = image.shape.format.has_alpha() ? WebPPictureImportRGBA : WebPPictureImportRGB;
  if (take_pixels(&picture, image.row<std::uint8_t>(0), static_cast<int>(image.stride)) == 0 ||
      WebPEncode(&settings, &picture) == 0) {
    throw RunError(concat("libwebp cannot encode it (error ", picture.error_code, "); write PNG or JPEG"));
  }
  return std::string(text_of({writer.mem, writer.size}));
}

class Library final : public OpenCvLibrary {
 public:
  Library() {
    // OpenCV prints its own account of a failure, which names no file.
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);
    std::cerr.setstate(std::ios::failbit);
  }

  Raster decode(std::string_view bytes, bool as_rgb) const override {
    const int flags = as_rgb ? cv::IMREAD_COLOR | cv::IMREAD_IGNORE_ORIENTATION : cv::IMREAD_UNCHANGED;
    const auto image = std::make_shared<cv::Mat>(try_decode(bytes.data(), bytes.size(), flags));
    if (image->empty() || image->channels() > kMaxChannels) {
      throw RunError("OpenCV cannot read it: the file is damaged, truncated, or of a rare kind");
    }
    const int depth = image->depth();
    const SampleType type = depth == CV_8U    ? SampleType::u8
                            : depth == CV_16U ? SampleType::u16
                                              : SampleType::f32;
    if (type == SampleType::f32 && depth != CV_32F) image->convertTo(*image, CV_32F);
    const Band band{{image->cols, image->rows, {type, color_with_channels(image->channels())}},
                    {0, image->rows},
                    reinterpret_cast<std::byte*>(image->data),
                    image->step};
    swap_red_and_blue(band);
    return {band, image};
  }

  std::string encode(std::string_view extension, Band image) const override {
    constexpr int kDepths[] = {CV_8U, CV_16U, CV_32F};
    const PixelFormat format = image.shape.format;
    swap_red_and_blue(image);
    const cv::Mat matrix(image.shape.height, image.shape.width,
                         CV_MAKETYPE(kDepths[static_cast<int>(format.type)], format.channels()), image.data,
                         image.stride);
    std::vector<int> settings;
    if (extension == "jp2") settings = {cv::IMWRITE_JPEG2000_COMPRESSION_X1000, 1000};  // else it is lossy
    std::vector<uchar> bytes;
    try {
      if (!cv::imencode(concat('.', extension), matrix, bytes, settings)) bytes.clear();
    } catch (const cv::Exception&) {
      bytes.clear();
    }
    // All but BMP are written through a temporary file, and take no notice if its disk is full.
    if (bytes.empty() ||
        (extension != "bmp" && try_decode(bytes.data(), bytes.size(), cv::IMREAD_UNCHANGED).empty())) {
      throw RunError("OpenCV could not encode it; see that the temporary folder (TMPDIR) has room");
    }
    return {bytes.begin(), bytes.end()};
  }

  WebpContents inspect_webp(std::string_view bytes) const override {
    const WebPData data = webp_data(bytes);
    const auto file = owned(WebPDemux(&data), WebPDemuxDelete);
    const auto feature = [&](WebPFormatFeature which) {
      return static_cast<int>(WebPDemuxGetI(file.get(), which));
    };
    WebpContents contents{feature(WEBP_FF_CANVAS_WIDTH), feature(WEBP_FF_CANVAS_HEIGHT),
                          (feature(WEBP_FF_FORMAT_FLAGS) & ANIMATION_FLAG) != 0};
    if (WebPIterator frame; WebPDemuxGetFrame(file.get(), 1, &frame) != 0) {
      contents.lossy = !text_of(frame.fragment).starts_with("VP8L");
      WebPDemuxReleaseIterator(&frame);
    }
    for (const auto& [name, member] : kWebpChunks) {
      WebPChunkIterator chunk;
      if (WebPDemuxGetChunk(file.get(), name, 1, &chunk) == 0) continue;
      contents.metadata.*member = text_of(chunk.chunk);
      WebPDemuxReleaseChunkIterator(&chunk);
    }
    return contents;
  }

  Raster decode_webp_frame(std::string_view bytes, int index) const override {
    const WebPData data = webp_data(bytes);
    const auto player = owned(WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
    WebPAnimInfo info{};
    WebPAnimDecoderGetInfo(player.get(), &info);
    std::uint8_t* canvas = nullptr;
    for (int frame = 0, time = 0; frame <= index; ++frame) {
      if (WebPAnimDecoderGetNext(player.get(), &canvas, &time) == 0) {
        throw RunError(concat("the file is damaged: frame ", frame + 1, " cannot be decoded"));
      }
    }
    const Shape shape{static_cast<int>(info.canvas_width),
                      static_cast<int>(info.canvas_height),
                      {SampleType::u8, Color::rgba}};
    return {{shape, {0, shape.height}, reinterpret_cast<std::byte*>(canvas), shape.row_bytes()}, player};
  }

  std::string encode_webp(ConstBand image, std::optional<int> quality,
                          const Metadata& metadata) const override {
    const std::string bytes = compress_webp(image, quality);
    const WebPData data = webp_data(bytes);
    const auto file = owned(WebPMuxCreate(&data, 0), WebPMuxDelete);
    bool done = true;
    for (const auto& [name, member] : kWebpChunks) {
      const WebPData chunk = webp_data(metadata.*member);
      done = done && (chunk.size == 0 || WebPMuxSetChunk(file.get(), name, &chunk, 0) == WEBP_MUX_OK);
    }
    WebPData whole{};
    if (!done || WebPMuxAssemble(file.get(), &whole) != WEBP_MUX_OK)
      throw RunError("libwebp cannot add the metadata");
    std::string result(text_of(whole));
    WebPDataClear(&whole);
    return result;
  }
};

const Library library;

}  // namespace
}  // namespace imgfilt

extern "C" {
const imgfilt::OpenCvLibrary* imgfilt_opencv_library = &imgfilt::library;
}
