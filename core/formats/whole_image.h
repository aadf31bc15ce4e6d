#pragma once

#include "core/base/image.h"
#include "core/formats/codec.h"
#include "core/formats/player.h"

// For the formats whose libraries take and give whole images.
namespace imgfilt {

/// Gives out the rows of an image that was decoded whole.
class RasterDecoder final : public Decoder {
 public:
  RasterDecoder(Raster raster, Header header) : raster_(std::move(raster)) {
    header_ = std::move(header);
    header_.shape = raster_.band.shape;
  }

  /// For a rehearsal, which reads no rows.
  RasterDecoder(const Shape& shape, Header header) : RasterDecoder(Raster{{shape}}, std::move(header)) {}

  void read(Band band) override { copy_rows(raster_.band, band); }

 private:
  Raster raster_;
};

/// The file's bytes, once the limits allow them and an image of this size.
FileBytes admit_whole(const DecodeRequest& request, std::uint64_t width, std::uint64_t height,
                      std::uint64_t bytes_a_pixel);

/// The keys of so many frames, from 0, once the limit allows them.
PageList number_frames(std::uint64_t count);

/// The frames of an animation share the player that `open` gives, so each is decoded once.
std::unique_ptr<Decoder> decode_frame(const DecodeRequest& request, std::size_t index,
                                      const std::function<std::shared_ptr<Player>()>& open);

/// For a format that turns the picture by its own means, so that EXIF's orientation only repeats it. Takes
/// the EXIF data as the library gave it. `is_turned` says that the library has applied the orientation.
void adopt_repeated_exif(Header& header, bool is_turned);

/// For AVIF and JPEG XL. Like JPEG they are lossy, unless the input or the user chose otherwise.
Coding coding_for(const EncodeRequest& request, const Header& header);

/// What a library needs while it writes, as measured on noise.
struct WorkingMemory {
  std::uint64_t fixed = 0;
  std::uint64_t a_pixel = 0;  // if 0, what WebP, JPEG 2000 and OpenEXR need
  /// The most that it keeps of each frame until the last. It takes what it really keeps by itself.
  std::uint64_t kept_a_pixel = 0;
};

/// Gathers the rows of each page, and writes the bytes that `make_bytes` makes of them.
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
