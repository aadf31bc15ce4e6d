// Highway includes this once for each instruction set.
#if defined(IMGFILT_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef IMGFILT_SUMS_INL_H
#undef IMGFILT_SUMS_INL_H
#else
#define IMGFILT_SUMS_INL_H
#endif

#include <bit>
#include <cmath>

#include "backends/tbb/kernels/rows-inl.h"
#include "core/graph/integer_sums.h"

// From weighted sums to output samples: `scale_sum` on blocks of vectors. The choices are made at run time,
// once a block, so that each way of summing is compiled once and not once for every way of finishing.
HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

/// Finishes i32 sums that began at `start()`.
class IntegerFinish {
 public:
  explicit IntegerFinish(const Node& node)
      : sums_(integer_sums(node).value()),
        output_(node.output),
        reciprocal_(1 / static_cast<float>(sums_.divisor)) {
    const auto divisor = static_cast<std::uint32_t>(sums_.divisor);
    shift_ = std::countr_zero(divisor);
    // Adding 0.5 keeps quotients so far from whole numbers that f32's rounding errors cannot cross one.
    const bool float_is_exact = (white_of(output_.type) + 1) * divisor <= 0x1p21;
    division_ = std::has_single_bit(divisor) ? Division::shift
                : float_is_exact             ? Division::reciprocal
                                             : Division::corrected;
  }

  HWY_INLINE Vector<int32_t> start() const { return splat<int32_t>(sums_.start); }

  /// Leaves quotients that only need clamping.
  IMGFILT_BLOCK_INLINE void divide(Block<int32_t>& sums) const {
    if (sums_.magnitude) {
      for (auto& sum : sums) sum = hn::Add(hn::Abs(sum), splat<int32_t>(sums_.bias));
    }
    if (division_ == Division::shift) {
      for (auto& sum : sums) sum = hn::ShiftRightSame(sum, shift_);
    } else if (division_ == Division::reciprocal) {
      for (auto& sum : sums) sum = estimate(hn::Add(widen(Tag<float>{}, sum), splat<float>(0.5)));
    } else {
      for (auto& sum : sums) sum = corrected_quotient(sum);
    }
  }

  /// Divides sums that are in the order of their samples, and stores them.
  IMGFILT_BLOCK_INLINE void put(const RowCall& call, Block<int32_t>& sums, int index, int row = 0) const {
    divide(sums);
    if (output_.type == SampleType::u8) {
      put_clamped(RowWriter<uint8_t>(call, channels_, row), sums, index);
    } else if (output_.type == SampleType::u16) {
      put_clamped(RowWriter<uint16_t>(call, channels_, row), sums, index);
    } else if (output_.type == SampleType::i32) {
      RowWriter<int32_t>(call, channels_, row).put_all(sums, index);
    } else {
      const RowWriter<double> writer(call, channels_, row);
      const hn::Half<Tag<int32_t>> half;
      Vector<double> wide[2 * kUnroll];
      for (int k = 0; k < kUnroll; ++k) {
        wide[2 * k] = widen(Tag<double>{}, hn::LowerHalf(half, sums[k]));
        wide[2 * k + 1] = widen(Tag<double>{}, hn::UpperHalf(half, sums[k]));
      }
      writer.put_all(wide, index);
    }
  }

 private:
  enum class Division : uint8_t { shift, reciprocal, corrected };

  HWY_INLINE Vector<int32_t> estimate(Vector<float> dividend) const {
    return truncate_in_range(hn::Mul(dividend, splat<float>(reciprocal_)));
  }

  /// The estimate is within one of any quotient up to white, and the remainder tells which way.
  HWY_INLINE Vector<int32_t> corrected_quotient(Vector<int32_t> dividend) const {
    const Tag<int32_t> d;
    const auto divisor = splat<int32_t>(sums_.divisor);
    const auto quotient = estimate(widen(Tag<float>{}, dividend));
    const auto remainder = hn::Sub(dividend, hn::Mul(quotient, divisor));
    const auto too_small = hn::VecFromMask(d, hn::Gt(remainder, splat<int32_t>(sums_.divisor - 1)));
    return hn::Sub(hn::Add(quotient, hn::ShiftRight<31>(remainder)), too_small);
  }

