#include "cli/codecs/bytes.h"

#include "cli/codecs/metadata/metadata.h"
#include "cli/codecs/opencv/library.h"
#include "cli/codecs/opencv/opencv.h"
#include "core/error.h"
#include "core/image/image.h"

namespace imgfilt {
namespace {

/// OpenEXR holds colour times alpha. Where alpha is 0 the colour stays, as it does on reading.
void premultiply(Band band) {
  for (int y = 0; y < band.shape.height; ++y) {
    auto* pixel = band.row<float>(y);
    for (int x = 0; x < band.shape.width; ++x, pixel += 4) {
      for (int channel = 0; channel < 3 && pixel[3] != 0; ++channel) pixel[channel] *= pixel[3];
    }
  }
}

class OpenCvEncoder final : public Encoder {
 public:
  explicit OpenCvEncoder(const EncodeRequest& request)
      : request_(request), extension_(request.usual_extension) {}

  int begin_page(const Header& header, Allowance& allowance) override {
    constexpr int kLeastJpeg2000Side = 32;  // OpenCV always asks for five halvings
    header_ = header;
    const Shape& shape = header.shape;
    if (extension_ == "jp2" && std::min(shape.width, shape.height) < kLeastJpeg2000Side) {
      throw RunError("JPEG 2000 is written from 32 pixels a side; write PNG or TIFF");
    }
    if (extension_ == "hdr" && !header.storage.radiance) {
      request_.warnings.emplace_back("Radiance HDR holds 8 bits of precision and nothing negative");
    }
    // The image, the codec's own form of it, and the file twice.
    allowance.take(4 * shape.bytes() + 4 * shape.pixels() * shape.format.channels(),
                   "this format cannot be written in strips, and");
    image_ = Image(shape);
    return usual_block_rows(shape);
  }

  void write(ConstBand rows, const Block& /*block*/) override {
    copy_rows(rows, image_.band().part(rows.rows));
    if (rows.rows.end == rows.shape.height) write_file();  // while the page's allowance lasts
  }

 private:
  std::optional<int> webp_quality() const {
    const EncodeSettings& settings = request_.settings;
    if (settings.quality) return settings.quality;
    const bool was_lossy = header_.storage.webp_lossy || header_.storage.jpeg_quality > 0;
    const bool may_lose = settings.compression.value_or(Compression::small) == Compression::small;
    return was_lossy && may_lose ? std::optional(kUsualQuality) : std::nullopt;
  }

  void write_file() {
    constexpr std::size_t kBmpResolutionOffset = 38;

    Metadata& metadata = header_.metadata;
    if (extension_ == "webp") {
      state_resolution_in_exif(metadata);
      return request_.file.write(webp_library().encode(image_.band(), webp_quality(), metadata));
    }
    if (extension_ == "exr" && header_.shape.format.has_alpha()) premultiply(image_.band());
    std::string bytes = opencv_library().encode(extension_, image_.band());
    if (extension_ == "bmp" && metadata.resolution && metadata.resolution->unit != Resolution::Unit::none) {
      const auto [x, y] = pixels_a_metre(*metadata.resolution);
      bytes.replace(kBmpResolutionOffset, 8, little_bytes(x, 4) + little_bytes(y, 4));
    }
    request_.file.write(bytes);
  }

  EncodeRequest request_;
  std::string_view extension_;
  Header header_;
  Image image_;
};

}  // namespace

std::unique_ptr<Encoder> encode_with_opencv(const EncodeRequest& request) {
  return std::make_unique<OpenCvEncoder>(request);
}

}  // namespace imgfilt
