#include "core/formats/codecs.h"
#include "core/formats/heif/items.h"
#include "core/formats/heif/library.h"
#include "core/formats/metadata/exif.h"
#include "core/formats/whole_image.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

/// libavif and libheif copy the metadata as they open a file. A rehearsal with no memory for that copy uses
/// this player instead, which claims at least as much memory as the real image needs.
struct RehearsalPlayer final : Player {
  explicit RehearsalPlayer(Size size) {
    header.shape = {size.width, size.height, {SampleType::u16, Color::rgba}};
    working_bytes = 12 * header.shape.bytes() + (32 << 20);
  }
  ConstBand decode(std::size_t /*index*/) override { throw std::logic_error("a rehearsal has read pixels"); }
};

template <class Library>
std::unique_ptr<Decoder> decode_heif(const DecodeRequest& request, const std::string& module) {
  constexpr bool kIsAvif = std::is_same_v<Library, AvifLibrary>;
  return decode_frame(request, request.page, [&]() -> std::shared_ptr<Player> {
    HeifSurvey survey = survey_items(request.file, kIsAvif);
    FileBytes bytes = admit_whole(request, 1, 1, 0);
    if (!request.metadata.admit(survey.metadata_bytes))
      return std::make_shared<RehearsalPlayer>(survey.largest_image);
    std::shared_ptr<Player> player =
        module_library<Library>(module).open(std::move(bytes), survey.primary, request.settings.threads);
    Header& header = player->header;
    const char* library = kIsAvif ? "libavif" : "libheif";
    if (survey.has_alpha_per_tile && !header.shape.format.has_alpha())
      throw RunError("each of its tiles has its own alpha, which this {} would leave out", library);
    if (survey.tracks.has_false_alpha && header.shape.format.has_alpha())
      throw RunError("this {} would take its depth map or other auxiliary track for alpha", library);
    header.losses = std::move(survey.losses);
    header.plays = survey.tracks.plays;
    adopt_repeated_exif(*player);
    return player;
  });
}

std::string make_avif(const EncodeRequest& request, Header& header, Band image) {
  int& bits = header.storage.bits;
  if (image.shape.format.type == SampleType::u16 && (bits == 0 || bits > 12)) {
    if (request.settings.is_lossless)
      throw RunError("AVIF holds at most 12 bits, so it cannot be lossless; write JPEG XL or PNG");
    request.losses.push_back(
        {"AVIF holds no 16-bit samples: they are scaled to 12 bits", Severity::appearance});
  }
  bits = image.shape.format.type == SampleType::u8 ? 8 : bits > 0 && bits <= 10 ? 10 : 12;
  state_resolution_in_exif(header.metadata, request.losses);
  return module_library<AvifLibrary>("avif").encode(image, header, coding_for(request, header));
}

}  // namespace

PageList list_avif_frames(const InputFile& file, Losses& /*losses*/) {
  return number_frames(survey_tracks(file).frames);
}

std::unique_ptr<Decoder> decode_avif(const DecodeRequest& request) {
  return decode_heif<AvifLibrary>(request, "avif");
}

std::unique_ptr<Decoder> decode_heic(const DecodeRequest& request) {
  return decode_heif<HeicLibrary>(request, "heic");
}

std::unique_ptr<Encoder> encode_avif(const EncodeRequest& request) {
  return std::make_unique<WholeImageEncoder>(request, make_avif, WorkingMemory{48 << 20, 80});
}

}  // namespace imgfilt
