#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/band.h"

namespace imgfilt {

struct Jpeg2000Component {
  enum class Alpha : std::uint8_t { none, straight, premultiplied };

  const std::int32_t* samples;
  std::int64_t left, top, width, height;  // counted in the component's own samples
  std::int64_t step_x, step_y;            // the pixels that one sample covers
  int bits;
  bool is_signed;
  Alpha alpha;
};

struct Jpeg2000Image {
  std::int64_t left, top;
  std::vector<Jpeg2000Component> components;  // with any palette applied, and colours first
  std::shared_ptr<void> owner;
};

/// Signed samples are carried bit for bit in the unsigned type of their size.
struct Jpeg2000Depth {
  int bits;
  bool is_signed;
};

/// The OpenJPEG module's interface. It works on bytes in memory, and throws a RunError that gives the cause.
struct Jpeg2000Library {
  Jpeg2000Image (*decode)(std::string_view bytes, bool is_boxed);
  /// Returns a lossless codestream, without boxes.
  std::string (*encode)(ConstBand image, Jpeg2000Depth depth);
};

}  // namespace imgfilt
