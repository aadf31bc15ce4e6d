#include "core/formats/gif/blocks.h"

#include "core/formats/bytes.h"
#include "core/formats/metadata/clues.h"

namespace imgfilt {
namespace {

class BlockReader {
 public:
  BlockReader(const InputFile& file, Header& header, MetadataMeter* meter)
      : file_(file), header_(header), meter_(meter) {}

  std::vector<GifImage> read() {
    const std::string screen(take(13));
    header_.shape = {static_cast<int>(load_little(screen, 6, 2)),
                     static_cast<int>(load_little(screen, 8, 2))};
    header_.plays = 1;
    if (const double aspect = load_little(screen, 12, 1); aspect != 0 && aspect != 49)
      header_.metadata.resolution = Resolution{64, aspect + 15};
    GifImage usual;
    take_colors(screen[10], usual);
    std::vector<GifImage> images;
    for (GifImage next = usual;;) {
      const char kind = take(1)[0];
      if (kind == ';') break;
      if (kind == '!') {
        read_extension(next);
      } else if (kind == ',') {
        check_frame_count(images.size() + 1);
        read_image(images.emplace_back(std::exchange(next, usual)));
      } else if (kind != 0) {  // some writers leave zeros between blocks
        throw_damaged("a block is of no known kind");
      }
    }
    if (images.empty()) throw_damaged("it has no pixels");
    note_trailer(file_, offset_, header_.losses);
    // Browsers let the first image enlarge the screen.
    header_.shape.width = std::max(header_.shape.width, images[0].patch.area.columns.end);
    header_.shape.height = std::max(header_.shape.height, images[0].patch.area.rows.end);
    return images;
  }

 private:
  /// Consumes `count` bytes. The view is valid until the next call.
  std::string_view take(std::size_t count) {
    if (offset_ + count > start_ + buffer_.size()) buffer_ = file_.read_up_to(start_ = offset_, 64 << 10);
    if (offset_ + count > start_ + buffer_.size()) throw_truncated();
    return std::string_view(buffer_).substr(std::exchange(offset_, offset_ + count) - start_, count);
  }

  std::string_view take_sub_block() { return take(static_cast<std::uint8_t>(take(1)[0])); }

  void take_colors(char flags, GifImage& image) {
    if ((flags & 0x80) == 0) return;
    image.colors_offset = offset_;
    image.colors_bytes = take(std::size_t{6} << (flags & 7)).size();
  }

  void read_image(GifImage& image) {
    image.begin = offset_ - 1;
    const std::string fields(take(9));
    const auto field = [&](std::size_t index) { return static_cast<int>(load_little(fields, 2 * index, 2)); };
    image.patch.area = {Span{0, field(2)}.moved(field(0)), Span{0, field(3)}.moved(field(1))};
    image.is_interlaced = (fields[8] & 0x40) != 0;
    take_colors(fields[8], image);
    if (field(2) == 0 || field(3) == 0 || image.colors_bytes == 0)
      throw_damaged("an image has no pixels or no colours");
    for (take(1); !take_sub_block().empty();) {
    }
    image.end = offset_;
  }

  void read_extension(GifImage& next) {
    constexpr std::uint8_t kControl = 0xf9, kComment = 0xfe, kApplication = 0xff;
    const std::uint64_t begin = offset_ - 1;
    const auto label = static_cast<std::uint8_t>(take(1)[0]);
    std::string data;
    const auto admit = [&](std::size_t bytes, int pieces) {
      return label == kControl || (meter_ != nullptr && meter_->admit(bytes, pieces));
    };
    bool is_read = admit(0, 1);
    for (std::string_view piece; !(piece = take_sub_block()).empty();) {
      if (label == kControl && !data.empty()) throw_damaged("a frame's timing is too long");
      is_read = admit(piece.size() + 1, 0) && is_read;
      if (is_read) data += piece;
    }
    if (label == kControl) return adopt_control(data, next);
    if (data.empty() || !is_read) return;
    Metadata& metadata = header_.metadata;
    const std::string name = label == kApplication ? data.substr(0, kGifLoop.size()) : "";
    if ((name == kGifLoop || name == "ANIMEXTS1.0") && data.size() == 14 && data[11] == 1) {
      const std::uint32_t repeats = load_little(data, 12, 2);
      header_.plays = repeats == 0 ? 0 : repeats + 1;
    } else if (name == kGifProfile) {
      metadata.icc = data.substr(name.size());
    } else if (const std::string whole = file_.read(begin, offset_ - begin);
               name == kGifXmp && whole.ends_with(gif_xmp_trailer())) {
      metadata.xmp = whole.substr(14, whole.size() - 14 - gif_xmp_trailer().size());
    } else if (label == kComment || label == kApplication) {
      metadata.records.push_back(
          {Container::gif, name, whole, label == kComment ? "comments" : readable(name) + " extension",
           name == "ImageMagick" ? Severity::harmless : Severity::metadata, Depends::nothing,
           label == kComment && is_text(data) ? Content::prose : Content::unknown, data});
    } else if (!std::exchange(has_text_, true)) {
      header_.losses.push_back({"the text that it draws over the picture is left out", Severity::data});
    }
  }

  static void adopt_control(std::string_view fields, GifImage& image) {
    const std::uint32_t flags = load_little(fields, 0, 1);
    const std::uint32_t disposal = flags >> 2 & 7;
    image.patch.disposal = disposal == 2   ? Patch::Disposal::clear
                           : disposal == 3 ? Patch::Disposal::restore
                                           : Patch::Disposal::keep;
    image.duration.ticks = load_little(fields, 1, 2);
    if ((flags & 1) != 0) image.transparent_index = load_little(fields, 3, 1);
  }

  const InputFile& file_;
  Header& header_;
  MetadataMeter* meter_;
  std::string buffer_;
  std::uint64_t start_ = 0;  // the file offset of `buffer_`
  std::uint64_t offset_ = 0;
  bool has_text_ = false;
};

}  // namespace

std::string gif_xmp_trailer() {
  std::string bytes(1, 1);
  for (int length = 255; length >= 0; --length) bytes += static_cast<char>(length);
  return bytes + '\0';
}

std::vector<GifImage> read_gif_blocks(const InputFile& file, Header& header, MetadataMeter* meter) {
  return BlockReader(file, header, meter).read();
}

}  // namespace imgfilt
