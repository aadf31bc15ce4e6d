#include <fmt/format.h>

#include <sstream>

#include "cli/codecs/bytes.h"
#include "cli/codecs/metadata/metadata.h"
#include "cli/codecs/opencv/opencv.h"
#include "cli/codecs/opencv/raster_decoder.h"
#include "cli/codecs/samples.h"
#include "core/error.h"

namespace imgfilt {
namespace {

constexpr std::uint64_t kHeaderBytes = 64 << 10;

std::unique_ptr<Decoder> decode_floats(const DecodeRequest& request, std::uint64_t width,
                                       std::uint64_t height, Storage storage = {}) {
  const std::string bytes = admit_whole(request, width, height, sizeof(float) * 3 * 2);
  return std::make_unique<RasterDecoder>(opencv_library().decode(bytes, false),
                                         Header{.storage = std::move(storage)});
}

/// The offset and length of the content of the first box of this type, among the boxes from `offset` on.
std::pair<std::uint64_t, std::uint64_t> find_box(const InputFile& file, std::uint64_t offset,
                                                 std::string_view type) {
  for (;;) {
    const std::string head = file.read(offset, 8);
    const std::uint32_t stated = load_big(head, 0, 4);
    const std::uint64_t head_bytes = stated == 1 ? 16 : 8;
    const std::uint64_t size = stated == 1   ? load_number(file.read(offset + 8, 8), 0, 8, true)
                               : stated == 0 ? file.size() - offset
                                             : stated;
    if (size < head_bytes) throw_damaged("a box has no proper length");
    if (size > file.size() - offset) throw_truncated();
    if (head.ends_with(type)) return {offset + head_bytes, size - head_bytes};
    offset += size;
  }
}

void scale_to_full_range(Band band, std::uint32_t bits) {
  with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    if constexpr (std::is_integral_v<Sample>) {
      if (bits >= 8 * sizeof(Sample)) return;
      for (int y = 0; y < band.shape.height; ++y) {
        for (Sample& sample : std::span(band.row<Sample>(y), band.shape.row_samples())) {
          sample = static_cast<Sample>(rescale(sample, (1U << bits) - 1, std::numeric_limits<Sample>::max()));
        }
      }
    }
  });
}

/// A name that ends in NUL; `offset` moves past it.
std::string take_name(const InputFile& file, std::uint64_t& offset) {
  constexpr std::uint64_t kLongestName = 256;
  std::string text = file.read_up_to(offset, kLongestName);
  text.resize(std::min(text.find('\0'), text.size()));
  offset += text.size() + 1;
  return text;
}

}  // namespace

std::vector<PageKey> list_webp_frames(const InputFile& file) {
  // RIFF's chunks are walked here, so that an animation is refused without being read.
  std::vector<PageKey> frames;
  const std::uint64_t end = std::uint64_t{8} + load_little(file.read(4, 4), 0, 4);
  if (end > file.size()) throw_truncated();
  for (std::uint64_t offset = 12; offset + 8 <= end;) {
    const std::string head = file.read(offset, 8);
    if (head.starts_with("ANMF")) frames.push_back(frames.size());
    offset += 8 + round_up<std::uint64_t>(load_little(head, 4, 4), 2);
  }
  return frames.empty() ? std::vector<PageKey>{0} : frames;
}

std::unique_ptr<Decoder> decode_webp(const DecodeRequest& request) {
  const std::string bytes = admit_whole(request, 1, 1, 0);

  WebpContents contents = webp_library().inspect(bytes);
  request.allowance.admit(contents.width, contents.height);
  request.allowance.take(std::uint64_t{8} * contents.width * contents.height,
                         "WebP cannot be read in strips, and");
  Header header{.metadata = std::move(contents.metadata), .storage = {.webp_lossy = contents.lossy}};
  if (const std::string exif = std::exchange(header.metadata.exif, {}); !exif.empty())
    adopt_exif(exif, header);
  return std::make_unique<RasterDecoder>(
      contents.animated ? webp_library().decode_frame(bytes, static_cast<int>(request.page))
                        : opencv_library().decode(bytes, false),
      std::move(header));
}

