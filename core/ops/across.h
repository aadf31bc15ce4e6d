#pragma once

#include <optional>

#include "core/ops/smooth.h"
#include "core/ops/voids.h"
#include "core/ops/window.h"

// Operations on any number of inputs of one format, which are mostly the slices of a volume.
namespace imgfilt {

/// Combines the samples that the inputs have at one position, in the order of the inputs.
struct Across {
  enum class Kind : std::uint8_t { least, greatest, sum, smooth };

  Kind kind = Kind::sum;
  int count = 1;  // the number of inputs
  Smooth smooth;  // used by Kind::smooth, and centred on the middle input

  /// Extrema keep the input's type (u8, u16 or f32), smoothing gives f32, and sums are in i32 or f64.
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<Out, double> ||
                                   (std::is_integral_v<In> && std::is_same_v<Out, std::int32_t>) ||
                                   (kIsFileType<In> && kIsAnyOf<Out, In, float>);
  static Halo halo() { return {}; }

  Description describe() const {
    if (kind == Kind::smooth)
      return {"blur across slices, weights from the middle outwards:", {}, smooth.describe().weights};
    return {std::string(kind == Kind::sum     ? "sum"
                        : kind == Kind::least ? "minimum"
                                              : "maximum") +
                " of {} images",
            numbers(count)};
  }

  /// Computes every kind except Kind::smooth.
  template <class Out, class Input>
  static constexpr Out join(Kind kind, int count, const Input& input) {
    if constexpr (kIsFileType<Out>) {
      auto best = order_key(input(0));
      for (int index = 1; index < count; ++index) {
        const auto key = order_key(input(index));
        best = (kind == Kind::greatest ? key > best : key < best) ? key : best;
      }
      return from_order_key<Out>(best);
    } else {
      double sum = 0;
      for (int index = 0; index < count; ++index) sum += input(index);
      return to_sample<Out>(sum);
    }
  }

  template <class Out, class Samples>
  Out at(const Samples& v) const {
    if constexpr (std::is_same_v<Out, float>) {
      const auto along = [&](int dx, int dy) { return static_cast<float>(v.of_input(count / 2 + dx + dy)); };
      if (kind == Kind::smooth) return smooth.at<float>(along);
    }
    return join<Out>(kind, count, [&](int index) { return v.of_input(index); });
  }
};

/// A place in the window of one of the inputs.
struct Cell {
  int input;
  int dx;
  int dy;
};

inline std::vector<Cell> cells_of(const std::vector<Window>& windows) {
  std::vector<Cell> all;
  for (std::size_t input = 0; input < windows.size(); ++input) {
    for (const auto [dx, dy] : windows[input].cells()) all.push_back({static_cast<int>(input), dx, dy});
  }
  return all;
}

/// The `order_key`s of the samples in the windows, without the voids. The list is valid until the thread's
/// next call.
template <class Sample, class Samples>
auto& valid_keys(const Samples& v, const std::vector<Window>& windows, std::optional<float> nodata) {
  thread_local std::vector<decltype(order_key(Sample{}))> keys;
  keys.clear();
  for (int input = 0; const Window& window : windows) {
    for (const auto& [dy, columns] : window.runs) {
      for (int dx = columns.begin; dx < columns.end; ++dx) {
        const Sample sample = v.of_input(input, dx, dy);
        if (!nodata || !is_void(sample, *nodata)) keys.push_back(order_key(sample));
      }
    }
    ++input;
  }
  return keys;
}

/// A percentile, by `order_key`, of the samples in a window of each input. Nodata samples are left out, and
/// the result is the largest key if no sample remains.
struct RankAcross {
  std::vector<Window> windows;
  double percent = 50;
  std::optional<float> nodata;

  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;
  Halo halo(std::size_t input = 0) const { return windows[input].halo(); }

  static constexpr int rank_among(int count, double percent) {
    const auto rank = static_cast<int>(count * percent / 100);
    return rank < count || count == 0 ? rank : count - 1;
  }

  std::vector<Cell> cells() const { return cells_of(windows); }

  Description describe() const {
    return {std::string("percentile {} of {} cells") + (windows.size() > 1 ? " in {} slices" : "") +
                (nodata ? ", without nodata" : ""),
            numbers(percent, cells().size(), windows.size())};
  }

  template <class Out, class Samples>
  Out at(const Samples& v) const {
    auto& keys = valid_keys<Out>(v, windows, nodata);
    if (keys.empty()) return from_order_key<Out>(kLargestKey<Out>);
    const int rank = rank_among(static_cast<int>(keys.size()), percent);
    std::nth_element(keys.begin(), keys.begin() + rank, keys.end());
    return from_order_key<Out>(keys.begin()[rank]);
  }
};

/// The commonest sample in a window of each input. In a tie it is the middle input's own sample if that is
/// among the commonest, and else the lowest by `order_key`. Nodata samples are left out, and the result is
/// the largest key if no sample remains.
struct Majority {
  std::vector<Window> windows;
  std::optional<float> nodata;

  template <class In, class Out>
  static constexpr bool kAccepts = kKeepsFileType<In, Out>;

  Halo halo(std::size_t input = 0) const { return windows[input].halo(); }

  Description describe() const { return {"the commonest of {} cells", numbers(cells_of(windows).size())}; }

  template <class Out, class Samples>
  Out at(const Samples& v) const {
    auto& keys = valid_keys<Out>(v, windows, nodata);
    std::sort(keys.begin(), keys.end());
    const Out own = v.of_input(static_cast<int>(windows.size() / 2), 0, 0);
    Out best = from_order_key<Out>(kLargestKey<Out>);
    std::ptrdiff_t most = 0;
    for (auto first = keys.begin(); first != keys.end();) {
      const auto end = std::upper_bound(first, keys.end(), *first);
      if (end - first > most || (end - first == most && *first == order_key(own)))
        best = from_order_key<Out>(*first), most = end - first;
      first = end;
    }
    return best;
  }
};

}  // namespace imgfilt
