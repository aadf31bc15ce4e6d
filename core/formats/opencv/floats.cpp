// Radiance HDR and PFM.

#include <cmath>
#include <span>
#include <sstream>

#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/opencv/library.h"
#include "core/formats/whole_image.h"

namespace imgfilt {
namespace {

constexpr std::uint64_t kTextHeaderBytes = 64 << 10;
constexpr std::uint64_t kFloatBytesAPixel = sizeof(float) * 3 * 2;  // OpenCV makes a copy

/// Returns the offset at which the rows that start at `at` end. A row is either four bytes a pixel, or a
/// marker followed by each of the four components, run-length encoded.
std::uint64_t end_of_radiance_rows(std::string_view bytes, std::uint64_t at, std::uint64_t width,
                                   std::uint64_t height) {
  constexpr std::uint32_t kLongestLiteral = 128;
  const auto number = [&](std::size_t size) {
    if (at + size > bytes.size()) throw_truncated();
    return load_big(bytes, at, size);
  };
  for (std::uint64_t y = 0; y < height; ++y) {
    if (width < 8 || width > INT16_MAX || number(4) != (0x02020000 | width))
      return at + 4 * width * (height - y);
    at += 4;
    for (std::uint64_t done = 0; done < 4 * width;) {
      const std::uint32_t code = number(1);
      done += code > kLongestLiteral ? code - kLongestLiteral : code;
      at += code > kLongestLiteral ? 2 : 1 + code;
    }
  }
  return at;
}

/// A raster without pixels, for a rehearsal, which reads no rows.
Raster shape_only(std::uint64_t width, std::uint64_t height, Color color) {
  return {{Shape{static_cast<int>(width), static_cast<int>(height), {SampleType::f32, color}}}};
}

void adopt_radiance_lines(const std::string& text, Header& header) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with("#?") || line.starts_with("FORMAT=")) continue;
    Record record{Container::radiance, {}, line, "Radiance header"};
    record.content = is_location_field(line.substr(0, line.find('='))) ? Content::place : Content::prose;
    if (line.starts_with("PRIMARIES=") || line.starts_with("COLORCORR=") || line.starts_with("EXPOSURE=")) {
      record.name = line.starts_with("PRIMARIES=") ? "primaries" : "exposure";
      record.severity = Severity::appearance;
      record.content = Content::technical;
    } else if (line.starts_with("PIXASPECT=")) {
      record.name = "pixel aspect";
      record.depends = Depends::orientation;
    } else if (line.starts_with("SOFTWARE=") || line.starts_with("# Made with") || line == "GAMMA=1") {
      record.severity = Severity::harmless;
    }
    header.metadata.records.push_back(std::move(record));
  }
}

/// OpenCV would let a number that Radiance cannot hold wrap around. NaN becomes 0.
void clip_for_radiance(Band image) {
  constexpr float kGreatest = 0x1.fep126F;
  for (int y = image.rows.begin; y < image.rows.end; ++y) {
    for (float& sample : std::span(image.row<float>(y), static_cast<std::size_t>(image.shape.row_samples())))
      sample = sample > 0 ? std::min(sample, kGreatest) : 0;
  }
}

std::string make_float_file(const EncodeRequest& request, Header& header, Band image) {
  const bool is_radiance = request.usual_extension == "hdr";
  if (is_radiance) clip_for_radiance(image);
  if (image.shape.format.color == Color::gray && header.meaning.is_light())
    request.losses.push_back(
        {"a grey PFM cannot state that it is linear light; to view it, add the filter srgb",
         Severity::appearance});
  std::string bytes = opencv_library().encode(request.usual_extension, image);
  if (is_radiance && !header.storage.radiance)
    request.losses.push_back(
        {"Radiance HDR holds 8 bits of precision and nothing negative", Severity::appearance});
  std::string lines;
  for (const Record& record : header.metadata.records) lines += record.data + "\n";
  return bytes.insert(bytes.find('\n') + 1, lines);
}

}  // namespace

std::unique_ptr<Decoder> decode_radiance(const DecodeRequest& request) {
  const std::string start = request.file.read_up_to(0, kTextHeaderBytes);
  const std::size_t header_end = std::min(start.find("\n\n"), start.size());
  std::istringstream line(start.substr(header_end));
  std::string down;
  std::string across;
  std::uint64_t height = 0;
  std::uint64_t width = 0;
  if (!(line >> down >> height >> across >> width)) throw_damaged("its header gives no size");
  if (down != "-Y" || across != "+X")
    throw RunError("a Radiance file is supported only with its top row first");
  if (start.find("_rle_xyze") < header_end)
    throw RunError("a Radiance file is supported in RGB, and not in XYZ");
  Header header{.storage = {.radiance = true}};
  adopt_radiance_lines(start.substr(0, header_end), header);
  request.memory.take(kOpenCvBytes, "loading OpenCV");
  request.memory.take(request.file.size(), "a copy of the file");
  const FileBytes file = admit_whole(request, width, height, kFloatBytesAPixel);
  if (request.memory.is_rehearsal())
    return std::make_unique<RasterDecoder>(shape_only(width, height, Color::rgb), header);
  std::string bytes(file.view);
  const std::uint64_t rows = start.find('\n', header_end + 2) + 1;
  note_trailer(request.file, end_of_radiance_rows(bytes, rows, width, height), header.losses);
  // OpenCV accepts the header lines only in certain orders, so it is given a minimal header.
  bytes.replace(0, header_end, "#?RADIANCE\nFORMAT=32-bit_rle_rgbe");
  return std::make_unique<RasterDecoder>(opencv_library().decode(bytes), std::move(header));
}

std::unique_ptr<Decoder> decode_pfm(const DecodeRequest& request) {
  std::istringstream words(request.file.read_up_to(0, kTextHeaderBytes));
  std::string kind;
  std::uint64_t width = 0;
  std::uint64_t height = 0;
  double scale = 0;
  if (!(words >> kind >> width >> height >> scale)) throw_damaged("its header gives no size");
  request.memory.take(kOpenCvBytes, "loading OpenCV");
  const FileBytes file = admit_whole(request, width, height, kFloatBytesAPixel);
  Header header;
  if (request.memory.is_rehearsal())
    return std::make_unique<RasterDecoder>(shape_only(width, height, kind == "PF" ? Color::rgb : Color::gray),
                                           header);
  Raster raster = opencv_library().decode(file.view);
  if (std::fabs(scale) != 1)
    header.losses.push_back(
        {fmt::format("its samples are divided by its scale of {}, which is left out", std::fabs(scale)),
         Severity::data});
  note_trailer(request.file, static_cast<std::uint64_t>(words.tellg()) + 1 + raster.band.shape.bytes(),
               header.losses);
  return std::make_unique<RasterDecoder>(std::move(raster), std::move(header));
}

std::unique_ptr<Encoder> encode_floats(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, make_float_file, WorkingMemory{kOpenCvBytes});
}

}  // namespace imgfilt
