#include "core/formats/codecs.h"

#include "core/formats/bytes.h"
#include "core/formats/depth.h"
#include "core/formats/jpeg2000/boxes.h"
#include "core/formats/jpeg2000/library.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/samples.h"
#include "core/formats/whole_image.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

const Jpeg2000Library& jpeg2000_library() { return module_library<Jpeg2000Library>("jpeg2000"); }

/// Records a loss if the codestream that begins with `start` has a comment other than an encoder's signature.
void note_comments(std::string_view start, Losses& losses) {
  constexpr std::uint32_t kCommentMarker = 0xff64;
  constexpr std::uint32_t kTileMarker = 0xff90;
  for (std::size_t at = 2; at + 6 < start.size() && load_big(start, at, 2) != kTileMarker;
       at += 2 + load_big(start, at + 2, 2)) {
    const std::string_view text = start.substr(at + 6);
    if (load_big(start, at, 2) == kCommentMarker && !text.starts_with("Creat") &&
        !text.starts_with("Kakadu") && !text.starts_with("Kdu-") && !text.starts_with("Lavc"))
      return losses.push_back({"the comment in its codestream is left out"});
  }
}

class Jpeg2000Decoder final : public Decoder {
 public:
  explicit Jpeg2000Decoder(const DecodeRequest& request) {
    constexpr std::uint64_t kHeaderBytes = 256 << 10;
    const bool is_boxed = request.file.read(0, 1)[0] == 0;
    const Jp2Contents contents =
        is_boxed ? adopt_boxes(request.file, header_, request.metadata) : Jp2Contents();
    // The codestream starts with its SIZ segment: the grid, the image's offset in it, and the components.
    const std::string start = request.file.read_up_to(contents.codestream, kHeaderBytes);
    const std::uint32_t width = load_big(start, 8, 4) - load_big(start, 16, 4);
    const std::uint32_t height = load_big(start, 12, 4) - load_big(start, 20, 4);
    const std::uint32_t components = load_big(start, 40, 2);
    check_channels(components);
    header_.storage.jpeg2000_bare = !is_boxed;
    note_comments(start, header_.losses);
    const FileBytes file = admit_whole(
        request, width, height, 6 * (components + (contents.has_palette ? std::uint64_t{kMaxChannels} : 0)));
    if (request.memory.is_rehearsal()) {
      // The first component's depth and sign follow the count. A palette may give any channels of any depth.
      const std::uint32_t depth = contents.has_palette ? 15 : load_big(start, 42, 1);
      image_.components.assign(
          contents.has_palette ? kMaxChannels : components,
          {.step_x = 1, .step_y = 1, .bits = static_cast<int>(depth % 128) + 1, .is_signed = depth >= 128});
    } else {
      image_ = jpeg2000_library().decode(file.view, is_boxed);
    }
    check_channels(image_.components.size());
    header_.shape = {
        static_cast<int>(width), static_cast<int>(height), {choose_type(), choose_color(contents, is_boxed)}};
    state_signed_type();
    state_depth(request.settings.is_map || header_.shows_measurement());
  }

  void read(Band band) override {
    with_file_sample_type(shape().format.type, [&]<class Sample>(Sample) {
      for (int y = band.rows.begin; y < band.rows.end; ++y) {
        auto* const row = band.row<Sample>(y);
        for (int channel = 0; channel < shape().format.channels(); ++channel)
          upsample_row(image_.components[channel], y, row + channel);
        if constexpr (std::is_integral_v<Sample>) {
          if (is_ycc_) ycc_to_rgb(row);
          if (image_.components.back().alpha == Jpeg2000Component::Alpha::premultiplied)
            unpremultiply(row, shape().width, shape().format.color_channels());
        }
      }
    });
  }

 private:
  static void check_channels(std::size_t count) {
    if (count < 1 || count > kMaxChannels)
      throw RunError("it has {} channels; 1 to {} are supported", count, kMaxChannels);
  }

  SampleType choose_type() {
    SampleType type = SampleType::u8;
    for (const Jpeg2000Component& part : image_.components) {
      type = std::max(type, part.is_signed || part.bits > 16 ? SampleType::f32
                            : part.bits > 8                  ? SampleType::u16
                                                             : SampleType::u8);
      if (part.bits > 24) header_.losses.push_back(rounding_to_floats({.bits = part.bits}, 0));
    }
    return type;
  }

  void state_signed_type() {
    int bits = 0;
    for (const Jpeg2000Component& part : image_.components) {
      if (!part.is_signed) return;
      bits = std::max(bits, part.bits);
    }
    if (bits <= 16) header_.store_as({StoredType::Kind::signed_whole, bits <= 8 ? 8 : 16});
  }

  /// Numbers of 9 to 15 bits may be counts, so they are not scaled to the full range, unless alpha or YCC
  /// shows them to be a picture. In measured data, neither are numbers of fewer bits.
  void state_depth(bool is_measured) {
    const int bits = image_.components[0].bits;
    if (!is_integer(shape().format.type) || bits == 8 || bits == 16) return;
    if ((bits > 8 || is_measured) && !is_ycc_ && !shape().format.has_alpha() &&
        std::ranges::count(image_.components, bits, &Jpeg2000Component::bits) ==
            std::ssize(image_.components))
      return header_.state_white((1 << bits) - 1);
    header_.storage.change_of_numbers = fmt::format("its {}-bit values are scaled to full range", bits);
  }

