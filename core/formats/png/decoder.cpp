#include <cctype>
#include <cmath>
#include <cstring>
#include <numeric>

#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/png/raster.h"

namespace imgfilt {
namespace {

struct Frame {
  enum Disposal : std::uint8_t { keep, clear, restore };

  int width, height, left, top;
  Disposal disposal;
  bool blends;
  std::optional<ChunkPlace> data;
};

/// Draws a frame on the canvas, which has alpha even if the frame has none.
template <class Sample>
void draw(ConstBand pixels, const Frame& frame, Band canvas) {
  constexpr double kOpaque = kWhite<Sample>;
  const PixelFormat format = pixels.shape.format;
  const int colors = format.color_channels();
  for (int y = 0; y < frame.height; ++y) {
    const Sample* source = pixels.row<Sample>(y);
    Sample* target = canvas.row<Sample>(frame.top + y) + frame.left * (colors + 1);
    for (int x = 0; x < frame.width; ++x, source += format.channels(), target += colors + 1) {
      const double over = format.has_alpha() ? source[colors] : kOpaque;
      const double under = frame.blends ? target[colors] * (1 - over / kOpaque) : 0;
      for (int c = 0; c < colors; ++c) {
        const double mixed = under == 0 ? source[c] : (source[c] * over + target[c] * under) / (over + under);
        target[c] = static_cast<Sample>(std::lround(mixed));
      }
      target[colors] = static_cast<Sample>(std::lround(over + under));
    }
  }
}

class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(const DecodeRequest& request) : file_(request.file), frame_number_(request.page) {
    const ChunkPlace first = ChunkPlace::at(file_, kPngSignature.size());
    if (first.type == "CgBI") throw RunError("Apple's own kind of PNG (CgBI) is not supported");
    if (first.type != "IHDR" || first.length != 13) throw_damaged("it does not start with an IHDR chunk");
    read_layout(first.read(file_), request.memory);
    layout_.keeps_indices = request.as_stored.indices && layout_.is_indexed() && frame_number_ == 0;
    header_.storage.had_palette = layout_.is_indexed() && !layout_.keeps_indices;
    read_chunks(first.end());
    PixelFormat& format = header_.shape.format = layout_.format();
    if (layout_.depth < 8 && !layout_.is_indexed() && !format.has_alpha() && frame_number_ == 0)
      header_.stored = {StoredType::Kind::whole, layout_.depth};
    if (frame_number_ > 0) {
      format.color = color_with_channels(format.color_channels() + 1);
      request.memory.take(4 * shape().bytes(), "a frame of an animation cannot be read in strips, and");
      return;
    }
    if (layout_.interlaced)
      request.memory.take(shape().bytes(), "an interlaced PNG cannot be read in strips, and");
    raster_ = std::make_unique<PngRaster>(file_, *pixels_, layout_, shape().width, shape().height);
  }

  void read(Band band) override {
    if (raster_) return raster_->read(band);
    if (band.rows.begin == 0) play();
    copy_rows(canvas_.band(), band);
  }

 private:
  void read_layout(std::string_view fields, const MemoryLease& memory) {
    memory.admit(load_big(fields, 0, 4), load_big(fields, 4, 4));
    header_.shape = {static_cast<int>(load_big(fields, 0, 4)), static_cast<int>(load_big(fields, 4, 4))};
    const std::uint32_t depth = load_big(fields, 8, 1);
    const std::uint32_t type = load_big(fields, 9, 1);
    constexpr std::uint32_t kDepths[] = {1 | 2 | 4 | 8 | 16, 0, 8 | 16, 1 | 2 | 4 | 8, 8 | 16, 0, 8 | 16};
    if (type >= std::size(kDepths) || !std::has_single_bit(depth) || (kDepths[type] & depth) == 0)
      throw_damaged(fmt::format("PNG has no colour type {} of depth {}", type, depth));
    if (load_big(fields, 10, 3) > 1) throw_damaged("its compression, filter or interlace method is unknown");
    layout_ = {static_cast<int>(depth), static_cast<int>(type), fields[12] == 1};
  }

  void read_chunks(std::uint64_t offset) {
    std::vector<Chunk> metadata;
    ChunkPlace chunk = ChunkPlace::at(file_, offset);
    bool has_further_frames = false;
    for (; chunk.type != "IEND"; chunk = ChunkPlace::at(file_, chunk.end())) {
      if (chunk.type == "IDAT" || chunk.type == "fdAT") {
        has_further_frames |= chunk.type == "fdAT";
        if (chunk.type == "IDAT" && !pixels_) pixels_ = chunk;
        if (!frames_.empty() && !frames_.back().data) frames_.back().data = chunk;
      } else if (chunk.type == "PLTE") {
        layout_.palette = chunk.read(file_);
      } else if (chunk.type == "tRNS") {
        layout_.transparency = chunk.read(file_);
      } else if (chunk.type == "fcTL") {
        if (frame_number_ > 0) add_frame(chunk.read(file_));
      } else if (std::isupper(chunk.type[0]) != 0) {
        throw RunError("its " + chunk.type + " chunk is not part of the PNG standard, and cannot be skipped");
      } else if (chunk.type != "acTL") {
        read_ancillary(chunk, metadata);
      }
    }
    note_trailer(file_, chunk.end(), header_.losses);
    if (has_further_frames && frame_number_ == 0)
      header_.losses.push_back({"the frames that its animation does not count are left out", Severity::data});
    if (!pixels_) throw_damaged("it has no pixels");
    if (frames_.size() < frame_number_) throw_damaged("it has fewer frames than it says");
    if (layout_.is_indexed()) {
      if (layout_.palette.size() % 3 != 0) throw_damaged("its palette has a broken entry");
    } else if (layout_.color_type >= 4) {
      layout_.transparency.clear();
    } else if (!layout_.transparency.empty() &&
               std::ssize(layout_.transparency) != 2 * layout_.stored_channels()) {
      throw_damaged("its tRNS chunk has the wrong length");
    }
    std::erase_if(metadata, [&](Chunk& one) { return !restate_for_pixels(one); });
    adopt_chunks(metadata, header_);
    for (std::size_t index = 0;
         layout_.keeps_indices && index < std::min<std::size_t>(layout_.palette.size() / 3, 256); ++index) {
      const auto level = [](char byte) {
        return static_cast<std::uint16_t>(257 * static_cast<std::uint8_t>(byte));
      };
      const char* color = &layout_.palette[3 * index];
      header_.palette.push_back(
          {level(color[0]), level(color[1]), level(color[2]),
           level(index < layout_.transparency.size() ? layout_.transparency[index] : '\xff')});
    }
  }

