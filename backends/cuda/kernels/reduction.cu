// The maximum and the minimum. A thread goes down 16 bytes of many rows, so each of its lanes stays with one
// channel. Warps then reduce by shuffles, and raise the result with one atomic for each channel.

#include <bit>

#include "backends/cuda/kernels/ranks.cuh"

namespace imgfilt::cuda {
namespace {

using Key = ReductionKey;

constexpr int kReducedRows = 32;
constexpr Key kSign = Key{1} << 63;

/// Sorts as the number does, with +0 above -0. A NaN gives 0, which is below every number.
IMGFILT_DEVICE Key key_of(double value) {
  const auto bits = bits_as<Key>(value);
  return is_nan(value) ? 0 : (bits & kSign) != 0 ? ~bits : bits | kSign;
}

/// The larger of each pair of samples, where a NaN loses to any number.
template <class Sample>
IMGFILT_DEVICE Words larger(Words a, const Words& b) {
  if constexpr (std::is_same_v<Sample, double>) {
    auto best = bits_as<Pack<double, 2>>(a);
    const auto other = bits_as<Pack<double, 2>>(b);
#pragma unroll
    for (int i = 0; i < 2; ++i) best[i] = key_of(other[i]) > key_of(best[i]) ? other[i] : best[i];
    return bits_as<Words>(best);
  } else {
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if constexpr (std::is_same_v<Sample, float>) {
        const auto key = [](uint32_t word) {
          return is_nan(bits_as<float>(word)) ? INT32_MIN : flip_if_negative(static_cast<int32_t>(word));
        };
        a[i] = key(b[i]) > key(a[i]) ? b[i] : a[i];
      } else if constexpr (std::is_same_v<Sample, int32_t>) {
        a[i] = static_cast<uint32_t>(max(static_cast<int32_t>(a[i]), static_cast<int32_t>(b[i])));
      } else {
        a[i] = pick<true>(Ranked<Sample>::from_word(a[i]), Ranked<Sample>::from_word(b[i])).word();
      }
    }
    return a;
  }
}

template <class Sample>
__global__ void __launch_bounds__(kBlockThreads)
    raise_maxima(Patches patches, Plane plane, int channels, Words flip, Key* result) {
  Key keys[kMaxChannels] = {};
  Place place;
  if (patches.find(place)) {
    const int last = patches.tiling.height - 1;
    const auto load_row = [&](int y) {
      Words words = load_words(plane.row<Sample>(y) + place.x);
#pragma unroll
      for (int i = 0; i < 4; ++i) words[i] ^= flip[i];
      return words;
    };
    Words best = load_row(place.y);
    // A constant count lets the loads go out together. Past the last row it is read again.
#pragma unroll 8
    for (int y = 1; y < kReducedRows; ++y) best = larger<Sample>(best, load_row(min(place.y + y, last)));
    const auto samples = bits_as<Pack<Sample, kPerWords<Sample>>>(best);
    int channel = place.x % channels;
#pragma unroll
    for (int i = 0; i < kPerWords<Sample>; ++i) {
      const Key key = place.x + i < patches.tiling.width ? key_of(samples[i]) : 0;
      // With many channels, few threads of a warp share one.
      if (channels > kMaxChannels) atomicMax(result + channel, key);
#pragma unroll
      for (int c = 0; c < kMaxChannels; ++c) keys[c] = c == channel ? max(keys[c], key) : keys[c];
      channel = channel + 1 == channels ? 0 : channel + 1;
    }
  }
#pragma unroll
  for (int c = 0; c < kMaxChannels; ++c) {
    if (c >= channels || channels > kMaxChannels) break;
#pragma unroll
    for (int lanes = kWarp / 2; lanes > 0; lanes /= 2)
      keys[c] = max(keys[c], __shfl_xor_sync(kWholeWarp, keys[c], lanes));
    if (thread_index() % kWarp == 0) atomicMax(result + c, keys[c]);
  }
}

}  // namespace

void reduce_plane(Statistic::Kind kind, Plane plane, const Shape& band, ReductionKey* keys,
                  cudaStream_t stream) {
  with_sample_type(band.format.type, [&](auto sample) {
    using Sample = decltype(sample);
    const std::uint64_t bits = order_flip<Sample>(kind);
    const auto low = static_cast<uint32_t>(bits);
    const auto high = static_cast<uint32_t>(sizeof(Sample) == 8 ? bits >> 32 : bits);
    Patches(band.row_samples(), band.height, kPerWords<Sample>, kReducedRows)
        .run(raise_maxima<Sample>, stream, plane, band.format.channels(), Words{{low, high, low, high}},
             keys);
  });
}

void include_keys(const ReductionKey* keys, Statistic& statistic) {
  // Flipping gave -v for a float, white - v for an unsigned sample, and -1 - v for an i32.
  const SampleType type = statistic.format.type;
  const double mirror = !is_integer(type) ? -0.0 : type == SampleType::i32 ? -1 : white_of(type);
  for (int channel = 0; channel < statistic.format.channels(); ++channel) {
    const Key key = keys[channel];
    const auto found = std::bit_cast<double>((key & kSign) != 0 ? key ^ kSign : ~key);
    if (key != 0)
      statistic.include(channel, statistic.kind == Statistic::Kind::maximum ? found : mirror - found);
  }
}

}  // namespace imgfilt::cuda
