#pragma once

#include <span>

#include "core/formats/jpeg/blocks.h"

namespace imgfilt {

/// A quantisation table in row order, made ready for decoding.
struct Dequantizer {
  explicit Dequantizer(std::span<const std::uint16_t, kBlockCoefficients> table);

  alignas(16) std::array<std::int16_t, kBlockCoefficients> steps{};
  alignas(16) std::array<std::uint16_t, kBlockCoefficients> largest{};  // the magnitudes that are accepted
};

/// A baseline quantisation table in row order, made ready for encoding. Two high multiplications, by
/// `reciprocals` and by `scales`, divide exactly.
struct Quantizer {
  explicit Quantizer(std::span<const std::uint16_t, kBlockCoefficients> table);

  alignas(16) std::array<std::uint16_t, kBlockCoefficients> halves{};
  alignas(16) std::array<std::uint16_t, kBlockCoefficients> reciprocals{};
  alignas(16) std::array<std::uint16_t, kBlockCoefficients> scales{};
};

/// Transforms and quantises `count` blocks of eight rows from column `x` on, to the same coefficients as
/// libjpeg's "islow" method. It may read up to three blocks more.
void forward_dct(const std::uint8_t* const* rows, int x, int count, const Quantizer& table,
                 QuantizedStripe& stripe);

/// Where the samples of a row of blocks go.
struct BlockTarget {
  std::uint8_t* samples;
  std::size_t pitch;
  int side;  // the samples along each side of a block: 8, or 4, 2 or 1 to shrink the image
};

/// Decodes the first `count` blocks of one stripe, or of two stripes whose blocks alternate, to the same
/// samples as libjpeg's "islow" method. It may write up to three blocks of each stripe more, and leaves the
/// stripes zero. Returns false if the values are so far beyond those of any picture that libjpeg's arithmetic
/// might overflow, which it does in a different way on each processor.
bool inverse_dct(std::span<Stripe> stripes, int count, const Dequantizer& table, const BlockTarget& target);

}  // namespace imgfilt