  IntegerSums sums_;
  PixelFormat output_;
  int channels_ = output_.channels();
  float reciprocal_;
  int shift_ = 0;
  Division division_ = Division::shift;
};

/// Finishes f64 sums.
class RealFinish {
 public:
  explicit RealFinish(const Node& node)
      : scaling_(std::get<Convolve>(node.operation).scaling),
        output_(node.output.type),
        channels_(node.output.channels()) {
    int exponent = 0;
    const std::optional<Bounds> bounds = node.sum_bounds();
    const bool small_whole_sums = bounds && bounds->magnitude() + std::fabs(scaling_.offset) <= 0x1p48 &&
                                  std::fmod(scaling_.offset, 1) == 0 && std::fmod(scaling_.divisor, 1) == 0;
    if (std::frexp(scaling_.divisor, &exponent) == 0.5) {
      reciprocal_ = 1 / scaling_.divisor;
    } else if (small_whole_sums && size_of(output_) <= 2 && !scaling_.ties_to_even) {
      // Adding 0.25 rounds ties up despite the reciprocal's error, and changes no other result.
      reciprocal_ = 1 / scaling_.divisor;
      nudge_ = 0.25;
    } else if (HWY_NATIVE_FMA && output_ != SampleType::f64 && std::fmod(scaling_.divisor, 1) == 0 &&
               scaling_.divisor <= 0x1p40) {
      reciprocal_ = 1 / scaling_.divisor;
      is_refined_ = true;
    }
  }

  IMGFILT_BLOCK_INLINE void put(const RowCall& call, Block<double>& sums, int index, int row = 0) const {
    // Sums start from +0, so none is the -0 that adding 0 would change.
    if (scaling_.offset != 0) {
      for (auto& sum : sums) sum = hn::Add(sum, splat<double>(scaling_.offset));
    }
    if (scaling_.magnitude) {
      for (auto& sum : sums) sum = hn::Abs(sum);
    }
    if (nudge_ != 0) {
      for (auto& sum : sums) sum = hn::Add(sum, splat<double>(nudge_));
    }
    if (reciprocal_ == 0) {
      for (auto& sum : sums) sum = hn::Div(sum, splat<double>(scaling_.divisor));
    } else if (is_refined_) {
      for (auto& sum : sums) sum = refined_quotient(sum);
    } else if (reciprocal_ != 1) {
      for (auto& sum : sums) sum = hn::Mul(sum, splat<double>(reciprocal_));
    }
    if (scaling_.ties_to_even) {
      for (auto& sum : sums) sum = hn::Round(sum);
    }
    switch (output_) {
      case SampleType::u8: return store<uint8_t>(call, sums, index, row);
      case SampleType::u16: return store<uint16_t>(call, sums, index, row);
      case SampleType::f32: return store<float>(call, sums, index, row);
      case SampleType::i32: return store<int32_t>(call, sums, index, row);
      case SampleType::f64: return store<double>(call, sums, index, row);
    }
  }

 private:
  /// Markstein's correction by the exact remainder gives the bits of a division, which is far slower.
  HWY_INLINE Vector<double> refined_quotient(Vector<double> sum) const {
    const auto reciprocal = splat<double>(reciprocal_);
    const auto rough = hn::Mul(sum, reciprocal);
    const auto refined =
        hn::MulAdd(hn::NegMulAdd(rough, splat<double>(scaling_.divisor), sum), reciprocal, rough);
    // The remainder of an infinity is NaN.
    return hn::IfThenElse(hn::Eq(refined, refined), refined, rough);
  }

  template <class Out>
  HWY_INLINE void store(const RowCall& call, const Block<double>& values, int index, int row) const {
    put_samples(RowWriter<Out>(call, channels_, row), values, index);
  }

  Scaling scaling_;
  SampleType output_;
  int channels_;
  double reciprocal_ = 0;  // 0 where only a division gives the defined bits
  double nudge_ = 0;
  bool is_refined_ = false;
};

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