  void read_ancillary(const ChunkPlace& chunk, std::vector<Chunk>& metadata) {
    try {
      metadata.push_back({chunk.type, chunk.read(file_)});
    } catch (const RunError&) {
      header_.losses.push_back(
          {"its " + chunk.type + " chunk is damaged or too large, and is left out", Severity::calibration});
    }
  }

  /// Some chunks are in terms of the stored samples, which palettes and small depths do not keep. False for
  /// one that is dropped.
  bool restate_for_pixels(Chunk& chunk) {
    if (chunk.type == "hIST") return layout_.keeps_indices;
    if (chunk.type == "sBIT")
      return frame_number_ == 0 && (layout_.transparency.empty() || layout_.keeps_indices);
    if (chunk.type == "bKGD" && layout_.is_indexed() && !layout_.keeps_indices) {
      const std::size_t at = chunk.data.size() == 1 ? 3 * load_big(chunk.data, 0, 1) : SIZE_MAX;
      if (at >= layout_.palette.size()) return false;
      chunk.data = {0, layout_.palette[at], 0, layout_.palette[at + 1], 0, layout_.palette[at + 2]};
    } else if (chunk.type == "bKGD" && !layout_.is_indexed() && layout_.depth < 8 && chunk.data.size() == 2) {
      chunk.data = big_bytes(load_big(chunk.data, 0, 2) * 255 / ((1U << layout_.depth) - 1), 2);
    }
    return true;
  }

  void add_frame(std::string_view control) {
    const auto field = [&](std::size_t offset) {
      return static_cast<int>(std::min<std::uint32_t>(load_big(control, offset, 4), limits::kImageSide + 1));
    };
    const Frame frame{field(4),
                      field(8),
                      field(12),
                      field(16),
                      static_cast<Frame::Disposal>(load_big(control, 24, 1)),
                      load_big(control, 25, 1) == 1};
    if (frame.width == 0 || frame.height == 0 || frame.left + frame.width > shape().width ||
        frame.top + frame.height > shape().height) {
      throw_damaged("a frame lies outside the image");
    }
    frames_.push_back(frame);
  }

  /// A frame is what the ones up to it leave on the canvas.
  void play() {
    canvas_ = Image(shape());
    const Band canvas = canvas_.band();
    const auto clear = [&](int left, int width, Span rows) {
      const std::size_t pixel_bytes = shape().format.pixel_bytes();
      for (int y = rows.begin; y < rows.end; ++y)
        std::memset(canvas.row(y) + left * pixel_bytes, 0, width * pixel_bytes);
    };
    clear(0, shape().width, canvas.rows);
    for (std::size_t index = 0; index < frame_number_; ++index) {
      const Frame& frame = frames_[index];
      if (index + 1 < frame_number_ && frame.disposal != Frame::keep) {
        if (frame.disposal == Frame::clear)
          clear(frame.left, frame.width, {frame.top, frame.top + frame.height});
        continue;
      }
      if (!frame.data) throw_damaged("a frame has no pixels");
      PngRaster raster(file_, *frame.data, layout_, frame.width, frame.height);
      Image pixels(raster.shape());
      raster.read(pixels.band());
      (layout_.depth == 16 ? draw<std::uint16_t> : draw<std::uint8_t>)(pixels.band(), frame, canvas);
    }
  }

  const InputFile& file_;
  std::size_t frame_number_;
  PngLayout layout_;
  std::optional<ChunkPlace> pixels_;
  std::unique_ptr<PngRaster> raster_;
  std::vector<Frame> frames_;
  Image canvas_;
};

}  // namespace

std::vector<PageKey> list_png_frames(const InputFile& file, Losses& losses) {
  constexpr std::uint64_t kLeastFrameBytes = 38;
  std::uint32_t count = 0;
  bool is_default_a_frame = false;
  for (ChunkPlace chunk = ChunkPlace::at(file, kPngSignature.size());
       chunk.type != "IDAT" && chunk.type != "IEND"; chunk = ChunkPlace::at(file, chunk.end())) {
    if (chunk.type == "acTL") count = load_big(chunk.read(file), 0, 4);
    is_default_a_frame |= chunk.type == "fcTL";
  }
  if (count > file.size() / kLeastFrameBytes) throw_damaged("it has fewer frames than it says");
  if (count == 0 || (count == 1 && is_default_a_frame)) return {0};
  if (!is_default_a_frame)
    losses.push_back({"its default image, which is no frame of the animation, is left out", Severity::data});
  std::vector<PageKey> frames(count);
  std::iota(frames.begin(), frames.end(), 1);
  return frames;
}

std::unique_ptr<Decoder> decode_png(const DecodeRequest& request) {
  return std::make_unique<PngDecoder>(request);
}

}  // namespace imgfilt
