#include "core/formats/png/chunks.h"

#include <isa-l/crc.h>
#include <zlib.h>

#include <cctype>
#include <charconv>
#include <new>
#include <set>

#include "core/base/spelling.h"
#include "core/formats/bytes.h"
#include "core/formats/decompressor.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/samples.h"

namespace imgfilt {
namespace {

using namespace std::string_view_literals;

// Drafts of the standard spelled the last two with a small final letter.
constexpr std::string_view kColorTypes[] = {"gAMA", "cHRM", "sRGB", "cICP", "mDCV", "cLLI", "mDCv", "cLLi"};
constexpr std::string_view kTextTypes[] = {"tEXt", "zTXt", "iTXt"};
constexpr std::string_view kRawProfile = "Raw profile type ";
constexpr std::string_view kXmpKeyword = "XML:com.adobe.xmp";

/// Returns nothing if the stream is damaged. The output is metered as it grows, since it can be huge.
std::optional<std::string> inflate_all(std::string_view packed, MetadataMeter& meter) {
  Decompressor stream(Decompressor::Scheme::zlib);
  stream.start([&] { return std::exchange(packed, {}); });
  std::string bytes;
  std::uint8_t piece[16 << 10];
  for (std::size_t size = sizeof piece; size == sizeof piece;) {
    try {
      size = stream.read_up_to(piece);
    } catch (const RunError&) {
      return std::nullopt;
    }
    if (meter.admit(size, 0)) bytes += as_text(piece, size);
  }
  return bytes;
}

std::string deflate_all(std::string_view bytes) {
  uLongf size = compressBound(bytes.size());
  std::string packed(size, 0);
  if (compress(unsigned_data(packed), &size, unsigned_data(bytes), bytes.size()) != Z_OK)
    throw std::bad_alloc();
  return packed.substr(0, size);
}

std::string_view text_after(std::string_view text, char terminator) {
  const std::size_t at = text.find(terminator);
  return at == std::string_view::npos ? std::string_view() : text.substr(at + 1);
}

/// Returns the decompressed content of a text or iCCP chunk, or nothing if the chunk is damaged.
std::optional<std::string> content_of(const Chunk& chunk, MetadataMeter& meter) {
  const std::string_view rest = text_after(chunk.data, 0);
  if (chunk.type == "tEXt") return std::string(rest);
  if (rest.size() < 2) return std::nullopt;
  if (chunk.type != "iTXt") return inflate_all(rest.substr(1), meter);
  const std::string_view text = text_after(text_after(rest.substr(2), 0), 0);
  return rest[0] == 0 ? std::string(text) : inflate_all(text, meter);
}

/// ImageMagick and GIMP keep profiles as text: a name and a length on a line each, then hexadecimal digits.
std::string from_raw_profile(std::string_view text) {
  std::string digits(text_after(text_after(text_after(text, '\n'), '\n'), '\n'));
  std::erase(digits, '\n');
  std::string bytes(digits.size() / 2, 0);
  for (std::size_t i = 0; i < bytes.size(); ++i)
    std::from_chars(&digits[2 * i], &digits[2 * i] + 2, unsigned_data(bytes)[i], 16);
  return bytes;
}

/// ImageMagick and GDAL repeat each EXIF field as a text chunk.
Content content_for_keyword(std::string_view keyword) {
  if (is_location_field(keyword)) return Content::place;
  if (keyword.starts_with("date:") ||
      is_among(keyword, {"Author", "Copyright", "Creation Time", "Software", "Disclaimer", "Source",
                         "exif:Artist", "exif:Copyright", "Raw profile type icc", "Raw profile type icm"}))
    return Content::technical;
  const bool repeats_exif = keyword.starts_with("exif:") || keyword.starts_with("EXIF_");
  // These copies are lists of numbers, or are otherwise encoded, so no word can be found in them.
  const bool is_encoded = keyword.ends_with("MakerNote") || keyword.ends_with("UserComment") ||
                          keyword.find("XP") != keyword.npos;
  if ((repeats_exif && !is_encoded) ||
      is_among(lower_case(keyword), {"title", "description", "comment", "warning"}))
    return Content::prose;
  return keyword.starts_with(kRawProfile) ? Content::unknown : Content::unknown_text;
}

/// Nearly every PNG names its software and date. Losing those texts, or the copies of EXIF, is harmless.
Record text_record(const Chunk& chunk, std::string content) {
  const auto is = [&](std::string_view keyword) { return chunk.data.starts_with(keyword); };
  const std::string_view keyword = chunk.data.c_str();
  const bool is_geometry = is("exif:Orientation") || is("exif:PixelX") || is("exif:PixelY") ||
                           is("exif:ExifImage") || is("exif:SubjectArea") || is("exif:SubjectLocation") ||
                           is("exif:FocalPlane") || is("exif:RelatedImage");
  const bool is_harmless = is("Software") || is("date:") || is("exif:");
  // A maker note is written as a list of decimal numbers, in which a preview cannot be detected.
  const Depends depends = is_geometry                      ? Depends::orientation
                          : keyword.ends_with("MakerNote") ? Depends::values
                                                           : Depends::nothing;
  const Content kind = content_for_keyword(keyword);
  return {Container::png,
          chunk.type,
          chunk.data,
          "PNG text",
          is_harmless ? Severity::harmless : Severity::metadata,
          depends,
          kind == Content::place || is(kRawProfile) || is_text(content) ? kind : Content::unknown,
          is(kRawProfile) ? from_raw_profile(content) : std::move(content)};
}

/// ImageMagick keeps Photoshop's resources whole, with their thumbnail and their copy of EXIF. It may also
/// store the IPTC datasets a second time, either bare or wrapped in a resource.
void adopt_raw_resources(std::string_view bytes, Header& header, MetadataMeter& meter) {
  std::vector<Record>& records = header.metadata.records;
  const auto is_iptc = [](const Record& record) { return record.content == Content::iptc; };
  const bool had_iptc = std::ranges::any_of(records, is_iptc);
  const std::ptrdiff_t earlier = std::ssize(records);
  adopt_photoshop_resources(
      bytes.starts_with('\x1c') ? make_photoshop_resource(kIptcResource, bytes) : std::string(bytes), header,
      meter, Container::png);
  if (had_iptc)
    records.erase(std::remove_if(records.begin() + earlier, records.end(), is_iptc), records.end());
}

std::string raw_resources_chunk(const Metadata& metadata) {
  const std::string resources = photoshop_resources(metadata);
  if (resources.empty()) return {};
  return make_chunk("tEXt",
                    fmt::format("{}8bim{}\n8bim\n{:8}\n{:02x}\n", kRawProfile, '\0', resources.size(),
                                fmt::join(std::span(unsigned_data(resources), resources.size()), "")));
}

void adopt_text(const Chunk& chunk, std::set<std::string>& seen, Header& header, MetadataMeter& meter) {
  const std::string_view keyword = chunk.data.c_str();
  const std::string profile(keyword.starts_with(kRawProfile) ? keyword.substr(kRawProfile.size()) : "");
  std::optional<std::string> content = content_of(chunk, meter);
  const std::string name = profile == "exif" || profile == "APP1"       ? "EXIF"
                           : profile == "xmp" || keyword == kXmpKeyword ? "XMP"
                           : profile == "8bim" || profile == "iptc"     ? profile
                                                                        : "text";
  if (!content) return header.losses.push_back({"its " + name + " data is damaged, and is left out"});
  if (name == "text") return header.metadata.records.push_back(text_record(chunk, std::move(*content)));
  // Only the first chunk of each kind is used, since later ones repeat it.
  if (!seen.insert(name).second || (name == "EXIF" && !header.metadata.exif.empty())) return;
  if (!profile.empty()) *content = from_raw_profile(*content);
  if (name == "EXIF") return adopt_exif(*content, header);
  name == "XMP" ? void(header.metadata.xmp = std::move(*content))
                : adopt_raw_resources(*content, header, meter);
}

/// Readers assume sRGB by default, so dropping a chunk that describes sRGB loses nothing.
bool describes_srgb(const Chunk& chunk) {
  const auto is_near = [&](std::initializer_list<int> expected) {
    constexpr int kTolerance = 1000;  // in units of 1/100,000
    std::size_t offset = 0;
    return chunk.data.size() == 4 * expected.size() && std::ranges::all_of(expected, [&](std::int64_t value) {
             return std::abs(load_big(chunk.data, std::exchange(offset, offset + 4), 4) - value) <=
                    kTolerance;
           });
  };
  if (chunk.type == "gAMA") return is_near({45455});
  if (chunk.type == "cHRM") return is_near({31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000});
  return chunk.type == "sRGB" || (chunk.type == "cICP" && chunk.data == "\1\15\0\1"sv);
}

std::optional<Resolution> resolution_of(std::string_view physical) {
  if (physical.size() != 9) return std::nullopt;
  const double x = load_big(physical, 0, 4);
  const double y = load_big(physical, 4, 4);
  const auto resolution = from_pixels_per_metre(x, y);
  return !resolution || physical[8] == 1 ? resolution : Resolution{x, y};
}

std::string physical_of(const Resolution& resolution) {
  const auto [x, y] = pixels_per_metre(resolution);
  return big_bytes(x, 4) + big_bytes(y, 4) + big_bytes(resolution.unit == Resolution::Unit::none ? 0 : 1, 1);
}

struct KnownChunk {
  std::string_view type;
  std::string_view name;
  Severity severity;
  Depends depends = Depends::nothing;
};

constexpr KnownChunk kKnownChunks[] = {
    {"bKGD", "background colour", Severity::harmless, Depends::pixel_format},
    {"sBIT", "significant bits", Severity::harmless, Depends::values},
    {"hIST", "histogram", Severity::harmless, Depends::values},
    {"sPLT", "suggested palette", Severity::harmless},
    {"tIME", "time of change", Severity::harmless},
    {"vpAg", "page size", Severity::harmless, Depends::orientation},
    {"caNv", "page size", Severity::harmless, Depends::orientation},
    {"oFFs", "position (oFFs)", Severity::calibration, Depends::orientation},
    {"sCAL", "scale (sCAL)", Severity::calibration, Depends::orientation},
    {"pCAL", "calibration (pCAL)", Severity::calibration, Depends::units},
    {"sTER", "stereo layout", Severity::metadata, Depends::orientation}};

void adopt_other_chunk(const Chunk& chunk, Header& header) {
  Record record{Container::png, chunk.type, chunk.data, chunk.type + " chunk"};
  // The standard lets an editor copy an unknown chunk only if the fourth letter of its type is lower case.
  const bool is_safe_to_copy = std::islower(chunk.type[3]) != 0;
  if (const auto* known = std::ranges::find(kKnownChunks, chunk.type, &KnownChunk::type);
      known != std::end(kKnownChunks)) {
    record.name = known->name;
    record.severity = known->severity;
    record.depends = known->depends;
    record.content = Content::technical;
  } else if (chunk.type == "iDOT" || chunk.type == "orNT") {
    return;  // Apple's index of the old pixels, and ImageMagick's copy of the orientation
  } else if (chunk.type == "caBX" || chunk.type == "dSIG") {
    return header.losses.push_back({"its signature (" + chunk.type + ") no longer holds, and is left out"});
  } else if (!is_safe_to_copy) {
    return header.losses.push_back(
        {"its " + record.name + " depends on the old pixels, and is left out", Severity::data});
  }
  header.metadata.records.push_back(std::move(record));
}

std::string palette_chunks(const Palette& palette) {
  std::string colors;
  std::string alphas;
  for (const auto& entry : palette) {
    for (std::size_t c = 0; c < 4; ++c)
      (c < 3 ? colors : alphas) += static_cast<char>(rescale(entry[c], 65535, 255));
  }
  alphas.resize(alphas.find_last_not_of('\xff') + 1);
  return (colors.empty() ? "" : make_chunk("PLTE", colors)) +
         (alphas.empty() ? "" : make_chunk("tRNS", alphas));
}

}  // namespace

ChunkHeader ChunkHeader::at(const InputFile& file, std::uint64_t offset) {
  const std::string head = file.read(offset, 8);
  ChunkHeader chunk{offset, load_big(head, 0, 4), head.substr(4)};
  if (!std::ranges::all_of(chunk.type, [](unsigned char letter) { return std::isalpha(letter) != 0; }))
    throw_damaged("a chunk has no proper type");
  if (chunk.end() > file.size()) throw_truncated();
  return chunk;
}

std::string ChunkHeader::read(const InputFile& file) const {
  std::string data = file.read(data_offset(), length);
  check(file, update_crc(update_crc(0, type), data));
  return data;
}

std::string ChunkHeader::read_small(const InputFile& file) const {
  constexpr std::uint32_t kMostBytes = 64 << 10;
  if (length > kMostBytes) throw_damaged("its " + type + " chunk is too large");
  return read(file);
}

void ChunkHeader::check(const InputFile& file, std::uint32_t crc) const {
  if (crc != load_big(file.read(end() - 4, 4), 0, 4))
    throw_damaged("its " + type + " chunk fails its checksum");
}

std::uint32_t update_crc(std::uint32_t crc, std::string_view bytes) {
  return crc32_gzip_refl(crc, unsigned_data(bytes), bytes.size());
}

std::string start_chunk(std::string_view type) { return std::string(4, 0).append(type); }

std::string end_chunk(std::string chunk) {
  chunk.replace(0, 4, big_bytes(chunk.size() - 8, 4));
  chunk += big_bytes(update_crc(0, std::string_view(chunk).substr(4)), 4);
  return chunk;
}

std::string make_chunk(std::string_view type, std::string_view data) {
  return end_chunk(start_chunk(type).append(data));
}

void adopt_chunks(const std::vector<Chunk>& chunks, Header& header, MetadataMeter& meter) {
  Metadata& metadata = header.metadata;
  std::set<std::string> seen;
  for (const Chunk& chunk : chunks) {
    if (chunk.type == "iCCP") {
      if (!seen.insert("ICC").second) continue;
      metadata.icc = content_of(chunk, meter).value_or("");
      if (metadata.icc.empty())
        header.losses.push_back({"its ICC profile is damaged, and is left out", Severity::appearance});
    } else if (chunk.type == "eXIf") {
      adopt_exif(chunk.data, header);
    } else if (chunk.type == "pHYs") {
      metadata.resolution = resolution_of(chunk.data);
    } else if (std::ranges::count(kColorTypes, chunk.type) > 0) {
      const bool is_full_range_cicp =
          chunk.type == "cICP" && chunk.data.size() == 4 && chunk.data.ends_with("\0\1"sv);
      metadata.records.push_back({is_full_range_cicp ? Container::cicp : Container::png, chunk.type,
                                  chunk.data, "PNG colour chunks",
                                  describes_srgb(chunk) ? Severity::implied : Severity::appearance,
                                  Depends::nothing, Content::technical});
    } else if (std::ranges::count(kTextTypes, chunk.type) > 0) {
      adopt_text(chunk, seen, header, meter);
    } else {
      adopt_other_chunk(chunk, header);
    }
  }
  // Code points rank above a profile, and both rank above the other colour chunks.
  const bool has_code_points = std::ranges::count(chunks, "cICP", &Chunk::type) > 0;
  for (Record& record : metadata.records) {
    const bool is_outranked =
        has_code_points ? record.type == "gAMA" || record.type == "cHRM" : !metadata.icc.empty();
    if (record.severity == Severity::appearance && is_outranked) record.severity = Severity::implied;
  }
}

std::string chunks_before_pixels(Header header, Losses& losses) {
  Metadata& metadata = header.metadata;
  // bKGD and sBIT describe the decoder's 8-bit samples, so they would be wrong for packed samples.
  if (header.stored_type().is_packed())
    std::erase_if(metadata.records,
                  [](const Record& record) { return record.type == "bKGD" || record.type == "sBIT"; });
  std::string bytes;
  const auto add_records = [&](bool are_after_palette) {
    for (const Record& record : metadata.records) {
      const bool is_after =
          record.type == "bKGD" || record.type == "hIST" || std::ranges::count(kTextTypes, record.type) > 0;
      if ((record.container == Container::png || record.container == Container::cicp) &&
          record.type != kPhotoshopResource && is_after == are_after_palette)
        bytes += make_chunk(record.type, record.data);
    }
  };
  add_records(false);
  if (!metadata.icc.empty())
    bytes += make_chunk("iCCP", std::string("ICC profile\0\0"sv) + deflate_all(metadata.icc));
  bytes += palette_chunks(header.palette);
  if (metadata.resolution && suits_whole_numbers(exact_pixels_per_metre(*metadata.resolution), INT32_MAX)) {
    bytes += make_chunk("pHYs", physical_of(*metadata.resolution));
  } else {
    state_resolution_in_exif(metadata, losses);
  }
  if (!metadata.exif.empty()) bytes += make_chunk("eXIf", metadata.exif);
  if (!metadata.xmp.empty())
    bytes += make_chunk("iTXt", std::string(kXmpKeyword) + std::string(5, 0) + metadata.xmp);
  add_records(true);
  return bytes + raw_resources_chunk(metadata);
}

}  // namespace imgfilt
