#pragma once

#include "core/base/orientation.h"
#include "core/ops/operations.h"

// A directive is a node that no backend computes. The plan carries it out, and gives a backend only graphs of
// operations and Sources.
namespace imgfilt {

/// A further image that the graph reads. Its node has no inputs: the plan supplies the rows.
struct Source {
  std::size_t id = 0;
  Size size;
  std::string what = "a further image";

  Description describe() const { return {"read " + what}; }
};

/// The input as it is in the slice `dz` further on. The node's border applies past the first and last slices.
struct Slice {
  int dz = 0;

  static constexpr bool kKeepsVoids = true;
  Description describe() const { return {"the slice at {:+}", numbers(dz)}; }
};

/// Offers two ways to one result. The first input is always right. The second is cheaper, and gives the same
/// samples outside of the `regions`. With no regions, it does so wherever all that it reads of the sources
/// lies on one side of their nodata value or, if they have none, is not transparent.
struct Shortcut {
  std::vector<Region> regions;

  static constexpr bool kKeepsVoids = true;
  static Description describe() { return {"take the cheaper way where it gives the same"}; }
};

// The next three run on the host, as the rows of their results are read.

/// Takes each pixel to another colour space, or labels to another type or to colours. The host does that, so
/// all backends agree.
struct Recolor {
  Recoloring apply;
  std::string what = "the colours to sRGB";

  Description describe() const { return {"convert " + what}; }
};

/// Lays the input on a larger image, all of whose other pixels are the same.
struct Pad {
  Size size;
  Region inside;
  std::vector<std::byte> fill;

  static constexpr bool kKeepsVoids = true;
  Description describe() const {
    return {"lay it at ({}, {}) on {}x{} pixels",
            numbers(inside.columns.begin, inside.rows.begin, size.width, size.height)};
  }
};

/// Mirrors the image, or turns it by quarters.
struct Turn {
  Orientation orientation;
  Size size;

  static constexpr bool kKeepsVoids = true;
  Description describe() const {
    const auto [columns, rows, transposes] = orientation;
    if (!transposes)
      return {!rows ? "swap left and right" : columns ? "turn it by 180 degrees" : "swap top and bottom"};
    return {columns == rows ? "mirror it in a diagonal"
            : rows          ? "turn it by 90 degrees"
                            : "turn it by 270 degrees"};
  }
};

/// The base of the directives that need their whole input before they can give any row. Each runs on the host
/// as a GlobalStep, which has a file of its own in core/global. One that changes the size has a member
/// `size`.
struct Global {
  bool spans_slices = false;  // its input is all slices of a volume
  bool joins_slices = false;  // and its result is one image
};

/// Takes EdgeCandidates, and gives white where a candidate is joined to a strong one, through any number of
/// others and in any of the eight directions. Other colour samples become 0, and alpha passes through.
struct Hysteresis : Global {
  static Description describe() { return {"trace the edges from the strong peaks through the weak ones"}; }
};

/// One image from the slices of a volume. It leaves out voids, and has one only where every slice does.
struct Project : Global {
  enum class Kind : std::uint8_t { max, min, mean, sum, median, stddev, all_flags };
  /// The user chooses among all but the last, which joins the bits of a plane of flags.
  static constexpr std::string_view kNames[] = {"max", "min", "mean", "sum", "median", "stddev"};

  explicit Project(Kind kind) : Global{true, true}, kind(kind) {}

  Kind kind;
  /// For a sum, a median or a deviation: colour is taken from the slices in which the pixel's alpha is not 0,
  /// and alpha is the greatest of all.
  bool skips_transparent = false;

  static constexpr bool kKeepsVoids = true;
  Description describe() const {
    return {"the " + std::string(kind == Kind::all_flags ? "flags" : kNames[static_cast<int>(kind)]) +
            " of all slices"};
  }
};

/// Which neighbours of a sample belong to its object.
enum class Connectivity : std::uint8_t { all, faces };

/// The base of the directives that work on objects. A pixel is foreground if one of its colours is a number
/// other than 0, and it is neither void nor transparent.
struct OnObjects : Global {
  Connectivity connectivity = Connectivity::all;
  bool by_value = false;  // neighbours belong together only if they are equal
};

/// Numbers the objects from 1, in the order of their first samples.
struct Label : OnObjects {
  static Description describe() { return {"number the objects"}; }
};

/// Gives `mark` in the objects that are kept, and 0 elsewhere.
struct Sieve : OnObjects {
  std::optional<std::uint64_t> least_area;  // without it, only the largest object is kept
  double mark = 1;

  Description describe() const {
    return least_area ? Description{"mark the objects of at least {} samples", numbers(*least_area)}
                      : Description{"mark the largest object"};
  }
};

/// Gives each small patch of one class the class of its largest neighbour. Here 0 is a class too.
struct MergePatches : OnObjects {
  std::uint64_t least_area = 0;

  static constexpr bool kKeepsVoids = true;

  Description describe() const {
    return {"merge patches of fewer than {} samples into a neighbour", numbers(least_area)};
  }
};

/// Gives 0 in the background that reaches the image's edge, and `mark` elsewhere.
struct FillHoles : Global {
  double mark = 1;

  static Description describe() { return {"mark the objects and their holes"}; }
};

/// The Euclidean distance from each sample to the nearest one of the background.
struct Distance : Global {
  std::array<double, 3> sides{1, 1, 1};  // of a voxel

  Description describe() const {
    return {"the distance to the background, in steps of {:.6g}, {:.6g} and {:.6g}",
            {sides.begin(), sides.end()}};
  }
};

/// Takes a Distance, and numbers the hills of each object whose peaks rise more than `depth` above the pass
/// to a higher one.
struct Watershed : OnObjects {
  double depth = 1;

  Description describe() const {
    return {"split the objects where the distance dips by more than {}", numbers(depth)};
  }
};

/// Interpolates each void from the nearest valid samples in eight directions, as far as `reach`.
struct FillVoids : Global {
  int reach = 0;
  bool picks = false;  // it takes the nearest of them

  static constexpr bool kKeepsVoids = true;

  Description describe() const { return {"fill the voids from up to {} pixels away", numbers(reach)}; }
};

using OperationOrDirective =
    OperationOr<Source, Slice, Shortcut, Recolor, Pad, Turn, Hysteresis, Project, Label, Sieve, MergePatches,
                FillHoles, Distance, Watershed, FillVoids>;

/// An operation that reads its inputs through windows, and so runs in strips with others. A Warp is none.
template <class Op>
concept IsOperation = requires {
  Op::template kAccepts<float, float>;
};

}  // namespace imgfilt
