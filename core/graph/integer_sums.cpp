#include "core/graph/integer_sums.h"

namespace imgfilt {
namespace {

template <class Integer>
bool fits(double value) {
  return value == std::floor(value) && value >= std::numeric_limits<Integer>::min() &&
         value <= std::numeric_limits<Integer>::max();
}

}  // namespace

bool is_exact_in_f64(const Node& node) {
  const std::optional<Bounds> sum = node.sum_bounds();
  return sum && sum->magnitude() <= 0x1p53;
}

std::optional<IntegerSums> integer_sums(const Node& node) {
  const std::optional<Bounds> sum = node.sum_bounds();
  if (!sum || !is_integer(node.input.type) || node.output.type == SampleType::f32) return std::nullopt;
  const auto& op = std::get<Convolve>(node.operation);
  const Scaling& scaling = op.scaling;
  const bool rounds = size_of(node.output.type) <= 2;
  if (scaling.ties_to_even || !fits<std::int32_t>(2 * scaling.divisor) ||
      !fits<std::int32_t>(scaling.divisor) || (!rounds && scaling.divisor != 1)) {
    return std::nullopt;
  }
  const double half = std::floor(scaling.divisor / 2);
  const double start = scaling.offset + (scaling.magnitude ? 0 : half);
  if (!fits<std::int32_t>(sum->magnitude() + std::fabs(start) + half) ||
      !std::ranges::all_of(op.weights, fits<std::int32_t>)) {
    return std::nullopt;
  }
  return IntegerSums{static_cast<std::int32_t>(start),
                     static_cast<std::int32_t>(scaling.magnitude ? half : 0),
                     static_cast<std::int32_t>(scaling.divisor),
                     scaling.magnitude,
                     {sum->least + start, sum->greatest + start}};
}

std::optional<PackedSums> packed_sums(const Node& node) {
  const std::optional<IntegerSums> sums = integer_sums(node);
  if (!sums || node.input.type != SampleType::u8 || node.output.type != SampleType::u8) return std::nullopt;
  const bool is_signed = sums->bounds.least < 0;
  if (is_signed ? !fits<std::int16_t>(sums->bounds.magnitude() + sums->bias)
                : !fits<std::uint16_t>(sums->greatest())) {
    return std::nullopt;
  }
  if (sums->divisor == 1) return PackedSums{*sums};

  // The reciprocal is rounded up, so it is too large by `excess` parts in `scale`. The error is harmless
  // while it adds less than one to the dividend, and also past white, where the result is clamped.
  const double largest = std::min(sums->greatest(), 256.0 * sums->divisor);
  for (int shift = 0; shift < 16; ++shift) {
    const double scale = std::ldexp(1, 16 + shift);
    const double multiplier = std::ceil(scale / sums->divisor);
    const double excess = multiplier * sums->divisor - scale;
    if (fits<std::uint16_t>(multiplier) && largest * excess < scale)
      return PackedSums{*sums, static_cast<std::uint16_t>(multiplier), shift};
  }
  return std::nullopt;
}

}  // namespace imgfilt
