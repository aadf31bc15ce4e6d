#include <cctype>

#include "core/formats/bytes.h"
#include "core/formats/canvas.h"
#include "core/formats/codecs.h"
#include "core/formats/png/raster.h"
#include "core/formats/whole_image.h"

namespace imgfilt {
namespace {

/// Holds everything in a PNG except its pixels. It lists frames only if the file is read as an animation.
class PngFile {
 public:
  struct Frame {
    Patch patch;
    Duration duration;
    std::optional<ChunkHeader> data;
  };

  explicit PngFile(const DecodeRequest& request) : file_(request.file), is_animation_(request.page > 0) {
    const ChunkHeader first = ChunkHeader::at(file_, kPngSignature.size());
    if (first.type == "CgBI") throw RunError("Apple's own kind of PNG (CgBI) is not supported");
    if (first.type != "IHDR" || first.length != 13) throw_damaged("it does not start with an IHDR chunk");
    read_layout(first.read(file_), request.memory);
    layout_.keeps_indices = request.as_stored.indices && layout_.is_indexed() && !is_animation_;
    header_.storage.had_palette = layout_.is_indexed() && !layout_.keeps_indices;
    read_chunks(first.end(), request.metadata);
    PixelFormat& format = header_.shape.format = layout_.format();
    if (is_animation_) {
      format.color = color_with_channels(format.color_channels() + 1);
    } else if (layout_.depth < 8 && !layout_.is_indexed() && !format.has_alpha()) {
      header_.stored = {StoredType::Kind::whole, layout_.depth};
    }
  }

  Header take_header() { return std::exchange(header_, {header_.shape}); }
  bool is_interlaced() const { return layout_.interlaced; }
  const std::vector<Frame>& frames() const { return frames_; }

