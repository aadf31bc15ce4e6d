#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/image/border.h"
#include "core/image/pixel_format.h"
#include "core/image/span.h"
#include "core/ops/operations.h"

namespace imgfilt {

/// How far a window reaches from its pixel. It is the longer side on each axis, so that the samples which a
/// reflecting border repeats are always within it.
struct Halo {
  int x = 0;
  int y = 0;
};

/// A band with fewer rows than this for each row of the halo spends too much of its work on the halo.
inline constexpr int kRowsPerHaloRow = 4;

/// Bounds on whole numbers. Both ends include 0, which a zero border feeds in.
struct Bounds {
  double least = 0;
  double greatest = 0;

  double magnitude() const { return std::max(-least, greatest); }
};

struct Node {
  Operation operation;
  Border border = Border::replicate;
  PixelFormat input;
  PixelFormat output;
  /// Present when every input sample is known to be a whole number.
  std::optional<Bounds> input_bounds;
  /// The earlier step whose input this one reads too, at the same pixel.
  std::optional<std::size_t> original;
  /// Which of the user's filters the step belongs to.
  std::size_t filter = 0;

  Halo halo() const;
  /// For a Convolve of whole numbers: bounds on its sum and every partial sum, before the offset.
  std::optional<Bounds> sum_bounds() const;
};

/// What is to be computed for an image of one shape. No steps at all is a copy.
struct Graph {
  Shape input;
  std::vector<Node> steps;

  Shape output() const { return steps.empty() ? input : input.with(steps.back().output); }
  Halo halo() const;

  /// All steps of a chain wrap or none does. Each result is then periodic like its input, so a backend can
  /// compute places outside the image instead of fetching them from the far side.
  bool wraps() const { return !steps.empty() && steps.front().border == Border::wrap; }

  /// The input rows that a source band must hold to give `output_rows`.
  Span source_rows(Span output_rows) const;

  Graph prefix(std::size_t step_count) const;
};

}  // namespace imgfilt
