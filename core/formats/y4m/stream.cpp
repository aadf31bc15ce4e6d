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

template <class Change>
void change_samples(Band plane, Change change) {
  const int width = plane.shape.width;
  for (int y = plane.rows.begin; y < plane.rows.end; ++y) {
    auto* row = plane.row<std::uint16_t>(y);
    for (int x = 0; x < width; ++x) row[x] = static_cast<std::uint16_t>(change(row[x]));
  }
}

/// The tag C has no room for both a depth and a siting, so this one keeps the siting of deep samples.
constexpr std::string_view kSitingTag = "XSITING=";

/// The tag for the simplest ratio that is within this share of the pixel aspect.
std::string aspect_tag(double aspect, double tolerance) {
  for (double below = 1;; ++below) {
    const double above = std::round(aspect * below);
    if (std::fabs(above / below - aspect) <= aspect * tolerance || below >= 65535)
      return fmt::format("A{:.0f}:{:.0f}", above, below);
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
  std::optional<bool> states_full_range;
  std::string stated_siting;
  for (std::string tag; words >> tag; tags.push_back(tag)) {
    if (tag[0] == 'W') size.width = number_in(tag, 1, 1, limits::kImageSide);
    if (tag[0] == 'H') size.height = number_in(tag, 1, 1, limits::kImageSide);
    if (tag[0] == 'I') is_interlaced = is_among(tag, {"It", "Ib", "Im"});
    if (tag.starts_with("XCOLORRANGE=")) states_full_range = tag.ends_with("=FULL");
    if (tag.starts_with(kSitingTag)) stated_siting = tag.substr(kSitingTag.size());
    if (tag[0] != 'C') continue;
    layout = tag == "C444alpha" ? "444alpha" : tag.substr(1, tag.starts_with("Cmono") ? 4 : 3);
    const std::string rest = tag.substr(1 + layout.size());
    if (!is_among(layout, {"420", "411", "422", "444", "444alpha", "mono"}))
      throw RunError("its colour layout {} is not supported", quote(tag));
    if (is_among(rest, {"jpeg", "mpeg2", "paldv"}))
      siting_name = rest;
    else if (!rest.empty())
      bits = number_in(tag, 1 + layout.size() + (rest[0] == 'p' ? 1 : 0), 8, 16);
  }
  if (size.width == 0 || size.height == 0) throw_damaged("its header has no size");
  // Deep video comes from HEVC and its like, which site colour as MPEG-2 does.
  if (bits > 8) siting_name = is_among(stated_siting, {"jpeg", "paldv"}) ? stated_siting : "mpeg2";
  // Without the tag, ffmpeg takes colour for studio range and grey for full range.
  is_full_range = states_full_range.value_or(planes() == 1);
}

std::array<int, 2> Y4mHeader::subsampling(std::size_t plane) const {
  if (plane == 0 || layout.starts_with("444")) return {1, 1};
  return {layout == "411" ? 4 : 2, layout == "420" ? 2 : 1};
}

std::array<double, 2> Y4mHeader::siting(std::size_t plane) const {
  const auto [across, down] = subsampling(plane);
  const bool is_420 = layout == "420";
  // A sample lies either in the middle of its block, or in the middle of the block's first pixel.
  return {is_420 && siting_name == "jpeg" ? 0.5 : 0.5 / across,
          is_420 && siting_name == "paldv" ? 0.5 / down : 0.5};
}

ColorMatrix Y4mHeader::matrix() const {
  if (stated_matrix) return *stated_matrix;
  const bool is_high_definition = size.width >= 1280 || size.height > 576;
  return is_high_definition ? kBt709 : kBt601;
}

PlaneLevels Y4mHeader::levels(std::size_t plane) const {
  const double unit = bits > 8 ? 256 : 1;
  const double full_span = 256 * unit * (1 - std::exp2(-bits));
  if (plane == 1 || plane == 2) return {128 * unit, is_full_range ? full_span : 224 * unit};
  return is_full_range || plane == 3 ? PlaneLevels{0, full_span} : PlaneLevels{16 * unit, 219 * unit};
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

Y4mHeader Y4mHeader::with_type(SampleType type) const {
  if (!is_integer(type)) throw RunError("a video must come out as u8 or u16, not as {}", name_of(type));
  const bool is_deep = type == SampleType::u16;
  Y4mHeader other = *this;
  other.bits = !is_deep ? 8 : bits == 8 ? 16 : bits;
  // ffmpeg takes a depth that it does not know for 8 bits, and shows noise without a word.
  if (other.bits > 10) other.bits = round_up(other.bits, planes() == 1 ? 4 : 2);
  if (other.bits == bits) return other;
  std::erase_if(other.tags, [](const std::string& tag) {
    return tag[0] == 'C' || tag.starts_with("XYSCSS=") || tag.starts_with(kSitingTag);
  });
  const std::string sited = layout == "420" ? siting_name : "";
  other.tags.push_back("C" + layout +
                       (is_deep ? (planes() == 1 ? "" : "p") + std::to_string(other.bits) : sited));
  if (is_deep && !is_among(sited, {"", "mpeg2"})) other.tags.push_back(std::string(kSitingTag) + sited);
  return other;
}

std::optional<double> Y4mHeader::pixel_aspect() const {
  const auto tag = std::ranges::find_if(tags, [](const std::string& one) { return one[0] == 'A'; });
  const std::size_t colon = tag == tags.end() ? std::string::npos : tag->find(':');
  if (colon == std::string::npos) return std::nullopt;
  const double aspect =
      parse_real(tag->substr(1, colon - 1)).value_or(0) / parse_real(tag->substr(colon + 1)).value_or(0);
  // The ratio 0:0 stands for an unknown aspect.
  return aspect > 0 && std::isfinite(aspect) ? std::optional(aspect) : std::nullopt;
}

void Y4mHeader::resize(Size new_size, const Placement& placement) {
  size = new_size;
  const std::optional<double> aspect = pixel_aspect();
  const std::optional<Placement::Pair> growth = placement.growth_of({aspect.value_or(1), 1});
  if (!aspect || !growth) return;
  const double stretch = (*growth)[0] / (*growth)[1];
  // Rounding each side to whole pixels, or to whole blocks of them, is no stretch.
  const auto [across, down] = subsampling(std::min<std::size_t>(planes() - 1, 1));
  const double tolerance = (across - 0.5) / size.width + (down - 0.5) / size.height;
  if (std::fabs(stretch - 1) <= tolerance) return;
  for (std::string& tag : tags) {
    if (tag[0] == 'A') tag = aspect_tag(*aspect * stretch, std::min(tolerance, 0.002));
  }
}

std::string Y4mHeader::line() const {
  if (bits > 8 && (layout == "411" || layout == "444alpha"))
    throw RunError(
        "YUV4MPEG2 holds the layout {} in 8 bits only; end with -f u8, or first give it to ffmpeg -pix_fmt "
        "yuv444p",
        layout);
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
  change_samples(plane, [shift = 16 - bits](int sample) { return sample << shift; });
}

void reduce_depth(Band plane, int bits) {
  if (bits % 8 == 0) return;
  change_samples(plane, [shift = 16 - bits](int sample) {
    return std::min(sample + (1 << (shift - 1)), 65535) >> shift;
  });
}

std::unique_ptr<Decoder> decode_y4m(const DecodeRequest& request) {
  return std::make_unique<LumaDecoder>(request);
}

std::unique_ptr<Encoder> refuse_y4m(const EncodeRequest& /*request*/) {
  throw RunError("only YUV4MPEG2 can be filtered into YUV4MPEG2; ffmpeg makes a video of images");
}

}  // namespace imgfilt
