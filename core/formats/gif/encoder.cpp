#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/gif/blocks.h"
#include "core/formats/gif/library.h"
#include "core/formats/gif/quantizer.h"
#include "core/formats/samples.h"
#include "core/formats/whole_image.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

using namespace std::string_literals;
using Pixels = std::vector<std::uint32_t>;

std::string application_extension(std::string_view name, std::string_view data) {
  std::string bytes = "!\xff\x0b"s.append(name);
  for (std::size_t done = 0; done < data.size(); done += 255) {
    const std::string_view piece = data.substr(done, 255);
    (bytes += static_cast<char>(piece.size())) += piece;
  }
  return bytes + '\0';
}

std::string start_gif(const Header& header, Losses& losses) {
  const Metadata& metadata = header.metadata;
  const double aspect = metadata.resolution ? metadata.resolution->y / metadata.resolution->x : 1;
  std::string bytes = "GIF89a" + little_bytes(header.shape.width, 2) + little_bytes(header.shape.height, 2) +
                      "\x70\0"s +
                      little_bytes(aspect == 1 ? 0 : std::clamp(std::lround(64 * aspect) - 15, 1L, 255L), 1);
  if (!header.is_alone() && header.plays != 1)
    bytes += application_extension(
        kGifLoop, '\1' + little_bytes(std::clamp<std::uint32_t>(header.plays, 1, 65536) - 1, 2));
  if (!metadata.icc.empty()) bytes += application_extension(kGifProfile, metadata.icc);
  if (!metadata.xmp.empty())
    bytes +=
        "!\xff\x0b"s.append(kGifXmp) + metadata.xmp.c_str() + gif_xmp_trailer();  // NOLINT: stop at a NUL
  if (!metadata.exif.empty()) losses.push_back({"GIF is written without its metadata (EXIF)"});
  for (const Record& record : metadata.records) bytes += record.data;
  return bytes;
}

std::string image_block(Region area, Quantized image, double hundredths, bool is_cleared_after) {
  const int flags = (is_cleared_after ? 2 : 1) << 2 | (image.transparent_index >= 0 ? 1 : 0);
  return "!\xf9\4" + little_bytes(flags, 1) +
         little_bytes(static_cast<std::uint64_t>(std::min(hundredths, 65535.0)), 2) +
         little_bytes(std::max(image.transparent_index, 0), 1) + '\0' +
         module_library<GifLibrary>("gif").pack_image(area, std::move(image.colors),
                                                      std::move(image.indices));
}

Quantized with_own_palette(const Palette& palette, ConstBand image) {
  Quantized own;
  for (const auto& entry : palette) {
    if (entry[3] == 0) own.transparent_index = static_cast<int>(own.colors.size() / 3);
    for (std::size_t c = 0; c < 3; ++c) own.colors += static_cast<char>(rescale(entry[c], 65535, 255));
  }
  for (int y = 0; y < image.shape.height; ++y) own.indices.append(image.row<char>(y), image.shape.width);
  return own;
}

/// A frame holds only the pixels that change, so they get all 256 colours. Each frame is written once the
/// next is known, because only the previous frame's disposal can make a pixel transparent.
class GifWriter {
 public:
  std::string operator()(const EncodeRequest& request, Header& header, Band image) {
    request_ = &request;
    whole_ = {{0, image.shape.width}, image.rows};
    std::string bytes = header.number == 0 ? start_gif(header, request.losses) : "";
    if (!header.palette.empty())
      return bytes + image_block(whole_, with_own_palette(header.palette, image), 0, false) + ';';
    const std::optional<double> delay = delay_for(header);
    if (!delay) return bytes;
    Pixels next = pixels_in(image);
    if (header.number == 0) {
      shown_.assign(next.size(), kTransparentPixel);
    } else {
      bytes += flush(!std::ranges::equal(waiting_, next, [](auto now, auto then) {
        return now == kTransparentPixel || then != kTransparentPixel;
      }));
    }
    waiting_ = std::move(next);
    hundredths_ = *delay;
    return header.is_last() ? bytes + flush(false) + ';' : bytes;
  }

