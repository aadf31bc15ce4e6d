// Windows of any size up to the limits. A thread makes one word of samples in each of four rows, and reads
// its taps through the cache. All threads read the same weight at once.

#include <vector>

#include "backends/cuda/kernels/smooth_sum.cuh"
#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

template <class In>
struct Window {
  KernelArgs args;
  Place place;

  /// `dx` counts pixels.
  IMGFILT_DEVICE Pack<In, kPerWord<In>> at(int dx, int dy) const {
    return load_shifted(args.input.row<In>(place.y + dy) + place.x, dx * args.channels);
  }

  template <class Out>
  IMGFILT_DEVICE void put(int dy, const Pack<Out, kPerWord<In>>& samples) const {
    store(args.output.row<Out>(place.y + dy) + place.x, samples);
  }
};

template <class In, class Op>
__global__ void __launch_bounds__(kBlockThreads) apply_window(Patches patches, KernelArgs args, Op op) {
  Place place;
  if (patches.find(place)) op(Window<In>{args, place});
}

template <class Sum>
struct alignas(8) Tap {
  Sum weight;
  std::int16_t dx;
  std::int16_t dy;
};

template <class In, class Finish>
struct ConvolveOp {
  using Sum = typename Finish::Sum;

  int tap_count;
  Finish finish;
  SampleType output;

  IMGFILT_DEVICE void operator()(const Window<In>& window) const {
    constexpr int kCount = kPerWord<In>;
    const auto* taps = reinterpret_cast<const Tap<Sum>*>(window.args.table);
    Sum sums[kPatchRows][kCount];
#pragma unroll
    for (int i = 0; i < kPatchRows * kCount; ++i) sums[i / kCount][i % kCount] = finish.start();
#pragma unroll 2
    for (int index = 0; index < tap_count; ++index) {
      const Tap<Sum> tap = taps[index];
#pragma unroll
      for (int y = 0; y < kPatchRows; ++y) {
        const auto samples = window.at(tap.dx, tap.dy + y);
#pragma unroll
        for (int i = 0; i < kCount; ++i) sums[y][i] += tap.weight * static_cast<Sum>(samples[i]);
      }
    }
#pragma unroll
    for (int y = 0; y < kPatchRows; ++y)
      store_sums(finish, output, sums[y], window.args.output.row(window.place.y + y), window.place.x);
  }
};

template <class In, class Out>
struct SmoothOp {
  Halo halo;
  bool centred;

  IMGFILT_DEVICE void operator()(const Window<In>& window) const {
    constexpr int kCount = kPerWord<In>;
    const auto* weights = reinterpret_cast<const float*>(window.args.table);
    SmoothSum sums[kPatchRows][kCount];
#pragma unroll
    for (int i = 0; i < kPatchRows * kCount; ++i)
      sums[i / kCount][i % kCount].start(centred, window.at(0, i / kCount)[i % kCount]);
    for (int distance = halo.x + halo.y; distance > 0; --distance) {
      const int dx = halo.x > 0 ? distance : 0;
      const int dy = distance - dx;
#pragma unroll
      for (int y = 0; y < kPatchRows; ++y) {
        const auto before = window.at(-dx, y - dy);
        const auto after = window.at(dx, y + dy);
#pragma unroll
        for (int i = 0; i < kCount; ++i) sums[y][i].add(weights[distance], before[i], after[i]);
      }
    }
#pragma unroll
    for (int y = 0; y < kPatchRows; ++y) {
      Pack<Out, kCount> samples;
#pragma unroll
      for (int i = 0; i < kCount; ++i)
        samples[i] = to_sample<Out>(sums[y][i].finish(centred, weights[0], window.at(0, y)[i]));
      window.put(y, samples);
    }
  }
};

template <class In, class Out>
struct FixedSmoothOp {
  Halo halo;

