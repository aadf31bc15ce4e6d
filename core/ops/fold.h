#pragma once

#include <tuple>

#include "core/ops/window.h"

namespace imgfilt {

/// The least sample by `order_key`, the greatest, or the sum, in a window of any shape.
struct Fold {
  enum class Kind : std::uint8_t { least, greatest, sum };

  /// A span of 2^level cells of a row, starting at `dx`. Each span is made from two spans of the level below.
  struct Tap {
    int dy = 0;
    int level = 0;
    int dx = 0;

    bool operator==(const Tap&) const = default;
  };

  Window window;
  Kind kind = Kind::sum;
  /// Spans that cover the window, in the order in which a sum of floats adds them.
  std::vector<Tap> taps;

  Fold(Window cells, Kind fold_kind) : window(std::move(cells)), kind(fold_kind) {
    for (const auto& [dy, columns] : window.runs) {
      for (int dx = columns.begin; dx < columns.end; dx += 1 << taps.back().level) {
        // An extremum may see a cell twice, so two equal spans cover any run.
        const int length = kind == Kind::sum ? columns.end - dx : columns.size();
        const int level = 31 - std::countl_zero(static_cast<std::uint32_t>(length));
        taps.push_back({dy, level, std::min(dx, columns.end - (1 << level))});
      }
    }
    std::sort(taps.begin(), taps.end(),
              [](Tap a, Tap b) { return std::tie(a.dy, a.level, a.dx) < std::tie(b.dy, b.level, b.dx); });
  }

  /// Sums are in i32, where they must fit, or in f64. Extrema are of the types that files hold.
  template <class In, class Out>
  static constexpr bool kAccepts = std::is_same_v<In, Out>;
  Halo halo() const { return window.halo(); }

  Description describe() const {
    return {(kind == Kind::sum     ? "sum of "
             : kind == Kind::least ? "minimum of "
                                   : "maximum of ") +
            window.describe() + ", anchor at the centre"};
  }

  template <class Out, class Samples>
  Out at(const Samples& v) const {
    if constexpr (kIsFileType<Out>) {
      auto best = order_key(v(taps[0].dx, taps[0].dy));
      for (const auto& [dy, columns] : window.runs) {
        for (int dx = columns.begin; dx < columns.end; ++dx) {
          const auto key = order_key(v(dx, dy));
          best = kind == Kind::greatest ? std::max(best, key) : std::min(best, key);
        }
      }
      return from_order_key<Out>(best);
    } else {
      double sum = 0;
      for (const Tap& tap : taps) sum += span_sum(v, tap);
      return to_sample<Out>(sum);
    }
  }

 private:
  template <class Samples>
  static double span_sum(const Samples& v, Tap tap) {
    if (tap.level-- == 0) return v(tap.dx, tap.dy);
    return span_sum(v, tap) + span_sum(v, {tap.dy, tap.level, tap.dx + (1 << tap.level)});
  }
};

}  // namespace imgfilt
