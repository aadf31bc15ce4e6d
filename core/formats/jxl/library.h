#pragma once

#include <functional>

#include "core/formats/color/cicp.h"
#include "core/formats/player.h"

namespace imgfilt {

/// The services that the module needs from the program.
struct JxlHost {
  /// Reads from the input file, and returns fewer bytes at its end.
  std::function<std::string(std::uint64_t offset, std::uint64_t count)> read;
  /// Records a loss for any bytes after `end`, where the image ends.
  std::function<void(std::uint64_t end, Losses&)> note_trailer;
  /// Throws unless an image may have this shape. It is called before libjxl allocates the image.
  std::function<void(const Shape&, bool is_animation)> admit;
  /// Forwards to `MetadataMeter::admit`.
  std::function<bool(std::uint64_t bytes, std::uint64_t pieces)> admit_metadata;
  /// Runs work on the program's thread pool, so that libjxl starts no threads.
  void (*for_each_in_parallel)(int count, const std::function<void(int)>& work) = nullptr;
  int threads = 1;
  /// Turns linear sRGB floats into the colours of a profile.
  void (*apply_profile)(ConstBand linear, std::string_view profile, Band target) = nullptr;
};

/// Whether a JPEG XL header can express these code points. It stores Display P3 (12) as primaries 11 with a
/// separate white point.
inline bool jxl_can_express(Cicp cicp) {
  return std::ranges::count(std::array{1, 2, 9, 12}, cicp.primaries) > 0 &&
         std::ranges::count(std::array{1, 2, 8, 13, 16, 18}, cicp.transfer) > 0;
}

/// The memory that decoding takes: libjxl's planes of floats, a frame of floats, and the pixels.
inline std::uint64_t jxl_working_bytes(const Shape& shape) {
  return 56 * shape.pixels() + shape.bytes() + (16 << 20);
}

/// The libjxl module's interface. It leaves EXIF as the file has it, and throws a RunError with the cause.
struct JxlLibrary {
  std::size_t (*count_frames)(const JxlHost& host);
  /// The player gives pixels that are already turned upright.
  std::shared_ptr<Player> (*open)(JxlHost host);
  /// The rows must be aligned like those of an Image.
  std::string (*encode)(ConstBand image, const Header& header, const Coding& coding, const JxlHost& host);
};

}  // namespace imgfilt
