// Highway includes this once for each instruction set.
#if defined(IMGFILT_PAIRS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef IMGFILT_PAIRS_INL_H
#undef IMGFILT_PAIRS_INL_H
#else
#define IMGFILT_PAIRS_INL_H
#endif

#include "backends/tbb/kernels/sums-inl.h"

// Weighting two 16-bit terms and adding them into 32 bits, which is one instruction.
HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

/// Two weights, as `multiply_pairs` takes them.
inline int32_t weight_pair(double first, double second) {
  return static_cast<int32_t>(second) * 65536 + static_cast<uint16_t>(static_cast<int32_t>(first));
}

/// A step's 16-bit sums. Those of u16 are in the row's order. Those of u8 are the lower and the upper halves
/// of each 16-byte block, which is how they come out of interleaving.
using Terms = Vector<int16_t>[2];
inline constexpr int kPairStep = 2 * kLanes<int16_t>;

template <class In>
IMGFILT_BLOCK_INLINE void load_one(const In* samples, Terms& terms) {
  if constexpr (std::is_same_v<In, uint8_t>) {
    const auto bytes = keep_in_register(load_as<uint8_t>(samples));
    terms[0] = hn::BitCast(Tag<int16_t>{}, hn::InterleaveLower(Tag<In>{}, bytes, splat<In>(0)));
    terms[1] = hn::BitCast(Tag<int16_t>{}, hn::InterleaveUpper(Tag<In>{}, bytes, splat<In>(0)));
  } else {
    for (int k = 0; k < 2; ++k) terms[k] = keep_in_register(load_as<int16_t>(samples + k * kLanes<int16_t>));
  }
}

template <class In>
IMGFILT_BLOCK_INLINE void load_two(const In* first, const In* second, Terms& terms) {
  if constexpr (std::is_same_v<In, uint8_t>) {
    const auto a = keep_in_register(load_as<uint8_t>(first));
    const auto b = keep_in_register(load_as<uint8_t>(second));
    terms[0] = add_byte_pairs(hn::InterleaveLower(Tag<In>{}, a, b));
    terms[1] = add_byte_pairs(hn::InterleaveUpper(Tag<In>{}, a, b));
  } else {
    for (int k = 0; k < 2; ++k) {
      terms[k] = hn::Add(load_as<int16_t>(first + k * kLanes<int16_t>),
                         load_as<int16_t>(second + k * kLanes<int16_t>));
    }
  }
}

template <class = void>
IMGFILT_BLOCK_INLINE void add_products(const Terms& first, const Terms& second, int32_t weights,
                                       Block<int32_t>& sums) {
  const Tag<int16_t> d;
  const auto both = hn::BitCast(d, splat<int32_t>(weights));
  for (int k = 0; k < 2; ++k) {
    sums[2 * k] = add_multiplied_pairs(sums[2 * k], hn::InterleaveLower(d, first[k], second[k]), both);
    sums[2 * k + 1] =
        add_multiplied_pairs(sums[2 * k + 1], hn::InterleaveUpper(d, first[k], second[k]), both);
  }
}

/// Runs `add_all(index, sums)` along the row, and stores what it leaves in the order of `add_products`.
template <class In, class Out, class AddAll>
HWY_INLINE void run_row(const RowCall& call, int channels, const IntegerFinish finish,
                        const AddAll& add_all) {
  const RowWriter<Out> writer(call, channels);
  for_each_step<In, kPairStep>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
    Block<int32_t> sums = {finish.start(), finish.start(), finish.start(), finish.start()};
    add_all(index, sums);
    finish.divide(sums);
    if constexpr (std::is_same_v<Out, uint8_t>) {
      const auto packed =
          pack_blocks<Out>(pack_blocks<int16_t>(sums[0], sums[1]), pack_blocks<int16_t>(sums[2], sums[3]));
      writer.put(sizeof(In) == 1 ? packed : unshuffle_blocks<2>(packed), index);
    } else {
      const auto a = pack_blocks<Out>(sums[0], sums[1]);
      const auto b = pack_blocks<Out>(sums[2], sums[3]);
      writer.put(sizeof(In) == 1 ? interleave_blocks<false>(a, b) : a, index);
      writer.put(sizeof(In) == 1 ? interleave_blocks<true>(a, b) : b, index + kLanes<Out>);
    }
  });
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
