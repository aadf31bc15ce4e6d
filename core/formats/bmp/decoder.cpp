#include <bit>

#include "core/formats/bmp/layout.h"
#include "core/formats/bytes.h"
#include "core/formats/color/color_space.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

class BmpDecoder final : public Decoder {
 public:
  explicit BmpDecoder(const DecodeRequest& request)
      : file_(request.file), layout_(file_, header_, request.metadata) {
    request.memory.admit(layout_.width, layout_.height);
    header_.shape = {static_cast<int>(layout_.width),
                     static_cast<int>(layout_.height),
                     {SampleType::u8, layout_.masks.size() == 4 ? Color::rgba : Color::rgb}};
    for (const std::uint32_t mask : layout_.masks) {
      const std::uint32_t white = mask == 0 ? 0 : mask >> std::countr_zero(mask);
      if (white == 0 || white > 65535 || !std::has_single_bit(white + 1))
        throw_damaged("a colour mask is no run of 1 to 16 bits");
      if (white > 255) header_.shape.format.type = SampleType::u16;
    }
    if (!layout_.palette.empty()) choose_palette_use(request.as_stored.indices);
    std::uint64_t end = layout_.pixels_offset + layout_.row_bytes() * layout_.height;
    if (layout_.is_rle()) {
      request.memory.take(file_.size() + shape().pixels(),
                          "a BMP of run lengths cannot be read in strips, and");
      end = request.memory.is_rehearsal() ? file_.size() : decode_rle();
    }
    if (end > file_.size()) throw_truncated();
    note_trailer(file_, std::max(end, layout_.profile_end), header_.losses);
  }

