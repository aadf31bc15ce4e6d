#include "core/formats/whole_image.h"

#include "core/formats/metadata/exif.h"
#include "core/formats/metadata/xmp.h"

namespace imgfilt {
namespace {

class FrameDecoder final : public Decoder {
 public:
  FrameDecoder(std::shared_ptr<Player> player, std::size_t index)
      : player_(std::move(player)), index_(index) {
    header_ = player_->header;
    if (index < player_->durations.size()) header_.duration = player_->durations[index];
  }

  void read(Band band) override {
    copy_rows(player_->frame(index_), band);
    header_.losses = player_->header.losses;
  }
  bool finds_losses_late() const override { return player_->finds_losses_late; }
  int skip_to(Region wanted) override { return wanted.rows.begin; }

 private:
  std::shared_ptr<Player> player_;
  std::size_t index_;
};

}  // namespace

FileBytes admit_whole(const DecodeRequest& request, std::uint64_t width, std::uint64_t height,
                      std::uint64_t bytes_a_pixel) {
  request.memory.admit(width, height);
  request.memory.take(request.file.size() + width * height * bytes_a_pixel, kHeldWhole);
  return request.file.read_all(request.memory.is_rehearsal());
}

PageList number_frames(std::uint64_t count) {
  check_frame_count(count);
  return {0, std::max<std::uint64_t>(count, 1)};
}

std::unique_ptr<Decoder> decode_frame(const DecodeRequest& request, std::size_t index,
                                      const std::function<std::shared_ptr<Player>()>& open) {
  const bool is_open = request.player != nullptr;
  const std::shared_ptr<Player> player = is_open ? request.player : open();
  // The metadata is already in memory: a library has read it, or an earlier frame's decoder has.
  if (!request.metadata.admit_rest(player->header.metadata)) player->header.metadata = {};
  request.memory.admit(player->header.shape.width, player->header.shape.height);
  request.memory.take(player->working_bytes + (is_open ? player->file_bytes : 0), kHeldWhole);
  if (index > 0 && index >= player->durations.size()) throw_damaged("it has fewer frames than it says");
  if (player->durations.size() > 1) request.player = player;
  return std::make_unique<FrameDecoder>(player, index);
}

void adopt_repeated_exif(Player& player) {
  Header& header = player.header;
  const bool is_turned = player.is_turned;
  Metadata& metadata = header.metadata;
  if (metadata.exif.empty()) return;
  const int own = header.orientation;
  adopt_exif(std::exchange(metadata.exif, {}), header);
  const int repeated = std::exchange(header.orientation, own);
  if (own != 1 || repeated == 1) return;
  if (!is_turned)
    header.losses.push_back({"its EXIF orientation is left out, since this format's viewers ignore it"});
  const bool transposed = is_turned && Orientation::of_exif(repeated).transposes;
  const Shape& shape = header.shape;
  turn_exif_upright(metadata.exif, is_turned ? repeated : 1,
                    transposed ? Shape{shape.height, shape.width} : shape);
  turn_xmp_upright(metadata.xmp, transposed, header.losses);
}

Coding coding_for(const EncodeRequest& request, const Header& header) {
  const EncodeSettings& settings = request.settings;
  const bool is_lossless = settings.is_lossless || (header.storage.is_lossless && !settings.quality);
  const int usual = std::max(kUsualQuality, header.storage.jpeg_quality);
  return {is_lossless ? std::nullopt : std::optional(settings.quality.value_or(usual)),
          static_cast<int>(settings.compression.value_or(Compression::fast)), request.threads};
}

int WholeImageEncoder::begin_page(const Header& header, MemoryLease& memory) {
  header_ = header;
  const Shape& shape = header.shape;
  const std::uint64_t bytes_a_pixel =
      working_.bytes_a_pixel > 0
          ? working_.bytes_a_pixel
          : std::uint64_t{is_integer(shape.format.type) ? 11U : 4U} * shape.format.channels();
  // The memory covers the image and up to three copies of the file.
  memory.take(4 * shape.bytes() + bytes_a_pixel * shape.pixels() + working_.fixed,
              "this format cannot be written in strips, and");
  if (memory.is_rehearsal() && !header.is_alone())
    request_.memory.take(working_.kept_bytes_a_pixel * shape.pixels(), "");
  image_ = Image(shape);
  return default_block_rows(shape);
}

void WholeImageEncoder::write(ConstBand rows, const Block& /*block*/) {
  copy_rows(rows, image_.band().part(rows.rows));
  // The file is written here and not in `finish`, because the page's memory lease has ended by then.
  if (rows.rows.end == rows.shape.height) request_.file.write(make_bytes_(request_, header_, image_.band()));
}

}  // namespace imgfilt
