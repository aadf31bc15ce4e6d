#include <set>

#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/metadata/exif.h"
#include "core/formats/webp/library.h"
#include "core/formats/whole_image.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

const WebpLibrary& webp_library() { return module_library<WebpLibrary>("webp"); }

/// Calls `visit(type, offset, size)` for each RIFF chunk, and returns the offset at which the chunks end.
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

void adopt_webp_chunks(const InputFile& file, Header& header, MetadataMeter& meter) {
  Metadata& metadata = header.metadata;
  std::set<std::string> seen;
  for_each_riff_chunk(file, [&](const std::string& type, std::uint64_t offset, std::uint64_t size) {
    if (type.starts_with("VP8") || type == "ALPH" || type == "ANIM" || type == "ANMF" || !meter.admit(size))
      return;
    // ImageMagick 6 ends the name of the XMP chunk with a 0.
    std::string* const shared = type == "ICCP"            ? &metadata.icc
                                : type == "EXIF"          ? &metadata.exif
                                : type.starts_with("XMP") ? &metadata.xmp
                                                          : nullptr;
    if (type == "C2PA")
      return header.losses.push_back({"its content credentials no longer hold, and are left out"});
    // libwebp writes one chunk of each type.
    if (!seen.insert(shared == &metadata.xmp ? "XMP " : type).second)
      return header.losses.push_back(
          {"its second " + readable(type) + " chunk is left out", Severity::calibration});
    if (shared == nullptr)
      return metadata.records.push_back(
          {Container::webp, type, file.read(offset, size), readable(type) + " chunk"});
    if (type == "EXIF") return adopt_exif(file.read(offset, size), header);
    *shared = file.read(offset, size);
  });
}

/// Keeps the compressed frames until the last one arrives, because the file starts with its total size.
class WebpWriter {
 public:
  std::string operator()(const EncodeRequest& request, Header& header, Band image) {
    constexpr double kLongestMilliseconds = (1 << 24) - 1;
    const EncodeSettings& settings = request.settings;
    const bool was_lossy = header.storage.is_lossy || header.storage.jpeg_quality > 0;
    const bool may_lose =
        settings.compression.value_or(Compression::small) == Compression::small && !settings.is_lossless;
    frames_.push_back(
        {webp_library().compress(
             image, !settings.quality && was_lossy && may_lose ? kUsualQuality : settings.quality),
         static_cast<int>(std::min(clock_.advance(header.duration, 1000), kLongestMilliseconds))});
    // The frames are copied twice as the file is put together.
    if (!header.is_alone())
      request.memory.take(3 * frames_.back().bytes.size(),
                          "an animated WebP is held until its last frame, and");
    if (!header.is_last()) return {};
    Metadata& metadata = header.metadata;
    state_resolution_in_exif(metadata, request.losses);
    std::vector<Chunk> chunks{{"ICCP", metadata.icc}, {"EXIF", metadata.exif}, {"XMP ", metadata.xmp}};
    std::erase_if(chunks, [](const Chunk& chunk) { return chunk.data.empty(); });
    for (const Record& record : metadata.records) chunks.push_back({record.type, record.data});
    return webp_library().assemble(
        frames_, static_cast<int>(std::min<std::uint32_t>(header.plays, UINT16_MAX)), chunks);
  }

 private:
  std::vector<WebpFrame> frames_;
  FrameClock clock_;
};

}  // namespace

PageList list_webp_frames(const InputFile& file, Losses& losses) {
  std::uint64_t frames = 0;
  std::uint64_t others = 0;
  const std::uint64_t end =
      for_each_riff_chunk(file, [&](const std::string& type, std::uint64_t, std::uint64_t) {
        type == "ANMF" ? check_frame_count(++frames) : check_piece_count(++others);
      });
  note_trailer(file, end, losses);
  return number_frames(frames);
}

std::unique_ptr<Decoder> decode_webp(const DecodeRequest& request) {
  return decode_frame(request, request.page, [&] {
    std::shared_ptr<Player> player = webp_library().open(admit_whole(request, 1, 1, 0));
    adopt_webp_chunks(request.file, player->header, request.metadata);
    return player;
  });
}

std::unique_ptr<Encoder> encode_webp(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, WebpWriter(), WorkingMemory{.kept_bytes_a_pixel = 13});
}

}  // namespace imgfilt
