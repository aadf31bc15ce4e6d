#pragma once

#include <cstdint>
#include <string>

#include "core/base/error.h"
#include "core/io/input_file.h"

// A decoder puts everything in a file that is not a pixel in one of three places: the metadata that several
// formats share, a Record, or a Loss. `output_header` then works out which of these the output can hold.
namespace imgfilt {

/// The kinds of container that hold records. Both JPEG and TIFF files can have a Photoshop container.
enum class Container : std::uint8_t {
  jpeg,
  png,
  tiff,
  photoshop,
  netpbm,
  webp,
  bmp,
  jpeg2000,
  exr,
  radiance,
  npy,
  fits,
  gif,
  jxl,
  y4m,
  zarr,
  side_file,  // a file beside the image, such as a world file
  cicp,       // shared by all formats that describe colour by CICP code points
};

/// What must stay unchanged for a record to remain valid.
enum class Depends : std::uint8_t { nothing, orientation, pixel_format, units, values, pages };

/// What a record is known to hold. This decides whether the record is kept after filtering, and when the
/// location is stripped.
enum class Content : std::uint8_t {
  unknown,       // any data
  unknown_text,  // text of unknown meaning
  technical,     // settings, measurements, dates and credit
  prose,         // a title, a caption or a comment
  place,
  iptc,  // IPTC datasets, which may be of any of these kinds
};

/// A segment, chunk, field, box or attribute that passes through as it is.
struct Record {
  Container container;
  std::string type;  // in the container's own terms
  std::string data;
  std::string name;  // for messages, where it follows "its"
  Severity severity = Severity::metadata;
  Depends depends = Depends::nothing;
  Content content = Content::unknown;
  std::string decoded;  // the plain form of `data`, if `data` is compressed, split or written in digits

  std::string_view plain() const { return decoded.empty() ? data : decoded; }
};

/// Sorts the losses, and keeps only the most severe of those with the same text and hint.
void drop_repeated_losses(Losses& losses);

/// The CRC-64 of all of a file's bytes.
std::uint64_t checksum_of(const InputFile& file);

/// Whether each byte in the range is 0, 0xff or white space.
bool is_padding(const InputFile& file, std::uint64_t begin, std::uint64_t end);

/// Records a loss for any bytes after the image's end, unless they are padding.
void note_trailer(const InputFile& file, std::uint64_t image_end, Losses& losses);

/// Makes a chunk or box type fit for a message: at most 40 bytes, with dots for unprintable ones.
std::string readable(std::string_view bytes);

}  // namespace imgfilt
