#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/io/input_file.h"

// YUV4MPEG2 is a line of tags, and then frames: each a line that starts with FRAME, and its planes.
namespace imgfilt {

struct Y4mHeader {
  explicit Y4mHeader(const InputFile& file);

  std::size_t planes() const { return layout == "mono" ? 1 : layout == "444alpha" ? 4 : 3; }
  /// Across and down.
  std::array<int, 2> subsampling(std::size_t plane) const;
  Shape shape_of(std::size_t plane) const;
  std::uint64_t frame_bytes() const;
  /// Takes the size and the type of filtered luma.
  void follow(const Shape& luma);
  std::string line() const;

  Size size;
  std::string layout = "420";
  int bits = 8;
  std::vector<std::string> tags;
  std::uint64_t first_frame = 0;  // its offset
};

/// The line that starts the frame at this offset, with its end. It is empty where the stream ends.
std::string read_frame_line(const InputFile& file, std::uint64_t offset);
std::size_t count_y4m_frames(const InputFile& file);

/// Scales samples of 9 to 15 bits to the full range of u16, and back.
void expand_depth(Band plane, int bits);
void reduce_depth(Band plane, int bits);

}  // namespace imgfilt
