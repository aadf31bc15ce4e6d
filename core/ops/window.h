#pragma once

#include <string_view>

#include "core/ops/operation.h"

namespace imgfilt {

enum class WindowShape : std::uint8_t { square, disk, diamond, cross };
inline constexpr std::string_view kWindowShapeNames[] = {"square", "disk", "diamond", "cross"};

/// A position relative to the pixel that is being computed.
struct Offset {
  int dx = 0;
  int dy = 0;
};

/// The cells that a filter reads around each pixel. A window has at least one cell.
struct Window {
  struct Run {
    int dy = 0;
    Span columns;

    bool operator==(const Run&) const = default;
  };

  std::vector<Run> runs;  // in reading order; two in one row never touch

  /// `width` and `height` must be odd.
  static Window centred(int width, int height, WindowShape shape = WindowShape::square);
  /// `cells` must be in reading order.
  static Window of_cells(const std::vector<Offset>& cells);

  int area() const;
  std::vector<Offset> cells() const;
  Halo halo() const;
  /// Returns the window turned by 180° about the pixel.
  Window mirrored() const;

  /// Whether the window fills the whole rectangle of its halo.
  bool is_rectangle() const;
  /// For each distance from the centre row, how far the window reaches to either side. Empty unless the
  /// window is symmetric both ways, has no holes and never widens outwards, as is true of every named shape.
  std::vector<int> reaches() const;
  /// The cells that enter the window when it moves down a row, and the equally many that leave it. Both lists
  /// are relative to the new position.
  std::pair<std::vector<Offset>, std::vector<Offset>> entering_and_leaving() const;

  /// For `explain`: "5x3", or "13 cells within 5x5".
  std::string describe() const;
  bool operator==(const Window&) const = default;
};

/// A window in each of several slices, which are centred on the pixel's own slice.
struct Window3d {
  std::vector<Window> layers;

  /// Makes a window that lies in the pixel's own slice only.
  Window3d(Window window) : layers{std::move(window)} {}
  explicit Window3d(std::vector<Window> all) : layers(std::move(all)) {}
  /// The sides must be odd. WindowShape::disk gives a ball.
  static Window3d centred(int width, int height, int depth, WindowShape shape);

  int radius() const { return static_cast<int>(layers.size()) / 2; }
  double area() const;
  Window3d mirrored() const;
  bool has_centre() const;
};

}  // namespace imgfilt
