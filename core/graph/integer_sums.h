#pragma once

#include <cstdint>
#include <optional>

#include "core/graph/graph.h"

// Proofs that a Convolve node gives its defined result in narrower arithmetic than f64.
namespace imgfilt {

/// Whether every partial sum is a whole number that f64 holds, so that the order of the taps is free.
bool is_exact_in_f64(const Node& node);

/// How to compute the node in i32: start the sum at `start`, take its magnitude if asked, add `bias`, and
/// divide, rounding down. An i32 or f64 output has a divisor of 1.
struct IntegerSums {
  std::int32_t start = 0;
  std::int32_t bias = 0;
  std::int32_t divisor = 1;
  bool magnitude = false;
  /// Bounds on the sum, including `start`.
  Bounds bounds;

  /// The greatest dividend.
  double greatest() const { return (magnitude ? bounds.magnitude() : bounds.greatest) + bias; }
};

std::optional<IntegerSums> integer_sums(const Node& node);

/// How to compute a u8 to u8 node in 16-bit lanes, whose partial sums may wrap. The final sum fits an i16 or,
/// if it is never negative, a u16. Up to white, the quotient is `(dividend * multiplier) >> (16 + shift)`.
struct PackedSums {
  IntegerSums sums;
  std::uint16_t multiplier = 0;  // 0 if the divisor is 1
  int shift = 0;
};

std::optional<PackedSums> packed_sums(const Node& node);

}  // namespace imgfilt
