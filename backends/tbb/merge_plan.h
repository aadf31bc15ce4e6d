#pragma once

#include <cstdint>
#include <vector>

#include "core/ops/rank.h"

// A program that finds a rank in each of many rectangles, one below the other. It follows Adams, "Fast Median
// Filters Using Separable Sorting Networks" (2021): each row is sorted once, sorted rows are merged into
// groups that several windows share, and samples that can no longer have the rank are dropped. Its steps are
// pieces of Batcher's odd-even merge that fit the registers, so one set of them serves every size.
namespace imgfilt::cpu {

/// Steps work on numbered slots, each of which holds a vector of samples.
struct MergeStep {
  enum class Kind : std::uint8_t {
    /// Sorts `a_count` samples of input row `a`, from column `b` on, into the slots from `out` on.
    sort,
    /// Merges the lists at `a` and `b` into `out`. All three have their items `stride` apart. It does so
    /// `count` times, each one slot further on.
    merge,
    /// Puts `count` slots from `out` on in order with those `stride` further on.
    exchange,
    /// Ends a merge of `stride` interleaved lists, by all exchanges at shorter distances. It goes through
    /// `count` groups of `stride` slots after `out`. The `a_count` slots before `a` are first set to the
    /// lowest value, and the `b_count` from `b` on to the highest.
    finish,
    /// Output row `out` is the least of max(a[i], b[-i]) for i below `count`, and of a[count] if `a_count` is
    /// 1, and of b[1] if `b_count` is.
    select
  };

  Kind kind = Kind::sort;
  std::uint8_t a_count = 0;
  std::uint8_t b_count = 0;
  std::int16_t a = 0;
  std::int16_t b = 0;
  std::int16_t out = 0;
  std::int16_t stride = 0;
  std::int16_t count = 0;
};

struct MergePlan {
  static constexpr int kRows = 128;
  /// The most that one step takes: samples to sort, items of either list, and interleaved lists.
  static constexpr int kLongestSort = 15;
  static constexpr int kLongestList = 7;
  static constexpr int kWidestFinish = 8;

  /// The window must be a rectangle of several rows.
  explicit MergePlan(const Rank& op);

  /// A bound on the memory for the steps and the slots.
  static std::size_t bytes_for(const Window& window);

  std::vector<MergeStep> steps;
  /// For each output row, how many steps it takes to make that row and those above it.
  std::vector<std::size_t> ends;
  int slots = 0;
};

}  // namespace imgfilt::cpu
