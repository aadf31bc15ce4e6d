#pragma once

#include <string>
#include <vector>

#include "core/io/input_file.h"

// A YUV4MPEG2 stream is a line of tags, then frames. A frame is a line that starts with FRAME, then planes.
namespace imgfilt {

struct Y4mHeader {
  explicit Y4mHeader(const InputFile& file);

  std::size_t planes() const { return layout == "mono" ? 1 : layout == "444alpha" ? 4 : 3; }
  /// The plane's horizontal and vertical subsampling factors.
  std::array<int, 2> subsampling(std::size_t plane) const;
  Shape shape_of(std::size_t plane) const;
  std::uint64_t frame_bytes() const;
  /// Updates the header to the size and sample type of the filtered luma plane.
  void follow(const Shape& luma);
  std::string line() const;

  Size size;
  std::string layout = "420";
  int bits = 8;
  std::vector<std::string> tags;
  std::uint64_t first_frame = 0;  // the offset of the first FRAME line
};

/// Returns the FRAME line at this offset, including its newline, or an empty string at the end of the stream.
std::string read_frame_line(const InputFile& file, std::uint64_t offset);
std::size_t count_y4m_frames(const InputFile& file);

/// Scales samples of 9 to 15 bits to the full range of u16, and back.
void expand_depth(Band plane, int bits);
void reduce_depth(Band plane, int bits);

}  // namespace imgfilt
