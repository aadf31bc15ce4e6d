#pragma once

#include "core/filters/lowering.h"
#include "core/filters/side_image.h"

// The filters that resize, turn and place, and the parts that they share.
namespace imgfilt {

enum class ResizeKernel : std::uint8_t { lanczos, cubic, linear, box, nearest };

/// A side or a percentage that is not given is 0.
struct ResizeBox {
  int width = 0;
  int height = 0;
  double percent = 0;
};

/// How a picture is made to fill a box of another shape.
enum class Fit : std::uint8_t { exact, cover, pad };

/// Where one rectangle lies in another.
enum class Anchor : std::uint8_t {
  center,
  north,
  south,
  east,
  west,
  northeast,
  northwest,
  southeast,
  southwest
};
inline constexpr std::string_view kAnchorNames[] = {"center",    "north",     "south",     "east",     "west",
                                                    "northeast", "northwest", "southeast", "southwest"};

/// A margin on every side, or else a size to reach.
using Padding = std::variant<int, Size>;

/// In pixels, or in percent of the picture's width.
struct Length {
  double value = 0;
  bool is_percent = false;
};

enum class TurnedSize : std::uint8_t { all, same, inside };
enum class WarpKernel : std::uint8_t { cubic, linear, lanczos, nearest };
/// Clockwise from the top left. They make a convex quadrilateral.
using Corners = std::array<std::array<double, 2>, 4>;

// lower_size.cpp
void lower_crop(GraphBuilder& builder, Region kept, std::optional<Anchor> anchor = {});
void lower_pad(GraphBuilder& builder, Padding canvas, std::optional<Anchor> anchor);
void lower_trim(GraphBuilder& builder, Tone tone);
void lower_resize(GraphBuilder& builder, ResizeBox box, ResizeKernel kernel, std::optional<Fit> fit,
                  bool only_shrinks, std::optional<Anchor> anchor);
/// Throws a RunError past the limit.
Size checked_size(double width, double height);
Size resized(Size image, ResizeBox target, bool is_exact, bool only_shrinks = false);
/// Puts a rectangle at its place in another, at least `margin` from the edges, as the picture is shown.
Region anchored(const GraphBuilder& builder, Size inner, Size outer, Anchor anchor, int margin = 0);

// lower_turn.cpp
void lower_rotate(GraphBuilder& builder, double degrees, TurnedSize size, WarpKernel kernel);
void lower_mirror(GraphBuilder& builder, Axis axis);
void lower_deskew(GraphBuilder& builder, double limit, WarpKernel kernel);
void lower_warp(GraphBuilder& builder, const Corners& corners, ResizeBox box, WarpKernel kernel);

// resampling.cpp

/// Where the samples of a resampled row or column lie in the original.
struct Spacing {
  double scale;      // the original's samples for each new one
  double shift = 0;  // how much further on they lie than if each sample were in the middle of its cell
  bool is_chroma = false;
};

double weight_at(ResizeKernel kernel, double offset);
/// Adds one pass, whose result is in floats.
void add_resample(GraphBuilder& builder, Axis axis, int length, ResizeKernel kernel, Spacing spacing);
/// Whether resampling must weigh the colours of the builder's result by its alpha.
bool weighs_alpha(GraphBuilder& builder);
/// Adds the result at another size, and leaves its meaning alone.
void add_resizing(GraphBuilder& builder, Size size, ResizeKernel kernel, bool is_weighted);
void lower_pixelate(GraphBuilder& builder, int side);
/// Divides premultiplied colour by its alpha.
std::string straightening_formula(PixelFormat format);

// background.cpp

/// Takes an sRGB colour to the levels of a grey, RGB or CMYK image with this meaning.
std::function<std::array<double, 4>(std::array<double, 3>)> levels_of_srgb(const Meaning& meaning,
                                                                           PixelFormat format);
/// The bytes of the pixel that new area of the builder's result gets.
std::vector<std::byte> new_area_pixel(GraphBuilder& builder);

// region.cpp and overlay.cpp

/// Rectangles, which may overhang the image, or a mask.
using Selection = std::variant<std::vector<Region>, NamedImage>;
/// Makes the filter leave all but the selection as it is.
void confine(Filter& filter, const Selection& selection);
/// Puts the samples of `before` back outside of these rectangles.
void keep_outside(GraphBuilder& builder, Value before, const std::vector<Region>& rectangles);

struct Watermark {
  NamedImage image;
  std::optional<Anchor> anchor;
  Length width;
  double opacity = 1;
  Length margin;
};
void lower_overlay(GraphBuilder& builder, const Watermark& mark);
/// The pixels of the builder's result that it covers.
Region region_of(const GraphBuilder& builder, const Watermark& mark);

}  // namespace imgfilt
