#pragma once

#include "core/formats/codec.h"
#include "core/formats/header.h"
#include "core/image/image.h"

// For the formats whose libraries take and give whole images.
namespace imgfilt {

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

/// The file's bytes, once the limits allow them and an image of this size.
inline std::string admit_whole(const DecodeRequest& request, std::uint64_t width, std::uint64_t height,
                               std::uint64_t bytes_a_pixel) {
  request.memory.admit(width, height);
  request.memory.take(request.file.size() + width * height * bytes_a_pixel,
                      "this format cannot be read in strips, and");
  return request.file.read(0, request.file.size());
}

/// Gathers the rows, and writes the file that `make_file` makes of them.
class WholeImageEncoder final : public Encoder {
 public:
  using MakeFile = std::string (*)(const EncodeRequest&, Header&, Band image);

  WholeImageEncoder(const EncodeRequest& request, MakeFile make_file, std::uint64_t library_bytes = 0)
      : request_(request), make_file_(make_file), library_bytes_(library_bytes) {}

  int begin_page(const Header& header, MemoryLease& memory) override {
    header_ = header;
    const Shape& shape = header.shape;
    // The image, the file in up to three copies, and the library's working memory, as measured on noise.
    const std::uint64_t working = is_integer(shape.format.type) ? 11 : 4;
    memory.take(4 * shape.bytes() + working * shape.row_samples() * shape.height + library_bytes_,
                "this format cannot be written in strips, and");
    image_ = Image(shape);
    return usual_block_rows(shape);
  }

  void write(ConstBand rows, const Block& /*block*/) override {
    copy_rows(rows, image_.band().part(rows.rows));
    // Not in `finish`, since the page's memory lease has ended by then.
    if (rows.rows.end == rows.shape.height) request_.file.write(make_file_(request_, header_, image_.band()));
  }

 private:
  EncodeRequest request_;
  MakeFile make_file_;
  std::uint64_t library_bytes_;  // that loading the library takes
  Header header_;
  Image image_;
};

}  // namespace imgfilt
