#pragma once

#include <string>
#include <vector>

#include "core/base/sample.h"
#include "core/base/span.h"

// An operation is a struct of parameters, with these members:
//
//   kAccepts<In, Out>  Whether it occurs with these sample types. Backends compile only those.
//   halo()             How far its window reaches. An operation that reads only its own pixel, and keeps the
//                      channels, has `kPointwiseInputs` instead: its number of inputs, 1 or 2.
//   size, window()     Only if it changes the size: the size of its output, and what `Node::window` gives.
//   kNeedsPosition     Only if it depends on `v.x` and `v.y`, and so cannot be computed outside the image.
//   kReadsAlpha        Only if it reads `v.alpha` or `v.is_alpha`. Its kernels then take 2 or 4 channels.
//   kKeepsVoids        Only if it moves samples unchanged, so that voids keep their nodata value.
//   describe()         Its words for `explain`.
//   at<Out>(v)         The definition of one output sample. Backends may compute it in any way that gives the
//                      same bits. `v(dx, dy)` is the input in the same channel, with the border applied, and
//                      `v.alpha(dx, dy)` is the last channel there; both offsets default to 0. `v.is_alpha`
//                      says whether this is the last channel. `v.second()` is the second input, which has
//                      type Out, or the operation's `Second` if it names one. `v.of_input(index, dx, dy)` is
//                      any input, as an In.
//   put_pixel(v, out)  Instead of `at`, if the operation has `kMakesWholePixels`. It reads through
//                      `v.in_channel(channel, dx, dy)`.
//
// Only Warp, which has no window, is defined in another way.
namespace imgfilt {

/// How far a window reaches from its pixel. It is the longer side on each axis, so that the samples which a
/// reflecting border repeats are always within it.
struct Halo {
  int x = 0;
  int y = 0;
};

struct Description {
  std::string pattern;  // with a `{}` for each number
  std::vector<double> numbers;
  std::vector<double> weights;  // shown after the words, as a matrix
  int weight_rows = 1;
};

template <class... Numbers>
std::vector<double> numbers(Numbers... each) {
  return {static_cast<double>(each)...};
}

template <class Op>
concept Pointwise = Op::kPointwiseInputs >
0;

template <class Op>
concept HasOwnSize = std::is_same_v<decltype(Op::size), Size>;
template <class Op>
concept NeedsPosition = Op::kNeedsPosition;
template <class Op>
concept ReadsAlpha = Op::kReadsAlpha;
template <class Op>
concept MakesWholePixels = Op::kMakesWholePixels;
template <class Op>
concept KeepsVoids = Op::kKeepsVoids;

template <class Op, class Out>
struct SecondOf {
  using Type = Out;
};
template <class Op, class Out>
requires(sizeof(typename Op::Second) > 0) struct SecondOf<Op, Out> {
  using Type = typename Op::Second;
};
template <class Op, class Out>
using SecondInput = typename SecondOf<Op, Out>::Type;

template <class Type, class... Choices>
inline constexpr bool kIsAnyOf = (std::is_same_v<Type, Choices> || ...);
template <class Sample>
inline constexpr bool kIsFileType = kIsAnyOf<Sample, std::uint8_t, std::uint16_t, float>;
template <class In, class Out>
inline constexpr bool kKeepsFileType = kIsFileType<In>&& std::is_same_v<In, Out>;

}  // namespace imgfilt
