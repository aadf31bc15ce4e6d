#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "core/formats/webp/library.h"

namespace imgfilt {
namespace {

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
    throw RunError("libwebp cannot encode it (error {}); write PNG or JPEG",
                   static_cast<int>(picture.error_code));
  }
  return std::string(text_of({writer.mem, writer.size}));
}

class Library final : public WebpLibrary {
 public:
  WebpContents inspect(std::string_view bytes) const override {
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
    return contents;
  }

  Raster decode(std::string_view bytes) const override {
    const WebPData data = webp_data(bytes);
    WebPBitstreamFeatures features{};
    WebPGetFeatures(data.bytes, data.size, &features);  // if this fails, so does decoding
    Shape shape{.format = {SampleType::u8, features.has_alpha != 0 ? Color::rgba : Color::rgb}};
    const auto decode = features.has_alpha != 0 ? WebPDecodeRGBA : WebPDecodeRGB;
    const auto pixels = owned<void>(decode(data.bytes, data.size, &shape.width, &shape.height), WebPFree);
    return {{shape, {0, shape.height}, static_cast<std::byte*>(pixels.get()), shape.row_bytes()}, pixels};
  }

  Raster decode_frame(std::string_view bytes, int index) const override {
    const WebPData data = webp_data(bytes);
    const auto player = owned(WebPAnimDecoderNew(&data, nullptr), WebPAnimDecoderDelete);
    WebPAnimInfo info{};
    WebPAnimDecoderGetInfo(player.get(), &info);
    std::uint8_t* canvas = nullptr;
    for (int frame = 0, time = 0; frame <= index; ++frame) {
      if (WebPAnimDecoderGetNext(player.get(), &canvas, &time) == 0)
        throw RunError("the file is damaged: frame {} cannot be decoded", frame + 1);
    }
    const Shape shape{static_cast<int>(info.canvas_width),
                      static_cast<int>(info.canvas_height),
                      {SampleType::u8, Color::rgba}};
    return {{shape, {0, shape.height}, reinterpret_cast<std::byte*>(canvas), shape.row_bytes()}, player};
  }

  std::string encode(ConstBand image, std::optional<int> quality,
                     const std::vector<Chunk>& chunks) const override {
    const std::string bytes = compress_webp(image, quality);
    const WebPData data = webp_data(bytes);
    const auto file = owned(WebPMuxCreate(&data, 0), WebPMuxDelete);
    bool done = true;
    for (const Chunk& chunk : chunks) {
      const WebPData content = webp_data(chunk.data);
      done = done && WebPMuxSetChunk(file.get(), chunk.type.c_str(), &content, 0) == WEBP_MUX_OK;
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

extern "C" const WebpLibrary* const imgfilt_webp_library = &library;

}  // namespace imgfilt
