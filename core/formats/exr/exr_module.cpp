#include <Iex.h>
#include <ImfChannelList.h>
#include <ImfFrameBuffer.h>
#include <ImfHeader.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfOpaqueAttribute.h>
#include <ImfOutputFile.h>
#include <ImfPartType.h>
#include <ImfRgbaFile.h>
#include <ImfStandardAttributes.h>
#include <ImfStdIO.h>
#include <ImfVersion.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "core/base/spelling.h"
#include "core/formats/exr/library.h"

namespace imgfilt {
namespace {

using Names = std::vector<std::string>;

/// An input stream over bytes in memory that remembers the furthest offset read.
class MemoryStream final : public Imf::IStream {
 public:
  explicit MemoryStream(std::string_view bytes) : Imf::IStream(""), bytes_(bytes) {}

  bool read(char* target, int count) override {
    if (position_ > bytes_.size() || static_cast<std::uint64_t>(count) > bytes_.size() - position_)
      throw Iex::InputExc("it ends too soon");
    position_ += bytes_.copy(target, count, position_);
    reached_ = std::max(reached_, position_);
    return position_ < bytes_.size();
  }
  std::uint64_t tellg() override { return position_; }
  void seekg(std::uint64_t position) override { position_ = position; }

  std::uint64_t reached() const { return reached_; }

