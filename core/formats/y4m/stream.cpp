#include "core/formats/y4m/stream.h"

#include <sstream>

#include "core/base/spelling.h"
#include "core/formats/codecs.h"

namespace imgfilt {
namespace {

std::string read_line(const InputFile& file, std::uint64_t offset) {
  constexpr std::size_t kLongest = 4096;
  for (std::string line; line.size() < kLongest;) {
    const std::string piece = file.read_some(offset + line.size(), 128);
    if (piece.empty() && line.empty()) return line;
    if (piece.empty()) throw_truncated();
    if (const std::size_t end = (line += piece).find('\n'); end != std::string::npos)
      return line.substr(0, end + 1);
  }
  throw_damaged("a header line never ends");
}

int number_in(const std::string& tag, std::size_t start, int least, int greatest) {
  const double number = parse_real(std::string_view(tag).substr(start)).value_or(0);
  if (number < least || number > greatest || number != std::floor(number))
    throw RunError("its tag {} needs a whole number from {} to {}", quote(tag), least, greatest);
  return static_cast<int>(number);
}

void scale_samples(Band plane, float factor) {
  const int width = plane.shape.width;
  for (int y = plane.rows.begin; y < plane.rows.end; ++y) {
    auto* row = plane.row<std::uint16_t>(y);
    for (int x = 0; x < width; ++x)
      row[x] = static_cast<std::uint16_t>(static_cast<int>(row[x] * factor + 0.5F));  // NOLINT
  }
}

class LumaDecoder final : public Decoder {
 public:
  explicit LumaDecoder(const DecodeRequest& request) : file_(request.file), stream_(file_) {
    header_.shape = stream_.shape_of(0);
    request.memory.admit(shape().width, shape().height);
    start_ = stream_.first_frame + read_frame_line(file_, stream_.first_frame).size();
  }

  void read(Band band) override {
    file_.read(start_ + shape().row_bytes() * band.rows.begin, band);
    expand_depth(band, stream_.bits);
  }

 private:
  const InputFile& file_;
  Y4mHeader stream_;
  std::uint64_t start_;
};

}  // namespace

Y4mHeader::Y4mHeader(const InputFile& file) {
  const std::string text = read_line(file, 0);
  first_frame = text.size();
  std::istringstream words(text.substr(kY4mSignature.size()));
  for (std::string tag; words >> tag; tags.push_back(tag)) {
    if (tag[0] == 'W') size.width = number_in(tag, 1, 1, limits::kImageSide);
    if (tag[0] == 'H') size.height = number_in(tag, 1, 1, limits::kImageSide);
    if (tag[0] != 'C') continue;
    layout = tag == "C444alpha" ? "444alpha" : tag.substr(1, tag.starts_with("Cmono") ? 4 : 3);
    const std::string rest = tag.substr(1 + layout.size());
    if (!is_among(layout, {"420", "411", "422", "444", "444alpha", "mono"}))
      throw RunError("its colour layout {} is not supported", quote(tag));
    if (!is_among(rest, {"", "jpeg", "mpeg2", "paldv"}))
      bits = number_in(tag, 1 + layout.size() + (rest[0] == 'p' ? 1 : 0), 8, 16);
  }
  if (size.width == 0 || size.height == 0) throw_damaged("its header has no size");
}

std::array<int, 2> Y4mHeader::subsampling(std::size_t plane) const {
  if (plane == 0 || layout.starts_with("444")) return {1, 1};
  return {layout == "411" ? 4 : 2, layout == "420" ? 2 : 1};
}

Shape Y4mHeader::shape_of(std::size_t plane) const {
  const auto [across, down] = subsampling(plane);
  return {divide_up(size.width, across),
          divide_up(size.height, down),
          {bits > 8 ? SampleType::u16 : SampleType::u8}};
}

std::uint64_t Y4mHeader::frame_bytes() const {
  std::uint64_t bytes = 0;
  for (std::size_t plane = 0; plane < planes(); ++plane) bytes += shape_of(plane).bytes();
  return bytes;
}

void Y4mHeader::follow(const Shape& luma) {
  if (luma.format.color != Color::gray || !is_integer(luma.format.type))
    throw RunError("each plane of a video must come out as one channel of u8 or u16, not as {} {}",
                   name_of(luma.format.color), name_of(luma.format.type));
  size = {luma.width, luma.height};
  if (luma.format == shape_of(0).format) return;
  if (planes() == 4) throw RunError("YUV4MPEG2 holds alpha in 8 bits only");
  bits = 8 * static_cast<int>(size_of(luma.format.type));
  std::erase_if(tags, [](const std::string& tag) { return tag[0] == 'C' || tag.starts_with("XYSCSS="); });
  tags.push_back(fmt::format("C{}{}", layout, bits == 8 ? "" : planes() == 1 ? "16" : "p16"));
}

std::string Y4mHeader::line() const {
  std::string text(kY4mSignature);
  for (const std::string& tag : tags)
    text += ' ' + (tag[0] == 'W' || tag[0] == 'H'
                       ? tag[0] + std::to_string(tag[0] == 'W' ? size.width : size.height)
                       : tag);
  return text + '\n';
}

std::string read_frame_line(const InputFile& file, std::uint64_t offset) {
  std::string line = read_line(file, offset);
  if (!line.empty() && !line.starts_with("FRAME")) throw_damaged("a frame does not start with FRAME");
  return line;
}

std::size_t count_y4m_frames(const InputFile& file) {
  const Y4mHeader header(file);
  std::size_t frames = 0;
  for (std::uint64_t offset = header.first_frame;; ++frames) {
    const std::string line = read_frame_line(file, offset);
    if (line.empty()) return frames;
    offset = file.forget_before(offset + line.size() + header.frame_bytes());
  }
}

void expand_depth(Band plane, int bits) {
  if (bits % 8 == 0) return;
  const auto white = static_cast<std::uint16_t>((1 << bits) - 1);
  if (any_sample(plane, [white](auto sample) { return sample > white; }))
    throw_damaged(fmt::format("a sample has more than its {} bits", bits));
  scale_samples(plane, 65535.0F / static_cast<float>(white));
}

void reduce_depth(Band plane, int bits) {
  if (bits % 8 != 0) scale_samples(plane, static_cast<float>((1 << bits) - 1) / 65535);
}

std::unique_ptr<Decoder> decode_y4m(const DecodeRequest& request) {
  return std::make_unique<LumaDecoder>(request);
}

std::unique_ptr<Encoder> refuse_y4m(const EncodeRequest& /*request*/) {
  throw RunError("only YUV4MPEG2 can be filtered into YUV4MPEG2; ffmpeg makes a video of images");
}

}  // namespace imgfilt
