// Highway includes this once for each instruction set.
#if defined(IMGFILT_TRANSPOSE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef IMGFILT_TRANSPOSE_INL_H
#undef IMGFILT_TRANSPOSE_INL_H
#else
#define IMGFILT_TRANSPOSE_INL_H
#endif

#include "backends/tbb/kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

/// Calls `put(k, vector)` with the kth lanes of `get(0)` to `get(kLanes<float> - 1)`.
template <class Get, class Put>
HWY_INLINE void transpose(const Get& get, const Put& put) {
  constexpr int kBlocks = kLanes<float> / 4;
  const Tag<int32_t> d;
  Vector<int32_t> columns[4][kBlocks];  // each block of [k][g] is a column of rows 4g to 4g + 3
#pragma GCC unroll 4
  for (int g = 0; g < kBlocks; ++g) {
    const auto row = [&](int y) IMGFILT_LOOP_BODY { return hn::BitCast(d, get(4 * g + y)); };
    const Block<int32_t> pairs = {
        hn::InterleaveLower(d, row(0), row(2)), hn::InterleaveLower(d, row(1), row(3)),
        hn::InterleaveUpper(d, row(0), row(2)), hn::InterleaveUpper(d, row(1), row(3))};
    for (int k = 0; k < 4; k += 2) {
      columns[k][g] = hn::InterleaveLower(d, pairs[k], pairs[k + 1]);
      columns[k + 1][g] = hn::InterleaveUpper(d, pairs[k], pairs[k + 1]);
    }
  }
#pragma GCC unroll 4
  for (int k = 0; k < 4; ++k) {
    for (int round = 1; round < kBlocks; round *= 2) {
      Vector<int32_t> mixed[kBlocks];
      for (int g = 0; g < kBlocks / 2; ++g) {
        mixed[2 * g] = interleave_blocks<false>(columns[k][g], columns[k][g + kBlocks / 2]);
        mixed[2 * g + 1] = interleave_blocks<true>(columns[k][g], columns[k][g + kBlocks / 2]);
      }
      for (int g = 0; g < kBlocks; ++g) columns[k][g] = mixed[g];
    }
#pragma GCC unroll 4
    for (int g = 0; g < kBlocks; ++g) put(4 * g + k, hn::BitCast(Tag<float>{}, columns[k][g]));
  }
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