 private:
  std::string_view bytes_;
  std::uint64_t position_ = 0;
  std::uint64_t reached_ = 0;
};

/// Picks the main layer's colours, else the first RGB layer, else one channel; then adds that layer's alpha.
Names choose_channels(const Imf::ChannelList& channels) {
  const auto has = [&](const std::string& name) { return channels.findChannel(name) != nullptr; };
  const auto with_alpha = [&](Names names, const std::string& layer) {
    if (has(layer + "A")) names.push_back(layer + "A");
    return names;
  };
  if (has("R") + has("G") + has("B") > 1) return with_alpha({"R", "G", "B"}, "");
  if (has("Y")) return with_alpha(has("RY") ? Names{"Y", "RY", "BY"} : Names{"Y"}, "");
  std::set<std::string> layers;
  channels.layers(layers);
  for (std::string layer : layers) {
    layer += ".";
    if (has(layer + "R") && has(layer + "G") && has(layer + "B"))
      return with_alpha({layer + "R", layer + "G", layer + "B"}, layer);
  }
  for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
    if (std::string_view(channel.name()) != "A") return with_alpha({channel.name()}, "");
  }
  return {"A"};
}

/// Half floats are carried in u16 samples.
Imf::PixelType type_in(ConstBand image) {
  return is_integer(image.shape.format.type) ? Imf::HALF : Imf::FLOAT;
}

Imf::FrameBuffer slices_of(ConstBand image, const Names& names, const Imath::Box2i& window) {
  Imf::FrameBuffer slices;
  for (std::size_t channel = 0; channel < names.size(); ++channel) {
    slices.insert(names[channel],
                  Imf::Slice::Make(type_in(image), image.row(0) + channel * size_of(image.shape.format.type),
                                   window, image.shape.format.pixel_bytes(), image.stride));
  }
  return slices;
}

/// Only OpenEXR's RGBA interface, which gives half floats, converts luminance and subsampled chroma to RGB.
void read_luminance_and_chroma(MemoryStream& stream, Band image) {
  Imf::RgbaInputFile file(stream);
  const Imath::Box2i window = file.dataWindow();
  std::vector<Imf::Rgba> row(image.shape.width);
  file.setFrameBuffer(row.data() - window.min.x, 1, 0);
  for (int y = 0; y < image.shape.height; ++y) {
    file.readPixels(window.min.y + y);
    auto* out = image.row<float>(y);
    for (const Imf::Rgba& pixel : row)
      out = std::copy_n(std::array<float, 4>{pixel.r, pixel.g, pixel.b, pixel.a}.begin(),
                        image.shape.format.channels(), out);
  }
}

void note_channels(const Imf::ChannelList& channels, const Names& chosen, ConstBand image, Losses& losses) {
  int count = 0;
  int left_out = 0;
  bool has_counts = false;
  for (auto channel = channels.begin(); channel != channels.end(); ++channel, ++count) {
    const bool is_chosen = std::ranges::count(chosen, channel.name()) > 0;
    left_out += is_chosen ? 0 : 1;
    has_counts |= is_chosen && channel.channel().type == Imf::UINT;
  }
  if (left_out > 0)
    losses.push_back(
        {fmt::format("only {} of its {} channels are read", count - left_out, count), Severity::data});
  if (has_counts && any_sample(image, [](auto sample) { return static_cast<float>(sample) >= 0x1p24F; }))
    losses.push_back({"its 32-bit samples are rounded to f32, which holds 24 bits of precision",
                      Severity::wrong, Hint::accept_floats});
}

void adopt_attributes(const Imf::Header& exr, Header& header) {
  const Imf::Header usual;
  constexpr double kAcross = 1000;  // other formats state the ratio in whole numbers
  if (exr.pixelAspectRatio() != 1)
    header.metadata.resolution = Resolution{kAcross, kAcross * exr.pixelAspectRatio()};
  for (auto entry = exr.begin(); entry != exr.end(); ++entry) {
    const std::string name = entry.name();
    if (is_among(name, {"channels", "compression", "lineOrder", "tiles", "type", "chunkCount", "version",
                        "preview", "pixelAspectRatio"}))
      continue;
    Imf::StdOSStream value;
    entry.attribute().writeValueTo(value, Imf::EXR_VERSION);
    Record record{Container::exr, name + '\0' + entry.attribute().typeName(), value.str(),
                  "OpenEXR attributes"};
    if (is_among(name, {"dataWindow", "displayWindow"})) {
      record.name = "display window";
      record.depends = Depends::orientation;
      record.severity = exr.dataWindow() == exr.displayWindow() ? Severity::implied : Severity::appearance;
    } else if (name == "xDensity") {
      record.name = "resolution";
      record.depends = Depends::orientation;
    } else if (is_among(name, {"chromaticities", "adoptedNeutral", "whiteLuminance"})) {
      const bool is_rec709 = name == "chromaticities" && Imf::hasChromaticities(exr) &&
                             Imf::chromaticities(exr) == Imf::Chromaticities();
      record.name = name == "chromaticities" ? name : "white's colour and brightness";
      record.severity = is_rec709 ? Severity::implied : Severity::appearance;
    } else if (const auto same = usual.find(name); same != usual.end()) {
      Imf::StdOSStream usual_value;
      same.attribute().writeValueTo(usual_value, Imf::EXR_VERSION);
      if (usual_value.str() == record.data) continue;
    }
    header.metadata.records.push_back(std::move(record));
  }
}

/// Returns the part's header, and whether the file is laid out for several parts.
std::pair<Imf::Header, bool> read_header(MemoryStream& stream, int part) {
  char start[8];
  stream.read(start, sizeof start);
  int version = 0;
  std::memcpy(&version, start + 4, sizeof version);
  for (int earlier = 0; earlier < part; ++earlier) Imf::Header().readFrom(stream, version);
  Imf::Header exr;
  exr.readFrom(stream, version);
  const bool has_parts = Imf::isMultiPart(version);
  const bool has_own_type = has_parts && exr.hasType();
  if (has_own_type ? Imf::isDeepData(exr.type()) : Imf::isNonImage(version))
    throw RunError("a deep OpenEXR image is not supported; flatten it first");
  exr.sanityCheck(has_own_type ? Imf::isTiled(exr.type()) : Imf::isTiled(version), has_parts);
  return {exr, has_parts};
}

void check_attribute(const std::string& type, std::string_view value) try {
  Imf::staticInitialize();
  if (!Imf::Attribute::knownType(type.c_str())) return;
  MemoryStream stream(value);
  const std::unique_ptr<Imf::Attribute> attribute(Imf::Attribute::newAttribute(type.c_str()));
  attribute->readValueFrom(stream, static_cast<int>(value.size()), Imf::EXR_VERSION);
  if (stream.tellg() != value.size()) throw Iex::InputExc("an attribute is larger than its value");
} catch (const Iex::BaseExc& error) {
  throw RunError("the file is damaged: {}", error.what());
}

Raster decode(std::string_view bytes, int part, const ExrLibrary::Admit& admit, Header& header,
              std::uint64_t& end) try {
  MemoryStream stream(bytes);
  const auto [exr, has_parts] = read_header(stream, part);
  const Imath::Box2i& window = exr.dataWindow();
  const auto width = static_cast<std::uint64_t>(std::int64_t{window.max.x} - window.min.x + 1);
  const auto height = static_cast<std::uint64_t>(std::int64_t{window.max.y} - window.min.y + 1);
  const Names names = choose_channels(exr.channels());
  const bool decodes = admit(width, height, names.size() * sizeof(float));
  const Shape shape{static_cast<int>(width),
                    static_cast<int>(height),
                    {SampleType::f32, color_with_channels(static_cast<int>(names.size()))}};
  if (exr.channels()[names[0]].type == Imf::HALF) header.stored = {StoredType::Kind::real, 16};
  header.meaning.is_premultiplied = shape.format.has_alpha();
  // A lone channel that is not luminance holds depths, a mask or the like.
  const bool is_light =
      names.size() > 2 || is_among(names[0].substr(names[0].rfind('.') + 1), {"Y", "R", "G", "B"});
  if (!is_light) header.meaning.kind = Meaning::Kind::measurement;
  adopt_attributes(exr, header);
  if (!decodes) return {{shape}};
  const auto samples = std::make_shared<std::vector<float>>(width * height * names.size());
  const Band image{
      shape, {0, shape.height}, reinterpret_cast<std::byte*>(samples->data()), shape.row_bytes()};
  stream.seekg(0);
  if (names.size() > 2 && names[1] == "RY") {
    if (part > 0)
      throw RunError("the OpenEXR library reads luminance and chroma only in a file's first part");
    read_luminance_and_chroma(stream, image);
  } else {
    Imf::MultiPartInputFile parts(stream, Imf::globalThreadCount(), false);
    Imf::InputPart file(parts, part);
    file.setFrameBuffer(slices_of(image, names, window));
    file.readPixels(window.min.y, window.max.y);
    header.storage.exr_channels = names;
  }
  header.storage.exr_compression = exr.compression();
  note_channels(exr.channels(), names, image, header.losses);
  const bool has_levels = exr.hasTileDescription() && exr.tileDescription().mode != Imf::ONE_LEVEL;
  if (has_levels)
    header.losses.push_back({"its smaller levels would show the unfiltered picture, and are left out"});
  if (!has_levels && !has_parts) end = stream.reached();
  return {image, samples};
} catch (const Iex::BaseExc& error) {
  throw RunError("the file is damaged, truncated or of a rare kind: {}", error.what());
}

/// The width of a pixel over its height.
float pixel_aspect_of(const Resolution& resolution) {
  const double aspect = resolution.y / resolution.x;
  // Two densities differ slightly once a resize has rounded the sides, and the pixels are still meant to be
  // square.
  const bool is_square = resolution.unit != Resolution::Unit::none && std::fabs(aspect - 1) < 0.01;
  // OpenEXR refuses a ratio beyond a million to one.
  return is_square || std::isnan(aspect) ? 1 : static_cast<float>(std::clamp(aspect, 1e-5, 1e5));
}

std::string encode(ConstBand image, const Header& header) try {
  Imf::Header exr(image.shape.width, image.shape.height,
                  pixel_aspect_of(header.metadata.resolution.value_or(Resolution())));
  // The compression schemes numbered after PIZ lose precision.
  if (const int kept = header.storage.exr_compression; kept >= 0 && kept <= Imf::PIZ_COMPRESSION)
    exr.compression() = static_cast<Imf::Compression>(kept);
  for (const Record& record : header.metadata.records) {
    const char* const type = record.type.c_str() + record.type.find('\0') + 1;
    const std::unique_ptr<Imf::Attribute> attribute(Imf::Attribute::knownType(type)
                                                        ? Imf::Attribute::newAttribute(type)
                                                        : new Imf::OpaqueAttribute(type));
    MemoryStream value(record.data);
    attribute->readValueFrom(value, static_cast<int>(record.data.size()), Imf::EXR_VERSION);
    exr.insert(record.type.c_str(), *attribute);
  }
  Names names = header.storage.exr_channels;
  if (names.empty()) {
    names = image.shape.format.channels() > 2 ? Names{"R", "G", "B"} : Names{"Y"};
    if (image.shape.format.has_alpha()) names.emplace_back("A");
  }
  for (const std::string& name : names) exr.channels().insert(name, Imf::Channel(type_in(image)));
  Imf::StdOSStream stream;
  {
    Imf::OutputFile file(stream, exr);  // its destructor completes the file
    file.setFrameBuffer(slices_of(image, names, exr.dataWindow()));
    file.writePixels(image.shape.height);
  }
  return stream.str();
} catch (const Iex::BaseExc& error) {
  throw RunError("OpenEXR cannot encode it: {}", error.what());
}

const ExrLibrary library{check_attribute, decode, encode};

}  // namespace

extern "C" const ExrLibrary* const imgfilt_exr_library = &library;

}  // namespace imgfilt
