#pragma once

#include <string>

#include "core/formats/metadata/meter.h"
#include "core/io/input_file.h"

// The boxes that a JP2 file wraps its codestream in.
namespace imgfilt {

/// The standard's numbers.
enum class Jp2ColorSpace : std::uint32_t { unstated = 0, cmyk = 12, srgb = 16, gray = 17, sycc = 18 };

struct Jp2Contents {
  std::uint64_t codestream = 0;  // its offset
  Jp2ColorSpace color_space = Jp2ColorSpace::unstated;
  bool has_palette = false;
  bool defines_channels = false;
};

/// Puts the metadata in `header`.
Jp2Contents adopt_boxes(const InputFile& file, Header& header, MetadataMeter& meter);

/// The whole file.
std::string wrap_in_boxes(std::string_view codestream, const Header& header);

}  // namespace imgfilt