  Color choose_color(const Jp2Contents& contents, bool is_boxed) {
    const Jp2ColorSpace space = contents.color_space;
    using enum Jp2ColorSpace;
    const std::vector<Jpeg2000Component>& parts = image_.components;
    const auto channels = static_cast<int>(parts.size());
    const auto is_alpha = [](const Jpeg2000Component& part) {
      return part.alpha != Jpeg2000Component::Alpha::none;
    };
    if (space != unstated && space != cmyk && space != srgb && space != gray && space != sycc)
      throw RunError("JPEG 2000 in the colour space number {} is not supported",
                     static_cast<std::uint32_t>(space));
    if (std::ranges::count_if(parts, is_alpha) > (channels % 2 == 0 && is_alpha(parts.back()) ? 1 : 0))
      throw RunError("JPEG 2000 with alpha that follows neither one band nor three is not supported");
    // A bare codestream cannot name its channels. Only chroma is ever subsampled.
    is_ycc_ = channels >= 3 &&
              (space == sycc ||
               (space == unstated && parts[1].step_x * parts[1].step_y > parts[0].step_x * parts[0].step_y));
    const bool has_ink_profile =
        header_.metadata.icc.size() > 20 && header_.metadata.icc.compare(16, 4, "CMYK") == 0;
    if (channels == 4 && (space == cmyk || has_ink_profile)) return Color::cmyk;
    // Pillow writes alpha without declaring it. In a georeferenced file, an undeclared channel is a band.
    const bool is_map =
        std::ranges::count(header_.metadata.records, Severity::calibration, &Record::severity) > 0;
    const bool implies_alpha =
        !is_boxed || ((channels == 2 || space != gray) && !contents.defines_channels && !is_map);
    return is_alpha(parts.back()) || implies_alpha ? color_with_channels(channels)
                                                   : color_without_alpha(channels);
  }

  /// A subsampled component repeats each sample over the pixels that it covers.
  template <class Sample>
  void upsample_row(const Jpeg2000Component& part, int y, Sample* out) const {
    const std::int32_t* const row =
        part.samples +
        part.width * std::clamp<std::int64_t>((image_.top + y) / part.step_y - part.top, 0, part.height - 1);
    const int channels = shape().format.channels();
    for (std::int64_t x = 0; x < shape().width; ++x, out += channels) {
      const std::int32_t value = row[std::clamp<std::int64_t>(
          part.step_x == 1 ? x : (image_.left + x) / part.step_x - part.left, 0, part.width - 1)];
      if constexpr (std::is_integral_v<Sample>) {
        const bool is_full = part.bits == 8 * sizeof(Sample) || header_.meaning.full_scale;
        *out = static_cast<Sample>(
            is_full ? value : rescale(value, (1U << part.bits) - 1, std::numeric_limits<Sample>::max()));
      } else {
        *out = static_cast<float>(value);
      }
    }
  }

  template <class Sample>
  void ycc_to_rgb(Sample* pixel) const {
    const double levels = 1 << image_.components[1].bits;
    const double neutral = levels / 2 * kWhite<Sample> / (levels - 1);
    for (int x = 0; x < shape().width; ++x, pixel += shape().format.channels()) {
      const double luma = pixel[0];
      const double blue = pixel[1] - neutral;
      const double red = pixel[2] - neutral;
      pixel[0] = to_sample<Sample>(luma + 1.402 * red);
      pixel[1] = to_sample<Sample>(luma - 0.344136 * blue - 0.714136 * red);
      pixel[2] = to_sample<Sample>(luma + 1.772 * blue);
    }
  }

  Jpeg2000Image image_;
  bool is_ycc_ = false;
};

std::string make_jpeg2000(const EncodeRequest& request, Header& header, Band image) {
  const StoredType type = header.stored_type();
  Jpeg2000Depth depth{type.bits, type.kind == StoredType::Kind::signed_whole};
  // A reader would scale up fewer than 9 bits, and alpha fills its type.
  if (const int bits = depth_of(header); bits > 8 && !image.shape.format.has_alpha()) {
    if (fits_depth(image, bits))
      depth.bits = bits;
    else
      note_exceeded_depth(header, request.losses);
  }
  // The box for a resolution needs a unit.
  if (const auto& stated = header.metadata.resolution;
      stated && stated->unit == Resolution::Unit::none && is_oblong(*stated))
    state_resolution_in_exif(header.metadata, request.losses);
  const std::string codestream = jpeg2000_library().encode(image, depth);
  return header.storage.jpeg2000_bare ? codestream : wrap_in_boxes(codestream, depth, header);
}

}  // namespace

std::unique_ptr<Decoder> decode_jpeg2000(const DecodeRequest& request) {
  return std::make_unique<Jpeg2000Decoder>(request);
}

std::unique_ptr<Encoder> encode_jpeg2000(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, make_jpeg2000);
}

}  // namespace imgfilt
