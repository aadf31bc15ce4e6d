#pragma once

#include <array>
#include <cstdint>

namespace imgfilt {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockCoefficients = kBlockSide * kBlockSide;
/// The blocks of a 4:2:0 MCU, which is the largest that our own coder handles.
inline constexpr int kMostMcuBlocks = 6;

/// For each position in zigzag order, the index of its coefficient in row order.
inline constexpr auto kZigzag = [] {
  std::array<int, kBlockCoefficients> order{};
  for (int sum = 0, next = 0; next < kBlockCoefficients; ++sum) {
    for (int step = 0; step <= sum; ++step) {
      const int row = sum % 2 == 1 ? step : sum - step;
      if (row < kBlockSide && sum - row < kBlockSide) order[next++] = row * kBlockSide + sum - row;
    }
  }
  return order;
}();

/// The coefficients of a few blocks that lie side by side, so that a vector holds one row of several blocks.
struct Stripe {
  static constexpr int kBlocks = 8;
  static constexpr int kWidth = kBlocks * kBlockSide;
  static constexpr int kSize = kBlockSide * kWidth;

  /// Where the first block has the coefficient at this position in zigzag order.
  static constexpr int place_of(int position) {
    return kZigzag[position] / kBlockSide * kWidth + kZigzag[position] % kBlockSide;
  }

  alignas(64) std::int16_t values[kSize];
};

struct QuantizedStripe : Stripe {
  /// For each block, a bit for each position in zigzag order, which is set unless the coefficient is zero.
  std::uint64_t nonzero[kBlocks];
};

}  // namespace imgfilt
