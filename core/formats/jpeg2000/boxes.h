#pragma once

#include <string>

#include "core/formats/jpeg2000/library.h"
#include "core/formats/metadata/meter.h"
#include "core/io/input_file.h"

// The boxes that a JP2 file wraps its codestream in.
namespace imgfilt {

/// The values are the standard's enumerated colour spaces.
enum class Jp2ColorSpace : std::uint32_t { unstated = 0, cmyk = 12, srgb = 16, gray = 17, sycc = 18 };

struct Jp2Contents {
  std::uint64_t codestream = 0;  // the offset of the codestream
  Jp2ColorSpace color_space = Jp2ColorSpace::unstated;
  bool has_palette = false;
  bool defines_channels = false;
};

/// Reads the file's boxes, and puts the metadata in `header`.
Jp2Contents adopt_boxes(const InputFile& file, Header& header, MetadataMeter& meter);

/// Returns a whole JP2 file.
std::string wrap_in_boxes(std::string_view codestream, Jpeg2000Depth depth, const Header& header);

}  // namespace imgfilt