  void read(Band band) override {
    const std::size_t stride = layout_.is_rle() ? layout_.width : layout_.row_bytes();
    const std::size_t first =
        stride * (layout_.is_top_down ? band.rows.begin : shape().height - band.rows.end);
    const std::string stored =
        layout_.is_rle() ? "" : file_.read(layout_.pixels_offset + first, stride * band.rows.size());
    const std::string_view rows = layout_.is_rle() ? std::string_view(indices_).substr(first) : stored;
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      const std::string_view row =
          rows.substr(stride * (layout_.is_top_down ? y - band.rows.begin : band.rows.end - 1 - y), stride);
      if (!layout_.palette.empty()) {
        look_up(unsigned_data(row), band.row<std::uint8_t>(y));
      } else if (layout_.masks.empty()) {
        reorder(unsigned_data(row), band.row<std::uint8_t>(y));
      } else if (shape().format.type == SampleType::u8) {
        unpack_fields(row, band.row<std::uint8_t>(y));
      } else {
        unpack_fields(row, band.row<std::uint16_t>(y));
      }
    }
    if (band.rows.end == shape().height && spare_bits_set_ != 0 && spare_bits_clear_ != 0)
      header_.losses.push_back(
          {"its fourth channel, which may be alpha but is not declared so, is left out", Severity::data});
  }

  bool finds_losses_late() const override { return layout_.bits == 32; }

 private:
  void choose_palette_use(bool wants_indices) {
    // A profile for RGB applies to the palette's colours, even if all are grey.
    bool is_gray = layout_.header_bytes != kBmpOs2Bytes && !profile_describes_pixels(header_);
    bool is_ramp = layout_.bits == 8;
    for (int index = 0; const auto& color : layout_.palette) {
      is_gray &= color[0] == color[1] && color[1] == color[2];
      is_ramp &= color[0] == 257 * index++;
    }
    // BMP stores grey as a palette of every level in order, so such a palette is not treated as one.
    if (wants_indices && !(is_gray && is_ramp)) header_.palette = layout_.palette;
    header_.storage.had_palette = !wants_indices && !(is_gray && is_ramp);
    if (is_gray || !header_.palette.empty()) header_.shape.format.color = Color::gray;
  }

  /// Decodes the run lengths into `indices_`, and returns their end offset. Skipped pixels get index 0.
  std::uint64_t decode_rle() {
    const std::string runs = file_.read_up_to(layout_.pixels_offset, file_.size());
    indices_.resize(shape().pixels());
    const auto bits = static_cast<int>(layout_.bits);
    std::size_t x = 0;
    std::size_t y = 0;
    std::size_t at = 0;
    const auto take = [&](std::size_t count) {
      if (count > runs.size() - at) throw_truncated();
      return unsigned_data(runs) + std::exchange(at, at + count);
    };
    const auto put = [&](std::uint32_t index) {
      // Some writers' runs also cover the padding that a row would have had.
      if (y >= layout_.height || x >= layout_.row_bytes() * 8 / bits) throw_damaged("a run leaves the image");
      if (x < layout_.width) indices_[y * layout_.width + x] = static_cast<char>(index);
      ++x;
    };
    const auto is_complete = [&] { return y + (x >= layout_.width ? 1 : 0) >= layout_.height; };
    enum Escape : std::uint8_t { end_of_row, end_of_image, jump };
    while (at < runs.size() || !is_complete()) {
      const std::uint8_t* const code = take(2);
      if (code[0] > 0) {
        for (int i = 0; i < code[0]; ++i) put(packed_sample(code + 1, i % (8 / bits), bits));
      } else if (code[1] == end_of_row) {
        x = 0;
        ++y;
      } else if (code[1] == end_of_image) {
        break;
      } else if (code[1] == jump) {
        x += *take(1);
        y += *take(1);
      } else {
        const std::uint8_t* const literals = take(2 * divide_up<std::size_t>(code[1] * layout_.bits, 16));
        for (int i = 0; i < code[1]; ++i) put(packed_sample(literals, i, bits));
      }
    }
    return layout_.pixels_offset + at;
  }

  void look_up(const std::uint8_t* row, std::uint8_t* out) const {
    const int bits = layout_.is_rle() ? 8 : static_cast<int>(layout_.bits);
    const int channels = shape().format.channels();
    const bool keeps_indices = !header_.palette.empty();
    for (std::size_t x = 0; x < layout_.width; ++x) {
      const std::uint32_t index = bits == 8 ? row[x] : packed_sample(row, x, bits);
      for (int c = 0; c < channels; ++c)
        *out++ = static_cast<std::uint8_t>(keeps_indices ? index : layout_.palette[index][c]);
    }
  }

  /// Converts a row of BGR or BGRX to RGB, and records which bits of the fourth byte are set and clear.
  void reorder(const std::uint8_t* row, std::uint8_t* out) {
    const std::size_t width = layout_.width;
    if (layout_.bits == 24) return reverse_colors<3, 3>(row, width, out);
    reverse_colors<4, 3>(row, width, out);
    for (std::size_t x = 0; x < width; ++x) {
      spare_bits_set_ |= row[4 * x + 3];
      spare_bits_clear_ |= row[4 * x + 3] ^ 255U;
    }
  }

  template <class Sample>
  void unpack_fields(std::string_view row, Sample* out) const {
    const std::size_t size = layout_.bits / 8;
    for (std::size_t x = 0; x < layout_.width; ++x) {
      const std::uint32_t pixel = load_little(row, x * size, size);
      for (const std::uint32_t mask : layout_.masks) {
        const int shift = std::countr_zero(mask);
        *out++ = static_cast<Sample>(
            rescale((pixel & mask) >> shift, mask >> shift, std::numeric_limits<Sample>::max()));
      }
    }
  }

  const InputFile& file_;
  BmpLayout layout_;
  std::string indices_;  // the whole image, if it is run-length encoded
  unsigned spare_bits_set_ = 0;
  unsigned spare_bits_clear_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> decode_bmp(const DecodeRequest& request) {
  return std::make_unique<BmpDecoder>(request);
}

}  // namespace imgfilt