  PngRaster still_pixels() const {
    return {file_, pixels_.value(), layout_, header_.shape.width, header_.shape.height};
  }
  PngRaster pixels_of(const Frame& frame) const {
    if (!frame.data) throw_damaged("a frame has no pixels");
    return {file_, *frame.data, layout_, frame.patch.area.columns.size(), frame.patch.area.rows.size()};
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

  void read_chunks(std::uint64_t offset, MetadataMeter& meter) {
    std::vector<Chunk> metadata;
    ChunkHeader chunk = ChunkHeader::at(file_, offset);
    bool has_further_frames = false;
    for (; chunk.type != "IEND"; chunk = ChunkHeader::at(file_, chunk.end())) {
      if (chunk.type == "IDAT" || chunk.type == "fdAT") {
        has_further_frames |= chunk.type == "fdAT";
        if (chunk.type == "IDAT" && !pixels_) pixels_ = chunk;
        if (!frames_.empty() && !frames_.back().data) frames_.back().data = chunk;
      } else if (chunk.type == "PLTE") {
        layout_.palette = chunk.read_small(file_);
      } else if (chunk.type == "tRNS") {
        layout_.transparency = chunk.read_small(file_);
      } else if (chunk.type == "fcTL") {
        if (is_animation_) add_frame(chunk.read_small(file_));
      } else if (chunk.type == "acTL") {
        if (is_animation_) header_.plays = load_big(chunk.read_small(file_), 4, 4);
      } else if (std::isupper(chunk.type[0]) != 0) {
        throw RunError("its " + chunk.type + " chunk is not part of the PNG standard, and cannot be skipped");
      } else if (meter.admit(chunk.length)) {
        read_ancillary(chunk, metadata);
      }
    }
    note_trailer(file_, chunk.end(), header_.losses);
    if (has_further_frames && !is_animation_)
      header_.losses.push_back({"the frames that its animation does not count are left out", Severity::data});
    if (!pixels_) throw_damaged("it has no pixels");
    if (is_animation_ && frames_.empty()) throw_damaged("it has fewer frames than it says");
    if (layout_.is_indexed()) {
      if (layout_.palette.size() % 3 != 0) throw_damaged("its palette has a broken entry");
    } else if (layout_.color_type >= 4) {
      layout_.transparency.clear();
    } else if (!layout_.transparency.empty() &&
               std::ssize(layout_.transparency) != 2 * layout_.stored_channels()) {
      throw_damaged("its tRNS chunk has the wrong length");
    }
    std::erase_if(metadata, [&](Chunk& one) { return !restate_for_pixels(one); });
    adopt_chunks(metadata, header_, meter);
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

  void read_ancillary(const ChunkHeader& chunk, std::vector<Chunk>& metadata) {
    try {
      metadata.push_back({chunk.type, chunk.read(file_)});
    } catch (const RunError&) {
      header_.losses.push_back(
          {"its " + chunk.type + " chunk is damaged, and is left out", Severity::calibration});
    }
  }

  /// Some chunks refer to the stored samples, which change when a palette or a small depth is expanded. This
  /// converts such a chunk, or returns false if the chunk must be dropped.
  bool restate_for_pixels(Chunk& chunk) {
    if (chunk.type == "hIST") return layout_.keeps_indices;
    if (chunk.type == "sBIT")
      return !is_animation_ && (layout_.transparency.empty() || layout_.keeps_indices);
    if (chunk.type == "bKGD" && layout_.is_indexed() && !layout_.keeps_indices) {
      const std::size_t at = chunk.data.size() == 1 ? 3 * load_big(chunk.data, 0, 1) : SIZE_MAX;
      if (at >= layout_.palette.size()) return false;
      chunk.data = {0, layout_.palette[at], 0, layout_.palette[at + 1], 0, layout_.palette[at + 2]};
    } else if (chunk.type == "bKGD" && !layout_.is_indexed() && layout_.depth < 8 && chunk.data.size() == 2) {
      chunk.data = big_bytes(load_big(chunk.data, 0, 2) * layout_.scale(), 2);
    }
    return true;
  }

  void add_frame(std::string_view control) {
    const auto field = [&](std::size_t offset) {
      return static_cast<int>(std::min<std::uint32_t>(load_big(control, offset, 4), limits::kImageSide + 1));
    };
    const Region area{Span{0, field(4)}.moved(field(12)), Span{0, field(8)}.moved(field(16))};
    if (field(4) == 0 || field(8) == 0 || area.columns.end > header_.shape.width ||
        area.rows.end > header_.shape.height)
      throw_damaged("a frame lies outside the image");
    const std::uint32_t ticks_per_second = load_big(control, 22, 2);
    check_frame_count(frames_.size() + 1);
    frames_.push_back(
        {{area, static_cast<Patch::Disposal>(load_big(control, 24, 1)), load_big(control, 25, 1) == 1},
         {load_big(control, 20, 2), ticks_per_second > 0 ? ticks_per_second : 100}});
  }

  const InputFile& file_;
  bool is_animation_;
  Header header_;
  PngLayout layout_;
  std::optional<ChunkHeader> pixels_;
  std::vector<Frame> frames_;
};

class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(const DecodeRequest& request) : file_(request), raster_(file_.still_pixels()) {
    header_ = file_.take_header();
    request.memory.take((2 * kUnfilteredRows + 1) * shape().row_bytes(), "undoing its row filters");
    if (file_.is_interlaced())
      request.memory.take(shape().bytes(), "an interlaced PNG cannot be read in strips, and");
  }

  void read(Band band) override { raster_.read(band); }
  int skip_to(Region wanted) override { return raster_.skip_to(wanted); }

 private:
  PngFile file_;
  PngRaster raster_;
};

class PngPlayer final : public Canvas {
 public:
  explicit PngPlayer(const DecodeRequest& request) : file_(request) {
    header = file_.take_header();
    working_bytes = 4 * header.shape.bytes();
    for (const PngFile::Frame& frame : file_.frames()) {
      patches_.push_back(frame.patch);
      durations.push_back(frame.duration);
    }
  }

 private:
  Image pixels_of(std::size_t index) override {
    PngRaster raster = file_.pixels_of(file_.frames()[index]);
    Image pixels(raster.shape());
    raster.read(pixels.band());
    return pixels;
  }

  PngFile file_;
};

}  // namespace

PageList list_png_frames(const InputFile& file, Losses& losses) {
  constexpr std::uint64_t kLeastFrameBytes = 38;
  std::uint32_t count = 0;
  std::uint64_t chunks = 0;
  bool is_default_a_frame = false;
  for (ChunkHeader chunk = ChunkHeader::at(file, kPngSignature.size());
       chunk.type != "IDAT" && chunk.type != "IEND"; chunk = ChunkHeader::at(file, chunk.end())) {
    check_piece_count(++chunks);
    if (chunk.type == "acTL") count = load_big(chunk.read_small(file), 0, 4);
    is_default_a_frame |= chunk.type == "fcTL";
  }
  check_frame_count(count);
  if (count > file.size() / kLeastFrameBytes) throw_damaged("it has fewer frames than it says");
  if (count == 0 || (count == 1 && is_default_a_frame)) return {0, 1};
  if (!is_default_a_frame)
    losses.push_back({"its default image, which is no frame of the animation, is left out", Severity::data});
  return {1, count};
}

std::unique_ptr<Decoder> decode_png(const DecodeRequest& request) {
  if (request.page == 0) return std::make_unique<PngDecoder>(request);
  return decode_frame(request, request.page - 1, [&] { return std::make_shared<PngPlayer>(request); });
}

}  // namespace imgfilt
