#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/base/band.h"

namespace imgfilt {

// Two ways to find the squared distances along a line, from those across it.

/// Squares are whole numbers if voxels are cubes of side 1, and else doubles.
template <class Square>
class Envelope {
 public:
  static constexpr Square kNone = std::numeric_limits<Square>::max();

  explicit Envelope(int length) : hull_(static_cast<std::size_t>(length)) {}

  /// Replaces each square by the least of `squares[other] + weight * (other - place)^2`.
  void apply(std::span<Square> squares, Square weight) {
    // Nothing beyond a background sample is nearer than it is, so the stretches between them are independent.
    const auto length = static_cast<int>(squares.size());
    Square* const line = squares.data();
    for (int begin = 0, end = 0; begin < length; begin = end + 1) {
      for (end = begin; end < length && line[end] != 0;) ++end;
      if (end > begin) apply(line, Span{begin, end}.grown(1).within({0, length}), weight);
    }
  }

 private:
  struct Point {
    Square place;
    Square height;  // of its parabola at place 0
  };

  void apply(Square* line, Span span, Square weight) {
    Point* const first = hull_.data();
    Point* end = first;
    for (int at = span.begin; at < span.end; ++at) {
      if (line[at] == kNone) continue;
      const auto place = static_cast<Square>(at - span.begin);
      const Point next{place, line[at] + weight * place * place};
      while (end - first >= 2 && (end[-1].height - end[-2].height) * (next.place - end[-1].place) >=
                                     (next.height - end[-1].height) * (end[-1].place - end[-2].place))
        --end;
      *end++ = next;
    }
    const Point* best = first;
    for (int at = span.begin; at < span.end && end != first; ++at) {
      const auto place = static_cast<Square>(at - span.begin);
      const Square slope = 2 * weight * place;
      while (best + 1 < end && best[1].height - best[0].height <= slope * (best[1].place - best[0].place))
        ++best;
      if (line[at] != 0) line[at] = best->height - slope * best->place + weight * place * place;
    }
  }

  std::vector<Point> hull_;
};

/// Tries every place within the distance found so far, in vectors of 16-bit numbers. That is several times as
/// fast as an Envelope for objects of ordinary size. It gives up on larger ones, so its time stays linear.
class NearbySearch {
 public:
  static constexpr int kReach = 64;
  /// Stands for this square and all greater ones.
  static constexpr std::int16_t kBeyond = kReach * kReach;

  explicit NearbySearch(int length)
      : length_(length),
        across_(static_cast<std::size_t>(length + kBlock + 2 * kReach), kBeyond),
        found_(across_) {}

  /// The caller fills these.
  std::span<std::int16_t> across() {
    return std::span(across_).subspan(kReach, static_cast<std::size_t>(length_));
  }
  std::span<const std::int16_t> found() const {
    return std::span(found_).first(static_cast<std::size_t>(length_));
  }

  /// Returns false if any distance is out of reach.
  bool run() {
    for (int left = 0; left < length_; left += kBlock) {
      const std::int16_t* const own = across_.data() + kReach + left;
      std::int16_t* const best = found_.data() + left;
      std::copy_n(own, kBlock, best);
      if (left + kBlock > length_) std::fill(best + length_ - left, best + kBlock, 0);
      for (int step = 1; step * step < greatest_of(best); step += kStepsAtOnce) {
        try_steps(own, step, best);
      }
      if (greatest_of(best) >= kBeyond) return false;
    }
    return true;
  }

 private:
  static constexpr int kBlock = 32;
  static constexpr int kStepsAtOnce = 4;

  static std::int16_t greatest_of(const std::int16_t* block) {
    std::int16_t greatest = 0;
    for (int x = 0; x < kBlock; ++x) greatest = std::max(greatest, block[x]);
    return greatest;
  }

  static void try_steps(const std::int16_t* __restrict own, int first, std::int16_t* __restrict best) {
    for (int x = 0; x < kBlock; ++x) {
      std::int16_t least = best[x];
      for (int more = 0; more < kStepsAtOnce; ++more) {
        const int step = first + more;
        least =
            std::min(least, static_cast<std::int16_t>(std::min(own[x - step], own[x + step]) + step * step));
      }
      best[x] = least;
    }
  }

  int length_;
  std::vector<std::int16_t> across_;  // with a margin on both sides
  std::vector<std::int16_t> found_;
};

}  // namespace imgfilt
