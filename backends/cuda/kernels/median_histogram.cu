// Large medians of u8 and u16. A warp slides one window down a column: its lanes count the row that enters
// into a histogram and the row that leaves out of it, and then search the histogram together. The upper
// byte's histogram is in shared memory. For u16, one of all 65536 values is in the warp's scratch memory.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

constexpr int kBins = 256;
/// Two counts share a word: a window has at most 255² samples.
constexpr int kLevelWords = kBins / 2;
constexpr int kFineWords = kBins * kLevelWords;

template <bool kEnters>
IMGFILT_DEVICE void count(uint32_t* histogram, unsigned bin) {
  const uint32_t one = 1U << (16 * (bin % 2));
  atomicAdd(histogram + bin / 2, kEnters ? one : 0 - one);
}

/// The bin of the sample that has `rank` before it, given each lane's eight counts. Leaves the rank in that
/// bin.
IMGFILT_DEVICE int find_bin(const uint4& words, int& rank) {
  const auto counts = bits_as<Pack<uint16_t, 8>>(words);
  int own = 0;
#pragma unroll
  for (int i = 0; i < 8; ++i) own += counts[i];
  int through = own;
#pragma unroll
  for (int distance = 1; distance < kWarp; distance *= 2) {
    const int earlier = __shfl_up_sync(kWholeWarp, through, static_cast<unsigned>(distance));
    if (thread_index() >= distance) through += earlier;
  }
  // Only one lane's bins hold the sample. The others put in 0.
  int left = rank - (through - own);
  const bool is_here = left >= 0 && left < own;
  int bin = 0;
#pragma unroll
  for (int i = 0; i < 7; ++i) {
    if (bin == i && left >= counts[i]) {
      left -= counts[i];
      ++bin;
    }
  }
  const int owner = __ffs(static_cast<int>(__ballot_sync(kWholeWarp, is_here))) - 1;
  const int both = __shfl_sync(kWholeWarp, left * 8 + bin, owner);
  rank = both / 8;
  return owner * 8 + both % 8;
}

template <class Sample>
__global__ void __launch_bounds__(kWarp) slide_histograms(Job job, int radius, int run_rows) {
  using Coarse = Pack<uint32_t, kLevelWords>;
  IMGFILT_SHARED(Coarse, coarse);
  uint32_t* fine = sizeof(Sample) == 2
                       ? reinterpret_cast<uint32_t*>(job.scratch) + std::size_t{blockIdx.x} * kFineWords
                       : nullptr;
  const int lane = thread_index();
  store(&coarse[4 * lane], Words{});
  __syncwarp();

  const std::int64_t runs = std::int64_t{job.samples()} * divide_up(job.rows, run_rows);
  for (std::int64_t run = blockIdx.x; run < runs; run += gridDim.x) {
    const auto x = static_cast<int>(run % job.samples());
    const int top = static_cast<int>(run / job.samples()) * run_rows;
    const int end = min(top + run_rows, job.rows);
    const auto count_row = [&](int y, auto enters) {
      for (int dx = lane - radius; dx <= radius; dx += kWarp) {
        const unsigned value = load<1>(job.input.row<Sample>(y) + x + dx * job.channels)[0];
        count<decltype(enters)::value>(coarse.at, value >> (8 * sizeof(Sample) - 8));
        if constexpr (sizeof(Sample) == 2) count<decltype(enters)::value>(fine, value);
      }
    };
    for (int y = top - radius; y < top + radius; ++y) count_row(y, std::true_type{});
    for (int y = top; y < end; ++y) {
      count_row(y + radius, std::true_type{});
      __syncwarp();
      int rank = 2 * radius * (radius + 1);
      int median = find_bin(reinterpret_cast<const uint4*>(coarse.at)[lane], rank);
      if constexpr (sizeof(Sample) == 2) {
        // Atomics work in the second-level cache, so the first may be stale.
        median = median * kBins +
                 find_bin(__ldcg(reinterpret_cast<const uint4*>(fine + median * kLevelWords) + lane), rank);
      }
      if (lane == 0) job.output.row<Sample>(y)[x] = static_cast<Sample>(median);
      __syncwarp();
      count_row(y - radius, std::false_type{});
    }
    // Taking the last window out again leaves zeros, for less than clearing them all.
    for (int y = end - radius; y < end + radius; ++y) count_row(y, std::false_type{});
  }
}

}  // namespace

Algorithm median_histogram(const Step& step, int multiprocessors) {
  const bool is_wide = step.input.type == SampleType::u16;
  const auto kernel = is_wide ? slide_histograms<uint16_t> : slide_histograms<uint8_t>;
  const int warps = multiprocessors * (is_wide ? 8 : 32);
  const int radius = step.halo().y;
  return {"a histogram for each warp",
          [=](const Job& job, cudaStream_t stream) {
            launch(kernel, warps, kWarp, stream, job, radius, std::max(8 * radius, 128));
          },
          is_wide ? static_cast<std::size_t>(warps) * kFineWords * sizeof(uint32_t) : 0};
}

}  // namespace imgfilt::cuda
