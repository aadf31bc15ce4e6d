#pragma once

#include "core/base/image.h"
#include "core/formats/codec.h"
#include "core/formats/player.h"

// Adapters for the formats whose libraries decode and encode only whole images.
namespace imgfilt {

inline constexpr char kHeldWhole[] = "this format cannot be read in strips, and";

/// Gives out the rows of an image that was decoded whole.
class RasterDecoder final : public Decoder {
 public:
  RasterDecoder(Raster raster, Header header) : raster_(std::move(raster)) {
    header_ = std::move(header);
    header_.shape = raster_.band.shape;
  }

  void read(Band band) override { copy_rows(raster_.band, band); }

 private:
  Raster raster_;
};

/// Checks the file and an image of this size against the limits, and returns the file's bytes.
FileBytes admit_whole(const DecodeRequest& request, std::uint64_t width, std::uint64_t height,
                      std::uint64_t bytes_a_pixel);

/// Checks `count` against the frame limit, and returns keys from 0 for that many frames, or at least one.
PageList number_frames(std::uint64_t count);

/// Returns a frame's decoder. All frames share the player that `open` returns, so each is decoded once.
std::unique_ptr<Decoder> decode_frame(const DecodeRequest& request, std::size_t index,
                                      const std::function<std::shared_ptr<Player>()>& open);

/// Adopts the raw EXIF in the header, for a format that has its own orientation field, which EXIF's
/// orientation only repeats.
void adopt_repeated_exif(Player& player);

/// The settings for AVIF and JPEG XL, which are lossy like JPEG unless the input or the user chose otherwise.
Coding coding_for(const EncodeRequest& request, const Header& header);

/// The memory that a library needs while it encodes, as measured on noise.
struct WorkingMemory {
  std::uint64_t fixed = 0;
  std::uint64_t bytes_a_pixel = 0;  // 0 selects a default that suits WebP, JPEG 2000 and OpenEXR
  /// A rehearsal's bound on what is kept of each frame until the last. A real run reserves the actual size.
  std::uint64_t kept_bytes_a_pixel = 0;
};

/// Collects the rows of each page, and writes the bytes that `make_bytes` returns for the whole page.
class WholeImageEncoder final : public Encoder {
 public:
  using MakeBytes = std::function<std::string(const EncodeRequest&, Header&, Band image)>;

  WholeImageEncoder(const EncodeRequest& request, MakeBytes make_bytes, WorkingMemory working = {})
      : request_(request), make_bytes_(std::move(make_bytes)), working_(working) {}

  int begin_page(const Header& header, MemoryLease& memory) override;
  void write(ConstBand rows, const Block& block) override;

 private:
  EncodeRequest request_;
  MakeBytes make_bytes_;
  WorkingMemory working_;
  Header header_;
  Image image_;
};

}  // namespace imgfilt