  IMGFILT_DEVICE void operator()(const Window<In>& window) const {
    constexpr int kCount = kPerWord<In>;
    const auto* weights = reinterpret_cast<const std::int16_t*>(window.args.table);
    uint32_t sums[kPatchRows][kCount] = {};
    for (int distance = 0; distance <= halo.x + halo.y; ++distance) {
      const int dx = halo.x > 0 ? distance : 0;
      const int dy = distance - dx;
      const auto weight = static_cast<uint32_t>(weights[distance]);
#pragma unroll
      for (int y = 0; y < kPatchRows; ++y) {
        const auto before = window.at(-dx, y - dy);
        const auto after = window.at(dx, y + dy);
#pragma unroll
        for (int i = 0; i < kCount; ++i)
          sums[y][i] += FixedSmooth::term<In>(uint32_t{before[i]} + after[i], weight);
      }
    }
#pragma unroll
    for (int y = 0; y < kPatchRows; ++y) {
      Pack<Out, kCount> samples;
#pragma unroll
      for (int i = 0; i < kCount; ++i) samples[i] = FixedSmooth::sample<Out>(sums[y][i]);
      window.put(y, samples);
    }
  }
};

/// Unrounded magnitudes of an integer image.
template <class In>
struct WideGradientOp {
  Gradient gradient;

  IMGFILT_DEVICE void operator()(const Window<In>& window) const {
#pragma unroll 1
    for (int y = 0; y < kPatchRows; ++y) {
      Pack<double, kPerWord<In>> magnitudes;
#pragma unroll
      for (int i = 0; i < kPerWord<In>; ++i) {
        const auto across = [&](int dy) { return window.at(1, y + dy)[i] - window.at(-1, y + dy)[i]; };
        const auto down = [&](int dx) { return window.at(dx, y + 1)[i] - window.at(dx, y - 1)[i]; };
        magnitudes[i] = Gradient::magnitude<double>(gradient.weigh(across(-1), across(0), across(1)),
                                                    gradient.weigh(down(-1), down(0), down(1)));
      }
      window.put(y, magnitudes);
    }
  }
};

template <class In, class Op, class Item = int>
Algorithm windowed(const char* name, double picoseconds, const Op& op, const std::vector<Item>& table = {}) {
  return {name, picoseconds, patch_launcher(apply_window<In, Op>, kPerWord<In>, kPatchRows, op),
          as_table(table)};
}

template <class In, class Finish>
Algorithm convolve(const Node& node, const Finish& finish) {
  using Sum = typename Finish::Sum;
  const auto& op = std::get<Convolve>(node.operation);
  std::vector<Tap<Sum>> taps;
  for (int i = 0; i < op.width * op.height; ++i) {
    const double weight = op.weights[static_cast<std::size_t>(i)];
    if (weight == 0) continue;
    taps.push_back({weight_as<Sum>(weight), static_cast<std::int16_t>(i % op.width - op.anchor_x),
                    static_cast<std::int16_t>(i / op.width - op.anchor_y)});
  }
  const int count = static_cast<int>(taps.size());
  return windowed<In>(std::is_integral_v<Sum> ? "list of taps, 32-bit sums" : "list of taps, f64 sums",
                      2 + kTapPicoseconds<Sum> * count,
                      ConvolveOp<In, Finish>{count, finish, node.output.type}, taps);
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const Smooth& op, int /*multiprocessors*/) {
  Algorithm algorithm;
  with_sample_types<Smooth>(node, [&](auto in, auto out) {
    const SmoothOp<decltype(in), decltype(out)> window{op.halo(), op.centred};
    algorithm = windowed<decltype(in)>("mirrored taps, f32", 2 + 0.3 * op.radius(), window, op.weights);
  });
  return algorithm;
}

template <>
Algorithm algorithm_for(const Node& node, const FixedSmooth& op, int /*multiprocessors*/) {
  Algorithm algorithm;
  with_sample_types<FixedSmooth>(node, [&](auto in, auto out) {
    const FixedSmoothOp<decltype(in), decltype(out)> window{op.halo()};
    algorithm =
        windowed<decltype(in)>("mirrored taps, rounded integers", 2 + 0.3 * op.radius(), window, op.weights);
  });
  return algorithm;
}

/// This goes from u8 or u16 into f64. A Gradient that keeps its type runs as a `window_3x3`.
template <>
Algorithm algorithm_for(const Node& node, const Gradient& op, int /*multiprocessors*/) {
  if (node.input.type == SampleType::u8)
    return windowed<uint8_t>("direct window", 5, WideGradientOp<uint8_t>{op});
  return windowed<uint16_t>("direct window", 5, WideGradientOp<uint16_t>{op});
}

Algorithm general_convolve(const Node& node) {
  return with_finish(node, [&](auto in, const auto& finish) { return convolve<decltype(in)>(node, finish); });
}

}  // namespace imgfilt::cuda
