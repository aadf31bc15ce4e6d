#pragma once

#include <functional>

#include "core/formats/color/cicp.h"
#include "core/formats/player.h"

namespace imgfilt {

/// What the module needs of the program.
struct JxlHost {
  /// Fewer bytes where the file ends.
  std::function<std::string(std::uint64_t offset, std::uint64_t count)> read;
  /// Is told where the image ends.
  std::function<void(std::uint64_t end, Losses&)> note_trailer;
  /// Throws unless an image may have this shape. It is asked before the library allocates for one.
  std::function<void(const Shape&, bool is_animation)> admit;
  /// As `MetadataMeter::admit`.
  std::function<bool(std::uint64_t bytes, std::uint64_t pieces)> admit_metadata;
  /// Of the pool's threads, so that the library starts none.
  void (*for_each_in_parallel)(int count, const std::function<void(int)>& work) = nullptr;
  int threads = 1;
  /// Turns linear sRGB floats into the colours of a profile.
  void (*apply_profile)(ConstBand linear, std::string_view profile, Band target) = nullptr;
};

/// Whether its headers have these code points. They have Display P3's primaries as 11, with a white of their
/// own.
inline bool jxl_states(Cicp cicp) {
  return std::ranges::count(std::array{1, 2, 9, 12}, cicp.primaries) > 0 &&
         std::ranges::count(std::array{1, 2, 8, 13, 16, 18}, cicp.transfer) > 0;
}

/// The library's planes of floats, a frame of floats, and the pixels.
inline std::uint64_t jxl_working_bytes(const Shape& shape) {
  return 56 * shape.pixels() + shape.bytes() + (16 << 20);
}

/// What the module offers. It leaves EXIF as the file has it, and throws a RunError with the cause.
class JxlLibrary {
 public:
  virtual std::size_t count_frames(const JxlHost& host) const = 0;
  /// Its pixels are upright.
  virtual std::shared_ptr<Player> open(JxlHost host) const = 0;
  /// The rows are aligned as an Image's are.
  virtual std::string encode(ConstBand image, const Header& header, const Coding& coding,
                             const JxlHost& host) const = 0;

 protected:
  ~JxlLibrary() = default;
};

}  // namespace imgfilt
