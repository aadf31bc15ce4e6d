#pragma once

#include <cmath>

#include "core/base/limits.h"
#include "core/formats/header.h"

namespace imgfilt {

/// An open file that is decoded a whole frame at a time, in order. A still image is its only frame.
class Player {
 public:
  virtual ~Player() = default;

  /// Decodes up to the frame with this index. The rows are valid until the next call.
  ConstBand frame(std::size_t index) {
    if (index + 1 < played_) played_ = 0;
    for (; played_ <= index; ++played_) shown_ = decode(played_);
    return shown_;
  }

  Header header;
  std::vector<Duration> durations;  // one for each frame; a still image needs none
  std::uint64_t working_bytes = 0;  // the memory that decoding will take
  std::uint64_t file_bytes = 0;     // how much of the file the player keeps in memory
  bool is_turned = false;           // the library has turned or mirrored the pixels to make them upright
  bool finds_losses_late = false;   // decoding may still add to `header.losses`

 protected:
  /// Decodes one frame. `index` is 0, or one more than in the last call.
  virtual ConstBand decode(std::size_t index) = 0;

 private:
  std::size_t played_ = 0;
  ConstBand shown_;
};

inline void check_frame_count(std::uint64_t frames) {
  if (frames > limits::kFrames) throw RunError("it has more frames than the limit of {}", limits::kFrames);
}

/// Rounds durations to a format's ticks so that the rounding errors do not accumulate.
class FrameClock {
 public:
  double advance(Duration duration, double ticks_per_second) {
    const double before = std::round(ticks_);
    ticks_ += duration.seconds() * ticks_per_second;
    return std::round(ticks_) - before;
  }

 private:
  double ticks_ = 0;
};

/// The settings with which a library writes a format that can be lossy.
struct Coding {
  std::optional<int> quality;  // empty for lossless
  int effort = 1;              // from 0 to 2, as in Compression
  int threads = 1;
};

/// Strips the prefix that HEIC and JPEG XL put before EXIF: four bytes that count further bytes to skip.
inline std::string exif_after_offset(std::string_view stored) {
  std::size_t offset = 0;
  for (const char byte : stored.substr(0, 4)) offset = offset << 8 | static_cast<std::uint8_t>(byte);
  return std::string(offset + 4 < stored.size() ? stored.substr(offset + 4) : stored);
}

/// Resizes `pixels` to hold an image without row padding, and returns a view of it.
inline Band rows_in(std::vector<std::byte>& pixels, const Shape& shape) {
  pixels.resize(shape.bytes());
  return {shape, {0, shape.height}, pixels.data(), shape.row_bytes()};
}

}  // namespace imgfilt