 private:
  void note_loss(const std::string& text) const {
    if (request_->settings.is_lossless)
      throw RunError("{}, so it cannot be lossless; write PNG or WebP", text);
    if (std::ranges::count(request_->losses, text, &Loss::text) == 0)
      request_->losses.push_back({text, Severity::appearance});
  }

  /// Viewers slow down a frame of less than two hundredths to ten. So a short frame borrows time from those
  /// after it, and one that has none left is skipped.
  std::optional<double> delay_for(const Header& header) {
    constexpr double kShortest = 2;
    if (header.duration.ticks == 0) return 0;
    unspent_ += clock_.advance(header.duration, 100);
    if (unspent_ < 1 && header.number > 0 && !header.is_last()) {
      note_loss("GIF shows at most 50 frames a second, and the others are left out");
      return std::nullopt;
    }
    const double delay = std::max(unspent_, kShortest);
    unspent_ -= delay;
    return delay;
  }

  Pixels pixels_in(ConstBand image) const {
    const int channels = image.shape.format.channels();
    Pixels pixels(image.shape.pixels());
    bool has_soft_alpha = false;
    std::uint32_t* target = pixels.data();
    for (int y = 0; y < image.shape.height; ++y) {
      const auto* pixel = image.row<std::uint8_t>(y);
      for (int x = 0; x < image.shape.width; ++x, pixel += channels) {
        const int alpha = channels == 4 ? pixel[3] : 255;
        has_soft_alpha |= alpha != 0 && alpha != 255;
        *target++ = alpha < 128     ? kTransparentPixel
                    : channels == 1 ? pixel[0] * 0x10101
                                    : pixel[0] | pixel[1] << 8 | pixel[2] << 16;
      }
    }
    if (has_soft_alpha) note_loss("GIF's pixels are either clear or opaque");
    return pixels;
  }

  std::size_t place_of(int x, int y) const { return std::size_t{1} * y * whole_.columns.end + x; }

  /// The bounding box of the pixels that the waiting frame changes. It has at least one pixel.
  Region changed_area() const {
    std::optional<Region> area;
    for (int y = 0; y < whole_.rows.end; ++y) {
      Span columns = whole_.columns;
      const auto is_same = [&](int x) { return waiting_[place_of(x, y)] == shown_[place_of(x, y)]; };
      while (!columns.empty() && is_same(columns.begin)) ++columns.begin;
      while (!columns.empty() && is_same(columns.end - 1)) --columns.end;
      const Region row{columns, {y, y + 1}};
      if (!columns.empty()) area = row.hull(area.value_or(row));
    }
    return area.value_or(Region{{0, 1}, {0, 1}});
  }

  std::string flush(bool clears) {
    const Region area = clears || is_first_ ? whole_ : changed_area();
    is_first_ = false;
    const auto gather = [&](bool skips_same) {
      Pixels pixels;
      pixels.reserve(place_of(0, area.rows.size()));
      for (int y = area.rows.begin; y < area.rows.end; ++y) {
        for (std::size_t i = place_of(area.columns.begin, y); i < place_of(area.columns.end, y); ++i)
          pixels.push_back(skips_same && waiting_[i] == shown_[i] ? kTransparentPixel : waiting_[i]);
      }
      return quantize_colors(pixels);
    };
    Quantized image = gather(true);
    // The transparent index may be the 257th colour, so the frame may be exact with all its pixels drawn.
    if (!image.is_exact && image.transparent_index >= 0) {
      if (Quantized all = gather(false); all.is_exact) image = std::move(all);
    }
    if (!image.is_exact) note_loss("GIF holds 256 colours a frame");
    std::swap(shown_, waiting_);
    if (clears) std::ranges::fill(shown_, kTransparentPixel);
    return image_block(area, std::move(image), hundredths_, clears);
  }

  const EncodeRequest* request_ = nullptr;
  Region whole_;
  Pixels shown_;  // the picture before the waiting frame is drawn, without quantisation
  Pixels waiting_;
  double hundredths_ = 0;
  double unspent_ = 0;  // the hundredths by which the frames so far end too early
  bool is_first_ = true;
  FrameClock clock_;
};

}  // namespace

std::unique_ptr<Encoder> encode_gif(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, GifWriter(), WorkingMemory{16 << 20, 20});
}

}  // namespace imgfilt
