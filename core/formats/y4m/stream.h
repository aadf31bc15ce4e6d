#pragma once

#include <string>
#include <vector>

#include "core/io/input_file.h"
#include "core/meaning/meaning.h"

// A YUV4MPEG2 stream is a line of tags, then frames. A frame is a line that starts with FRAME, then planes.
namespace imgfilt {

/// How a plane's samples stand for light, as in ITU-T H.273: a level v is stored as `zero + v * span`. Luma
/// runs from 0 to 1, and chroma from -0.5 to 0.5.
struct PlaneLevels {
  double zero;
  double span;
};

/// The weights of the primaries in luma.
struct ColorMatrix {
  float red;
  float blue;

  float green() const { return 1 - red - blue; }
  /// Red less luma is this multiple of its chroma, and blue likewise.
  float red_gain() const { return 2 * (1 - red); }
  float blue_gain() const { return 2 * (1 - blue); }
  bool operator==(const ColorMatrix&) const = default;
};

inline constexpr ColorMatrix kBt601{0.299F, 0.114F}, kBt709{0.2126F, 0.0722F}, kBt2020{0.2627F, 0.0593F};

struct Y4mHeader {
  explicit Y4mHeader(const InputFile& file);

  std::size_t planes() const { return layout == "mono" ? 1 : layout == "444alpha" ? 4 : 3; }
  /// The plane's horizontal and vertical subsampling factors.
  std::array<int, 2> subsampling(std::size_t plane) const;
  /// Where the plane's samples lie within their blocks of pixels, as fractions of a block in x and y.
  std::array<double, 2> siting(std::size_t plane) const;
  /// The format states no matrix. Players take BT.709 for high definition, and BT.601 for smaller sizes.
  ColorMatrix matrix() const;
  /// The levels of the plane's samples once `expand_depth` has been applied.
  PlaneLevels levels(std::size_t plane) const;
  Shape shape_of(std::size_t plane) const;
  std::uint64_t frame_bytes() const;
  /// The header of this video with samples of this type. A depth that ffmpeg does not know is raised.
  Y4mHeader with_type(SampleType type) const;
  /// A pixel's width over its height, if the header states that.
  std::optional<double> pixel_aspect() const;
  /// Changes the size. If the picture was stretched, the pixel aspect changes so that it keeps its shape.
  void resize(Size new_size, const Placement& placement);
  /// Throws if no tag names the layout at this depth.
  std::string line() const;

  Size size;
  std::string layout = "420";
  std::string siting_name = "jpeg";  // of 4:2:0; the others are mpeg2 and paldv
  int bits = 8;
  bool is_full_range = false;
  std::optional<ColorMatrix> stated_matrix;  // by the user
  bool is_interlaced = false;                // in some frames or in all
  std::vector<std::string> tags;
  std::uint64_t first_frame = 0;  // the offset of the first FRAME line
};

/// Returns the FRAME line at this offset, including its newline, or an empty string at the end of the stream.
std::string read_frame_line(const InputFile& file, std::uint64_t offset);
std::size_t count_y4m_frames(const InputFile& file);

/// Shifts samples of 9 to 15 bits to the top of u16, and rounds them back.
void expand_depth(Band plane, int bits);
void reduce_depth(Band plane, int bits);

}  // namespace imgfilt
