// Each block is compressed on its own with the standard Huffman tables. A scan starts from the same state as
// a restart interval does, so the blocks' scans joined by restart markers are one image.
#include <cmath>

#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/jpeg/scan_encoder.h"
#include "core/formats/jpeg/segments.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

std::size_t segment_end(std::string_view jpeg, std::size_t start) {
  return start + 2 + load_big(jpeg, start + 2, 2);
}

/// The coded data of a JPEG of one scan.
std::string_view scan_of(std::string_view jpeg) {
  std::size_t at = 2;
  while (static_cast<unsigned char>(jpeg[at + 1]) != kStartOfScan) at = segment_end(jpeg, at);
  return jpeg.substr(0, jpeg.size() - 2).substr(segment_end(jpeg, at));
}

class JpegEncoder final : public Encoder {
 public:
  explicit JpegEncoder(const EncodeRequest& request)
      : request_(request), progressive_(request.settings.compression == Compression::small) {
    if (request.settings.is_lossless) throw RunError("JPEG cannot be lossless; write PNG, WebP or JPEG XL");
  }

  int begin_page(const Header& header, MemoryLease& memory) override {
    shape_ = header.shape;
    quality_ = request_.settings.quality.value_or(std::max(kUsualQuality, header.storage.jpeg_quality));
    place_metadata(header.metadata);
    choose_sampling(header.storage);
    if (progressive_) {
      memory.take(shape_.bytes() * sizeof(JCOEF), "a progressive JPEG cannot be written in strips, and");
      return block_rows_ = shape_.height;
    }
    JpegState<jpeg_compress_struct> state;
    configure(state, shape_.height);
    scan_ = ScanEncoder::supports(state) ? std::optional<ScanEncoder>(state) : std::nullopt;
    std::array<int, 2> unit{1, 1};
    for (const auto& factors : sampling_)
      unit = {std::max(unit[0], factors[0]), std::max(unit[1], factors[1])};
    // A block always has far fewer MCUs than the 65,535 that a restart interval allows.
    const int mcu_rows =
        std::max(1, default_block_rows({round_up(shape_.width, DCTSIZE), INT16_MAX, shape_.format}) /
                        (unit[1] * DCTSIZE));
    interval_ = mcu_rows * divide_up(shape_.width, unit[0] * DCTSIZE);
    return block_rows_ = mcu_rows * unit[1] * DCTSIZE;
  }

  Block encode(ConstBand rows) const override {
    if (progressive_) return {with_metadata(compress(rows))};
    std::string bytes = rows.rows.begin == 0 ? with_metadata(headers()) : "";
    bytes.reserve(bytes.size() + rows.bytes() / kUsualRatio);
    if (scan_) {
      scan_->encode(rows, bytes);
    } else {
      bytes += scan_of(compress(rows));
    }
    const int index = rows.rows.begin / block_rows_;
    bytes += marker_bytes(rows.rows.end == shape_.height ? JPEG_EOI : JPEG_RST0 + index % 8);
    return {std::move(bytes)};
  }

  void write(ConstBand /*rows*/, const Block& block) override { request_.file.write(block.bytes); }

 private:
  static constexpr std::size_t kHeaderBytes = 1024;
  static constexpr std::size_t kUsualRatio = 8;

  /// JFIF holds only whole numbers, which are finer per inch than per cm. EXIF holds any other resolution.
  void place_metadata(Metadata metadata) {
    resolution_ = metadata.resolution;
    if (resolution_ && resolution_->unit == Resolution::Unit::centimetre)
      resolution_ = {resolution_->x * 2.54, resolution_->y * 2.54, Resolution::Unit::inch};
    if (resolution_ && !suits_whole_numbers({resolution_->x, resolution_->y}, UINT16_MAX)) {
      resolution_.reset();
      state_resolution_in_exif(metadata, request_.losses);
    }
    metadata_ = metadata_segments(metadata, request_.losses);
  }

