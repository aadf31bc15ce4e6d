#pragma once

#include <bit>

#include "backends/cuda/kernels/common.cuh"
#include "core/graph/integer_sums.h"

// From weighted sums to output samples. Integer sums are unsigned, so that the lanes past a row's end, which
// hold anything, can wrap harmlessly.
namespace imgfilt::cuda {

class IntegerFinish {
 public:
  using Sum = uint32_t;

  explicit IntegerFinish(const Node& node) : IntegerFinish(integer_sums(node).value()) {}

  constexpr Sum start() const { return start_; }

  template <class Out>
  IMGFILT_DEVICE Out sample(Sum sum) const {
    if (magnitude_) sum = (static_cast<int32_t>(sum) < 0 ? 0 - sum : sum) + bias_;
    if constexpr (sizeof(Out) > 2) {
      return static_cast<Out>(static_cast<int32_t>(sum));
    } else {
      auto quotient = static_cast<uint32_t>(max(static_cast<int32_t>(sum), 0));
      if (multiplier_ != 0) quotient = __umulhi(quotient, multiplier_);
      return static_cast<Out>(min(quotient >> shift_, static_cast<uint32_t>(kWhite<Out>)));
    }
  }

 private:
  explicit IntegerFinish(const IntegerSums& sums)
      : start_(static_cast<Sum>(sums.start)), bias_(static_cast<Sum>(sums.bias)), magnitude_(sums.magnitude) {
    const auto divisor = static_cast<uint32_t>(sums.divisor);
    shift_ = 31 - std::countl_zero(divisor);
    // A 32-bit reciprocal, rounded up, gives the exact quotient of any 31-bit dividend.
    if (!std::has_single_bit(divisor))
      multiplier_ = static_cast<uint32_t>((std::uint64_t{1} << (32 + shift_)) / divisor + 1);
  }

  Sum start_;
  Sum bias_;
  bool magnitude_;
  uint32_t multiplier_ = 0;
  int shift_ = 0;
};

class RealFinish {
 public:
  using Sum = double;

  explicit RealFinish(const Node& node) : scaling_(std::get<Convolve>(node.operation).scaling) {}

  constexpr Sum start() const { return 0; }

  template <class Out>
  IMGFILT_DEVICE Out sample(Sum sum) const {
    return scale_sum<Out>(sum, scaling_);
  }

 private:
  Scaling scaling_;
};

/// Calls `action(In{}, finish)` with the narrowest arithmetic that is exact for a Convolve.
template <class Action>
Algorithm with_finish(const Node& node, const Action& action) {
  return with_sample_type(node.input.type, [&](auto in) -> Algorithm {
    if constexpr (std::is_integral_v<decltype(in)>) {
      if (integer_sums(node)) return action(in, IntegerFinish(node));
    }
    return action(in, RealFinish(node));
  });
}

template <class Sum>
Sum weight_as(double weight) {
  if constexpr (std::is_integral_v<Sum>) {
    return static_cast<Sum>(static_cast<int32_t>(weight));
  } else {
    return weight;
  }
}

template <class Out, class Finish, int kCount>
IMGFILT_DEVICE void store_finished(const Finish& finish, const typename Finish::Sum (&sums)[kCount],
                                   std::byte* row, int x) {
  Pack<Out, kCount> samples;
#pragma unroll
  for (int i = 0; i < kCount; ++i) samples[i] = finish.template sample<Out>(sums[i]);
  store(reinterpret_cast<Out*>(row) + x, samples);
}

/// Calls `action(Out{})`. Every thread takes the same branch, which saves building each kernel for each type.
template <class Finish, class Action>
IMGFILT_DEVICE void with_output_type(SampleType type, const Action& action) {
  if (type == SampleType::u8) return action(uint8_t{});
  if (type == SampleType::u16) return action(uint16_t{});
  if (type == SampleType::i32) return action(int32_t{});
  if constexpr (std::is_same_v<Finish, RealFinish>) {
    if (type == SampleType::f32) return action(float{});
  }
  action(double{});
}

template <class Finish, int kCount>
IMGFILT_DEVICE void store_sums(const Finish& finish, SampleType type,
                               const typename Finish::Sum (&sums)[kCount], std::byte* row, int x) {
  with_output_type<Finish>(type, [&](auto out) { store_finished<decltype(out)>(finish, sums, row, x); });
}

}  // namespace imgfilt::cuda
