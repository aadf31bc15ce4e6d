#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/io/input_file.h"

// A reader puts everything of a file that is not a pixel in one of three places: the metadata that several
// formats share, a Record, or a Loss. `output_header` then ticks off what the output holds.
namespace imgfilt {

/// How much it matters if something does not reach the output.
enum class Severity : std::uint8_t {
  harmless,     // not at all
  implied,      // not at all, since readers assume the same; stripping keeps it
  metadata,     // it gets a warning
  appearance,   // it gets a warning, since the picture looks otherwise without it; stripping keeps it
  calibration,  // it gives samples their place or their unit, so the input may not be replaced
  data,         // likewise for a picture or a measurement, even when metadata is stripped
};

/// Something of the input that is not in the output.
struct Loss {
  std::string text;  // a clause, as in "its mask is left out"
  Severity severity = Severity::metadata;
  Hint hint = Hint::none;
  std::uint64_t samples = 0;  // that it affects, if those were counted

  bool stops_in_place() const { return severity >= Severity::calibration; }
};

using Losses = std::vector<Loss>;

/// The kinds of place that hold records. JPEG and TIFF both have one for Photoshop's.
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
  cicp,  // the formats that state colour by code points share that record
};

/// What must stay the same for a record to stay true.
enum class Depends : std::uint8_t { nothing, orientation, pixel_format, values, pages };

/// What a record is known to hold. That decides whether it outlives a filter, and the stripping of the
/// location.
enum class Content : std::uint8_t {
  unknown,       // it may hold anything
  unknown_text,  // text, which may mean anything
  technical,     // settings, measurements, dates and credit
  prose,         // a title, a caption or a comment
  place,
  iptc,  // datasets of all these kinds
};

/// A segment, chunk, field, box or attribute that passes through as it is.
struct Record {
  Container container;
  std::string type;  // in the container's own terms
  std::string data;
  std::string name;  // for people; it follows "its"
  Severity severity = Severity::metadata;
  Depends depends = Depends::nothing;
  Content content = Content::unknown;
  std::string decoded;  // what `data` holds, if that is compressed, in pieces, or written in digits

  std::string_view plain() const { return decoded.empty() ? data : decoded; }
};

/// Sorts them, and keeps the gravest of those with one text.
void drop_repeated_losses(Losses& losses);

/// The CRC-64 of all of a file's bytes.
std::uint64_t checksum_of(const InputFile& file);

/// Whether the bytes are all zeros, all 0xff or white space.
bool is_padding(const InputFile& file, std::uint64_t begin, std::uint64_t end);

/// Notes what follows the image's end, unless that is padding.
void note_trailer(const InputFile& file, std::uint64_t image_end, Losses& losses);

/// A type's bytes as a name: they are kept if they are printable, and else become dots.
std::string readable(std::string_view bytes);

}  // namespace imgfilt