  void choose_sampling(const Storage& storage) {
    const auto channels = static_cast<std::size_t>(shape_.format.channels());
    int blocks_per_mcu = 0;
    for (const auto& factors : storage.jpeg_sampling) blocks_per_mcu += factors[0] * factors[1];
    sampling_.assign(channels, {1, 1});
    if (channels > 1 && storage.jpeg_sampling.size() == channels && blocks_per_mcu <= C_MAX_BLOCKS_IN_MCU) {
      sampling_ = storage.jpeg_sampling;
    } else if (channels == 3 && quality_ < kUsualQuality) {
      sampling_[0] = {2, 2};
    }
  }

  void configure(jpeg_compress_struct& state, int height) const {
    const int channels = shape_.format.channels();
    state.image_width = static_cast<JDIMENSION>(shape_.width);
    state.image_height = static_cast<JDIMENSION>(height);
    state.input_components = channels;
    state.in_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 3 ? JCS_RGB : JCS_CMYK;
    jpeg_set_defaults(&state);
    if (channels == 4) jpeg_set_colorspace(&state, JCS_YCCK);
    jpeg_set_quality(&state, quality_, TRUE);
    for (std::size_t i = 0; i < sampling_.size(); ++i) {
      state.comp_info[i].h_samp_factor = sampling_[i][0];
      state.comp_info[i].v_samp_factor = sampling_[i][1];
    }
    if (progressive_) jpeg_simple_progression(&state);
    if (!resolution_) return;
    state.write_JFIF_header = channels != 4 || resolution_->unit != Resolution::Unit::none;
    state.density_unit = resolution_->unit == Resolution::Unit::none ? 0 : 1;
    state.X_density = static_cast<UINT16>(std::lround(resolution_->x));
    state.Y_density = static_cast<UINT16>(std::lround(resolution_->y));
  }

  /// Has libjpeg make a whole JPEG of the rows.
  std::string compress(ConstBand rows) const {
    JpegState<jpeg_compress_struct> state;
    StringDestination destination(kHeaderBytes + rows.bytes() / kUsualRatio);
    state.dest = &destination;
    configure(state, rows.rows.size());
    jpeg_start_compress(&state, TRUE);
    const bool is_cmyk = shape_.format.color == Color::cmyk;
    std::vector<JSAMPLE> inverted(is_cmyk ? shape_.row_bytes() : 0);
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      if (is_cmyk) invert_bytes(rows.row<JSAMPLE>(y), inverted.data(), inverted.size());
      JSAMPROW row = is_cmyk ? inverted.data() : const_cast<JSAMPLE*>(rows.row<JSAMPLE>(y));
      jpeg_write_scanlines(&state, &row, 1);
    }
    jpeg_finish_compress(&state);
    return std::move(destination.bytes);
  }

  /// All that comes before the coded data of a sequential JPEG, but for the metadata.
  std::string headers() const {
    JpegState<jpeg_compress_struct> state;
    StringDestination destination(kHeaderBytes);
    state.dest = &destination;
    configure(state, shape_.height);
    state.restart_interval = block_rows_ < shape_.height ? interval_ : 0;
    jpeg_start_compress(&state, TRUE);
    // libjpeg writes the headers of the frame and the scan at the first call that could bring rows.
    jpeg_write_scanlines(&state, nullptr, 0);
    destination.term_destination(&state);
    return std::move(destination.bytes);
  }

  std::string with_metadata(std::string jpeg) const {
    jpeg.insert(jpeg.substr(2, 2) == marker_bytes(JPEG_APP0) ? segment_end(jpeg, 2) : 2, metadata_);
    return jpeg;
  }

  EncodeRequest request_;
  bool progressive_;
  Shape shape_;
  int quality_ = 0;
  std::vector<std::array<int, 2>> sampling_;
  std::optional<Resolution> resolution_;
  std::string metadata_;
  int block_rows_ = 0;
  int interval_ = 0;
  std::optional<ScanEncoder> scan_;
};

}  // namespace

std::unique_ptr<Encoder> encode_jpeg(const EncodeRequest& request) {
  return std::make_unique<JpegEncoder>(request);
}

}  // namespace imgfilt
