#include <webp/decode.h>
#include <webp/demux.h>
#include <webp/encode.h>
#include <webp/mux.h>

#include "core/formats/bytes.h"
#include "core/formats/webp/library.h"

namespace imgfilt {
namespace {

template <class Object>
std::shared_ptr<Object> owned(Object* object, void (*destroy)(Object*)) {
  if (object == nullptr) throw RunError("the file is damaged or truncated: libwebp cannot parse it");
  return {object, destroy};
}

WebPData webp_data(std::string_view bytes) { return {unsigned_data(bytes), bytes.size()}; }

class WebpPlayer final : public Player {
 public:
  explicit WebpPlayer(FileBytes bytes) : bytes_(std::move(bytes)), data_(webp_data(bytes_.view)) {
    file_bytes = bytes_.view.size();
    const auto file = owned(WebPDemux(&data_), WebPDemuxDelete);
    const auto feature = [&](WebPFormatFeature which) {
      return static_cast<int>(WebPDemuxGetI(file.get(), which));
    };
    WebPBitstreamFeatures features{};
    WebPGetFeatures(data_.bytes, data_.size, &features);  // if this fails, so does decoding
    is_animated_ = features.has_animation != 0;
    header.shape = {feature(WEBP_FF_CANVAS_WIDTH),
                    feature(WEBP_FF_CANVAS_HEIGHT),
                    {SampleType::u8, is_animated_ || features.has_alpha != 0 ? Color::rgba : Color::rgb}};
    header.plays = feature(WEBP_FF_LOOP_COUNT);
    working_bytes = (is_animated_ ? 12 : 8) * header.shape.pixels();
    WebPIterator frame;
    for (int found = WebPDemuxGetFrame(file.get(), 1, &frame); found != 0;
         found = WebPDemuxNextFrame(&frame)) {
      header.storage.is_lossy |= !as_text(frame.fragment.bytes, frame.fragment.size).starts_with("VP8L");
      durations.push_back({static_cast<std::uint64_t>(frame.duration), 1000});
    }
    WebPDemuxReleaseIterator(&frame);
  }

 private:
  ConstBand decode(std::size_t index) override {
    Shape shape = header.shape;
    std::uint8_t* pixels = nullptr;
    if (is_animated_) {
      if (index == 0) animation_ = owned(WebPAnimDecoderNew(&data_, nullptr), WebPAnimDecoderDelete);
      if (int time = 0; WebPAnimDecoderGetNext(animation_.get(), &pixels, &time) == 0)
        throw RunError("the file is damaged: frame {} cannot be decoded", index + 1);
    } else {
      pixels = (shape.format.has_alpha() ? WebPDecodeRGBA : WebPDecodeRGB)(data_.bytes, data_.size,
                                                                           &shape.width, &shape.height);
      still_ = owned<void>(pixels, WebPFree);
      if (shape != header.shape)
        throw RunError("the file is damaged: its picture has another size than its canvas");
    }
    return {shape, {0, shape.height}, reinterpret_cast<std::byte*>(pixels), shape.row_bytes()};
  }

  FileBytes bytes_;
  WebPData data_;
  bool is_animated_ = false;
  std::shared_ptr<WebPAnimDecoder> animation_;
  std::shared_ptr<void> still_;
};

std::shared_ptr<Player> open_file(FileBytes bytes) { return std::make_shared<WebpPlayer>(std::move(bytes)); }

std::string compress(ConstBand image, std::optional<int> quality) {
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
  return std::string(as_text(writer.mem, writer.size));
}

std::string assemble(const std::vector<WebpFrame>& frames, int plays, const std::vector<Chunk>& chunks) {
  const auto file = owned(WebPMuxNew(), WebPMuxDelete);
  const WebPMuxAnimParams animation{.bgcolor = 0, .loop_count = plays};
  bool done = frames.size() == 1 || WebPMuxSetAnimationParams(file.get(), &animation) == WEBP_MUX_OK;
  for (const WebpFrame& frame : frames) {
    const WebPMuxFrameInfo info{.bitstream = webp_data(frame.bytes),
                                .duration = frame.milliseconds,
                                .id = WEBP_CHUNK_ANMF,
                                .blend_method = WEBP_MUX_NO_BLEND};
    done = done && (frames.size() == 1 ? WebPMuxSetImage(file.get(), &info.bitstream, 0)
                                       : WebPMuxPushFrame(file.get(), &info, 0)) == WEBP_MUX_OK;
  }
  for (const Chunk& chunk : chunks) {
    const WebPData content = webp_data(chunk.data);
    done = done && WebPMuxSetChunk(file.get(), chunk.type.c_str(), &content, 0) == WEBP_MUX_OK;
  }
  WebPData whole{};
  if (!done || WebPMuxAssemble(file.get(), &whole) != WEBP_MUX_OK)
    throw RunError("libwebp cannot put the file together");
  std::string result(as_text(whole.bytes, whole.size));
  WebPDataClear(&whole);
  return result;
}

const WebpLibrary library{open_file, compress, assemble};

}  // namespace

extern "C" const WebpLibrary* const imgfilt_webp_library = &library;

}  // namespace imgfilt
