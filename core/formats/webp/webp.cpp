#include <set>

#include "core/files/module.h"
#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/metadata/exif.h"
#include "core/formats/webp/library.h"
#include "core/formats/whole_image.h"

namespace imgfilt {
namespace {

const WebpLibrary& webp_library() { return module_library<WebpLibrary>("webp"); }

/// Calls `visit(type, offset, size)` for each of RIFF's chunks, and returns where they end.
template <class Visit>
std::uint64_t for_each_riff_chunk(const InputFile& file, const Visit& visit) {
  const std::uint64_t end = std::uint64_t{8} + load_little(file.read(4, 4), 0, 4);
  if (end > file.size()) throw_truncated();
  for (std::uint64_t offset = 12; offset + 8 <= end;) {
    const std::string head = file.read(offset, 8);
    visit(head.substr(0, 4), offset + 8, load_little(head, 4, 4));
    offset += 8 + round_up<std::uint64_t>(load_little(head, 4, 4), 2);
  }
  return end;
}

void adopt_webp_chunks(const InputFile& file, Header& header) {
  Metadata& metadata = header.metadata;
  std::set<std::string> seen;
  for_each_riff_chunk(file, [&](const std::string& type, std::uint64_t offset, std::uint64_t size) {
    if (type.starts_with("VP8") || type == "ALPH" || type == "ANIM" || type == "ANMF") return;
    std::string* const shared = type == "ICCP"   ? &metadata.icc
                                : type == "EXIF" ? &metadata.exif
                                : type == "XMP " ? &metadata.xmp
                                                 : nullptr;
    if (type == "C2PA")
      return header.losses.push_back({"its content credentials no longer hold, and are left out"});
    // libwebp writes one chunk of each type.
    if (!seen.insert(type).second)
      return header.losses.push_back(
          {"its second " + readable(type) + " chunk is left out", Severity::calibration});
    if (shared == nullptr)
      return metadata.records.push_back(
          {Container::webp, type, file.read(offset, size), readable(type) + " chunk"});
    if (type == "EXIF") return adopt_exif(file.read(offset, size), header);
    *shared = file.read(offset, size);
  });
}

std::string make_webp(const EncodeRequest& request, Header& header, Band image) {
  const EncodeSettings& settings = request.settings;
  const bool was_lossy = header.storage.webp_lossy || header.storage.jpeg_quality > 0;
  const bool may_lose = settings.compression.value_or(Compression::small) == Compression::small;
  Metadata& metadata = header.metadata;
  state_resolution_in_exif(metadata, request.losses);
  std::vector<Chunk> chunks{{"ICCP", metadata.icc}, {"EXIF", metadata.exif}, {"XMP ", metadata.xmp}};
  std::erase_if(chunks, [](const Chunk& chunk) { return chunk.data.empty(); });
  for (const Record& record : metadata.records) chunks.push_back({record.type, record.data});
  return webp_library().encode(
      image, !settings.quality && was_lossy && may_lose ? kUsualQuality : settings.quality, chunks);
}

}  // namespace

std::vector<PageKey> list_webp_frames(const InputFile& file, Losses& losses) {
  std::vector<PageKey> frames;
  const std::uint64_t end =
      for_each_riff_chunk(file, [&](const std::string& type, std::uint64_t, std::uint64_t) {
        if (type == "ANMF") frames.push_back(frames.size());
      });
  note_trailer(file, end, losses);
  return frames.empty() ? std::vector<PageKey>{0} : frames;
}

std::unique_ptr<Decoder> decode_webp(const DecodeRequest& request) {
  const std::string bytes = admit_whole(request, 1, 1, 0);
  const WebpContents contents = webp_library().inspect(bytes);
  request.memory.admit(contents.width, contents.height);
  request.memory.take(std::uint64_t{8} * contents.width * contents.height,
                      "WebP cannot be read in strips, and");
  Header header{.storage = {.webp_lossy = contents.lossy}};
  adopt_webp_chunks(request.file, header);
  return std::make_unique<RasterDecoder>(
      contents.animated ? webp_library().decode_frame(bytes, static_cast<int>(request.page))
                        : webp_library().decode(bytes),
      std::move(header));
}

std::unique_ptr<Encoder> encode_webp(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, make_webp);
}

}  // namespace imgfilt