std::unique_ptr<Decoder> decode_jpeg2000(const DecodeRequest& request) {
  const InputFile& file = request.file;
  const bool is_boxed = file.read(0, 1)[0] == 0;
  Header header;
  if (is_boxed) {
    const auto [offset, size] = find_box(file, find_box(file, 0, "jp2h").first, "colr");
    const std::string color = file.read(offset, size);
    if (load_big(color, 0, 1) > 1 && size > 3) header.metadata.icc = color.substr(3);
  }
  // The codestream starts with its SIZ segment: the grid, the image's offset in it, and the components.
  const std::string start = file.read_up_to(is_boxed ? find_box(file, 0, "jp2c").first : 0, kHeaderBytes);
  const std::uint32_t width = load_big(start, 8, 4) - load_big(start, 16, 4);
  const std::uint32_t height = load_big(start, 12, 4) - load_big(start, 20, 4);
  const std::uint32_t components = load_big(start, 40, 2);
  const std::uint32_t bits = load_big(start, 42, 1) + 1;  // above 128 if signed
  bool is_plain = components >= 1 && components <= kMaxChannels && bits <= 16;
  for (std::size_t i = 1; is_plain && i < components; ++i)
    is_plain = load_big(start, 42 + 3 * i, 1) + 1 == bits;
  if (!is_plain)
    throw RunError("JPEG 2000 is supported with 1 to 4 unsigned components of one depth, up to 16 bits");
  const std::string bytes = admit_whole(request, width, height, std::uint64_t{6} * components);
  Raster raster = opencv_library().decode(bytes, false);
  scale_to_full_range(raster.band, bits);
  return std::make_unique<RasterDecoder>(std::move(raster), std::move(header));
}

std::unique_ptr<Decoder> decode_exr(const DecodeRequest& request) {
  constexpr std::uint32_t kDeepOrInParts = 0x1800;
  constexpr std::uint64_t kChannelBytes = 16;  // after its name
  const InputFile& file = request.file;
  if ((load_little(file.read(4, 4), 0, 4) & kDeepOrInParts) != 0) {
    throw RunError("an OpenEXR file of several parts, or a deep one, is not supported");
  }
  std::string window;
  int channels = 0;
  std::uint64_t offset = 8;
  for (std::string name = take_name(file, offset); !name.empty(); name = take_name(file, offset)) {
    take_name(file, offset);  // its type
    std::uint64_t value = offset + 4;
    offset = value + load_little(file.read(offset, 4), 0, 4);
    if (name == "dataWindow") window = file.read(value, 16);
    for (; name == "channels" && value < offset && !take_name(file, value).empty(); value += kChannelBytes)
      ++channels;
  }
  const auto side = [&](std::size_t at) {
    return load_little(window, at + 8, 4) - load_little(window, at, 4) + 1;
  };
  const std::string bytes = admit_whole(request, side(0), side(4), kMaxChannels * sizeof(float));
  Raster raster = opencv_library().decode(bytes, false);
  const Band band = raster.band;
  Header header;
  if (const int read = band.shape.format.channels(); channels > read) {
    header.warnings.push_back(fmt::format("only {} of its {} channels are read", read, channels));
  }
  for (int y = 0; band.shape.format.has_alpha() && y < band.shape.height; ++y) {
    unpremultiply(band.row<float>(y), band.shape.width, band.shape.format.color_channels());
  }
  return std::make_unique<RasterDecoder>(std::move(raster), std::move(header));
}

std::unique_ptr<Decoder> decode_radiance(const DecodeRequest& request) {
  const std::string start = request.file.read_up_to(0, kHeaderBytes);
  std::istringstream line(start.substr(std::min(start.find("\n\n"), start.size())));
  std::string down;
  std::string across;
  std::uint64_t height = 0;
  std::uint64_t width = 0;
  if (!(line >> down >> height >> across >> width)) throw_damaged("its header gives no size");
  if (down != "-Y" || across != "+X")
    throw RunError("a Radiance file is supported only with its top row first");
  return decode_floats(request, width, height, {.radiance = true});
}

std::unique_ptr<Decoder> decode_pfm(const DecodeRequest& request) {
  std::istringstream words(request.file.read_up_to(2, kHeaderBytes));
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  if (!(words >> width >> height)) throw_damaged("its header gives no size");
  return decode_floats(request, width, height);
}

}  // namespace imgfilt
