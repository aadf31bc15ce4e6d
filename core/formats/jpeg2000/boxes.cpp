#include "core/formats/jpeg2000/boxes.h"

#include <cmath>

#include "core/base/spelling.h"
#include "core/formats/box.h"
#include "core/formats/bytes.h"
#include "core/formats/jpeg2000/geo_boxes.h"
#include "core/formats/metadata/metadata.h"

namespace imgfilt {
namespace {

constexpr std::string_view kExifUuid = "JpgTiffExif->JP2";
constexpr std::string_view kIptcUuid = "\x33\xc7\xa4\xd2\xb8\x1d\x47\x23\xa0\xba\xf1\xa3\xe0\x97\xad\x38";
constexpr std::string_view kXmpUuid = "\xbe\x7a\xcf\xcb\x97\xa9\x42\xe8\x9c\x71\x99\x94\x91\xe3\xaf\xac";

/// The box holds two densities in pixels a metre, the vertical first. Each is a fraction times a power of 10.
std::optional<Resolution> resolution_in_box(std::string_view fields) {
  const auto density = [&](std::size_t axis) {
    const double denominator = load_big(fields, 4 * axis + 2, 2);
    const double power = std::pow(10, static_cast<std::int8_t>(load_big(fields, 8 + axis, 1)));
    return denominator == 0 ? 0 : load_big(fields, 4 * axis, 2) * power / denominator;
  };
  const auto rounded = [](double value) { return value > 1000 ? std::round(value) : value; };
  return from_pixels_per_metre(rounded(density(1)), rounded(density(0)));
}

std::string resolution_fields(const Resolution& resolution) {
  std::string fractions;
  std::string powers;
  for (const std::size_t axis : {1, 0}) {
    const double density = exact_pixels_per_metre(resolution)[axis];
    const double power = std::ceil(std::log10(density / UINT16_MAX));
    fractions += big_bytes(std::lround(density / std::pow(10, power)), 2) + big_bytes(1, 2);
    powers += static_cast<char>(power);
  }
  return fractions + powers;
}

void adopt_header_boxes(const InputFile& file, const Box& parent, Jp2Contents& contents, Header& header) {
  bool has_color = false;
  for (const Box& box : list_boxes(file, parent.begin, parent.end)) {
    if (box.type == "colr") {
      // Further colr boxes describe the same colour space in other ways.
      if (std::exchange(has_color, true)) continue;
      const std::string color = box.read(file);
      if (load_big(color, 0, 1) == 1)
        contents.color_space = static_cast<Jp2ColorSpace>(load_big(color, 3, 4));
      if (load_big(color, 0, 1) > 1 && color.size() > 3) header.metadata.icc = color.substr(3);
    } else if (box.type == "res ") {
      const std::vector<Box> kinds = list_boxes(file, box.begin, box.end);
      if (!kinds.empty()) header.metadata.resolution = resolution_in_box(kinds[0].read(file));
    } else if (box.type == "pclr") {
      contents.has_palette = true;
    } else if (box.type == "cdef") {
      contents.defines_channels = true;
    } else if (box.type != "ihdr" && box.type != "bpcc" && box.type != "cmap") {
      header.losses.push_back({"the " + box.type + " box of its header is left out"});
    }
  }
}

void adopt_other_box(const std::string& type, const std::string& data, Header& header) {
  const auto is_uuid = [&](std::string_view uuid) { return type == "uuid" && data.starts_with(uuid); };
  if (is_uuid(kExifUuid) && header.metadata.exif.empty())
    return adopt_exif(data.substr(kExifUuid.size()), header);
  if (is_uuid(kXmpUuid) && header.metadata.xmp.empty()) {
    header.metadata.xmp = data.substr(kXmpUuid.size());
  } else if (is_uuid(kIptcUuid)) {
    header.metadata.records.push_back(iptc_record(data.substr(kIptcUuid.size()), Container::jpeg2000));
  } else if (!adopt_geo_box(type, data, header.metadata)) {
    header.metadata.records.push_back(
        {Container::jpeg2000, type, data, type.substr(0, type.find(' ')) + " box"});
  }
}

std::string make_box(std::string_view type, std::string_view content) {
  return big_bytes(8 + content.size(), 4).append(type).append(content);
}

/// The cdef box says which channels are colours, and whether the last is alpha or an unspecified band.
std::string channel_box(PixelFormat format) {
  if (!format.has_alpha() && !format.has_extra_band()) return {};
  std::string fields = big_bytes(format.channels(), 2);
  for (int channel = 0; channel + 1 < format.channels(); ++channel)
    fields += big_bytes(channel, 2) + big_bytes(0, 2) + big_bytes(channel + 1, 2);
  fields += big_bytes(format.channels() - 1, 2) +
            (format.has_alpha() ? big_bytes(1, 2) + big_bytes(0, 2) : std::string(4, '\xff'));
  return make_box("cdef", fields);
}

}  // namespace

Jp2Contents adopt_boxes(const InputFile& file, Header& header, MetadataMeter& meter) {
  Jp2Contents contents;
  const std::vector<Box> boxes = list_boxes(file, 0, file.size());
  for (const Box& box : boxes) {
    if (box.type == "jp2h") {
      if (meter.admit(box.end - box.begin)) adopt_header_boxes(file, box, contents, header);
    } else if (box.type == "jp2c" && contents.codestream == 0) {
      contents.codestream = box.begin;
    } else if (is_among(box.type, {"jp2c", "mdat", "ftbl", "moov", "comp"})) {
      header.losses.push_back({"only the first of its images is read", Severity::data});
    } else if (!is_among(box.type, {"jP  ", "ftyp", "rreq", "free", "jpch", "jplh", "cidx", "fidx",
                                    "iptr"})) {  // these boxes describe or index the old codestream
      if (meter.admit(box.end - box.begin)) adopt_other_box(box.type, box.read(file), header);
    }
  }
  if (contents.codestream == 0) throw_truncated();
  note_trailer(file, boxes.back().end, header.losses);
  return contents;
}

std::string wrap_in_boxes(std::string_view codestream, Jpeg2000Depth depth, const Header& header) {
  using namespace std::string_literals;
  constexpr int kWavelets = 7;
  const Shape& shape = header.shape;
  const Metadata& metadata = header.metadata;
  const Jp2ColorSpace space = shape.format.color == Color::cmyk ? Jp2ColorSpace::cmyk
                              : shape.format.channels() > 2     ? Jp2ColorSpace::srgb
                                                                : Jp2ColorSpace::gray;
  std::string fields = make_box("ihdr", big_bytes(shape.height, 4) + big_bytes(shape.width, 4) +
                                            big_bytes(shape.format.channels(), 2) +
                                            big_bytes(depth.bits - 1 + (depth.is_signed ? 128 : 0), 1) +
                                            big_bytes(kWavelets, 1) + big_bytes(0, 2));
  fields +=
      make_box("colr", metadata.icc.empty() ? "\1\0\0"s + big_bytes(static_cast<std::uint32_t>(space), 4)
                                            : "\2\0\0"s + metadata.icc);
  fields += channel_box(shape.format);
  if (metadata.resolution && metadata.resolution->unit != Resolution::Unit::none)
    fields += make_box("res ", make_box("resc", resolution_fields(*metadata.resolution)));

  std::string bytes =
      make_box("jP  ", "\r\n\x87\n") + make_box("ftyp", "jp2 \0\0\0\0jp2 "s) + make_box("jp2h", fields);
  if (!metadata.exif.empty()) bytes += make_box("uuid", std::string(kExifUuid) + metadata.exif);
  if (!metadata.xmp.empty()) bytes += make_box("uuid", std::string(kXmpUuid) + metadata.xmp);
  for (const Record& record : metadata.records) {
    bytes += record.content == Content::iptc
                 ? make_box("uuid", std::string(kIptcUuid).append(photoshop_resource_content(record.data)))
                 : make_box(record.type, record.data);
  }
  // A box length of 0 means that the box extends to the end of the file.
  return bytes.append(big_bytes(codestream.size() + 8 > UINT32_MAX ? 0 : codestream.size() + 8, 4))
      .append("jp2c")
      .append(codestream);
}

}  // namespace imgfilt
