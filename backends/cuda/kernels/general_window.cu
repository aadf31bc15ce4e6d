// Windows of any size up to the limits. A thread makes one word of samples in each of four rows, and reads
// its taps through the cache. All threads read the same weight at once.

#include <memory>
#include <vector>

#include "backends/cuda/kernels/smooth_sum.cuh"
#include "backends/cuda/kernels/sums.cuh"
#include "core/chain/forms.h"

namespace imgfilt::cuda {
namespace {

constexpr int kRows = Plane::kSlackRows + 1;

template <class In>
struct Window {
  Job job;
  Place place;

  /// `dx` counts pixels.
  IMGFILT_DEVICE Pack<In, kPerWord<In>> at(int dx, int dy) const {
    return load_shifted(job.input.row<In>(place.y + dy) + place.x, dx * job.channels);
  }

  template <class Out>
  IMGFILT_DEVICE void put(int dy, const Pack<Out, kPerWord<In>>& samples) const {
    store(job.output.row<Out>(place.y + dy) + place.x, samples);
  }
};

template <class In, class Op>
__global__ void __launch_bounds__(kBlockThreads) apply_window(Patches patches, Job job, Op op) {
  Place place;
  if (patches.find(place)) op(Window<In>{job, place});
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

  const Tap<Sum>* taps;
  int tap_count;
  Finish finish;
  SampleType output;

  IMGFILT_DEVICE void operator()(const Window<In>& window) const {
    constexpr int kCount = kPerWord<In>;
    Sum sums[kRows][kCount];
#pragma unroll
    for (int i = 0; i < kRows * kCount; ++i) sums[i / kCount][i % kCount] = finish.start();
#pragma unroll 2
    for (int index = 0; index < tap_count; ++index) {
      const Tap<Sum> tap = taps[index];
#pragma unroll
      for (int y = 0; y < kRows; ++y) {
        const auto samples = window.at(tap.dx, tap.dy + y);
#pragma unroll
        for (int i = 0; i < kCount; ++i) sums[y][i] += tap.weight * static_cast<Sum>(samples[i]);
      }
    }
#pragma unroll
    for (int y = 0; y < kRows; ++y)
      store_sums(finish, output, sums[y], window.job.output.row(window.place.y + y), window.place.x);
  }
};

template <class In, class Out>
struct SmoothOp {
  const float* weights;
  Halo halo;
  bool centred;

  IMGFILT_DEVICE void operator()(const Window<In>& window) const {
    constexpr int kCount = kPerWord<In>;
    SmoothSum sums[kRows][kCount];
#pragma unroll
    for (int i = 0; i < kRows * kCount; ++i)
      sums[i / kCount][i % kCount].start(centred, window.at(0, i / kCount)[i % kCount]);
    for (int distance = halo.x + halo.y; distance > 0; --distance) {
      const int dx = halo.x > 0 ? distance : 0;
      const int dy = distance - dx;
#pragma unroll
      for (int y = 0; y < kRows; ++y) {
        const auto before = window.at(-dx, y - dy);
        const auto after = window.at(dx, y + dy);
#pragma unroll
        for (int i = 0; i < kCount; ++i) sums[y][i].add(weights[distance], before[i], after[i]);
      }
    }
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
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
  const std::int16_t* weights;
  Halo halo;

  IMGFILT_DEVICE void operator()(const Window<In>& window) const {
    constexpr int kCount = kPerWord<In>;
    uint32_t sums[kRows][kCount] = {};
    for (int distance = 0; distance <= halo.x + halo.y; ++distance) {
      const int dx = halo.x > 0 ? distance : 0;
      const int dy = distance - dx;
      const auto weight = static_cast<uint32_t>(weights[distance]);
#pragma unroll
      for (int y = 0; y < kRows; ++y) {
        const auto before = window.at(-dx, y - dy);
        const auto after = window.at(dx, y + dy);
#pragma unroll
        for (int i = 0; i < kCount; ++i)
          sums[y][i] += fixed_smooth_term<In>(uint32_t{before[i]} + after[i], weight);
      }
    }
#pragma unroll
    for (int y = 0; y < kRows; ++y) {
      Pack<Out, kCount> samples;
#pragma unroll
      for (int i = 0; i < kCount; ++i) samples[i] = fixed_smooth_sample<Out>(sums[y][i]);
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
    for (int y = 0; y < kRows; ++y) {
      Pack<double, kPerWord<In>> magnitudes;
#pragma unroll
      for (int i = 0; i < kPerWord<In>; ++i) {
        const auto across = [&](int dy) { return window.at(1, y + dy)[i] - window.at(-1, y + dy)[i]; };
        const auto down = [&](int dx) { return window.at(dx, y + 1)[i] - window.at(dx, y - 1)[i]; };
        magnitudes[i] =
            gradient_magnitude<double>(directional_gradient(gradient, across(-1), across(0), across(1)),
                                       directional_gradient(gradient, down(-1), down(0), down(1)));
      }
      window.put(y, magnitudes);
    }
  }
};

/// Builds the median's key from the top, two bits at a time, by counting the samples below each candidate.
struct FloatMedianOp {
  int radius;

  IMGFILT_DEVICE void operator()(const Window<float>& window) const {
    constexpr uint32_t kSign = 0x80000000;
    const int rank = 2 * radius * (radius + 1);
#pragma unroll 1
    for (int y = 0; y < kRows && window.place.y + y < window.job.rows; ++y) {
      uint32_t found = 0;
#pragma unroll 1
      for (int shift = 30; shift >= 0; shift -= 2) {
        int below[3] = {};
        for (int dy = -radius; dy <= radius; ++dy) {
          for (int dx = -radius; dx <= radius; ++dx) {
            const uint32_t key = static_cast<uint32_t>(order_key(window.at(dx, y + dy)[0])) ^ kSign;
#pragma unroll
            for (uint32_t digit = 0; digit < 3; ++digit) below[digit] += key < (found | (digit + 1) << shift);
          }
        }
        found |= static_cast<uint32_t>((below[0] <= rank) + (below[1] <= rank) + (below[2] <= rank)) << shift;
      }
      window.put(y, Pack<float, 1>{{from_order_key<float>(static_cast<int32_t>(found ^ kSign))}});
    }
  }
};

using Table = std::shared_ptr<DeviceBuffer>;

template <class Item>
Table upload_table(const std::vector<Item>& items, cudaStream_t stream) {
  auto table = std::make_shared<DeviceBuffer>();
  if (items.empty()) return table;
  const std::size_t bytes = items.size() * sizeof(Item);
  check(cudaMemcpyAsync(table->reserve(bytes), items.data(), bytes, cudaMemcpyHostToDevice, stream),
        "upload weights");
  check(cudaStreamSynchronize(stream), "upload weights");
  return table;
}

/// The algorithm keeps alive the table that `op` points into.
template <class In, class Op>
Algorithm windowed(const char* name, const Op& op, const Table& table = nullptr) {
  return {name, [op, table](const Job& job, cudaStream_t stream) {
            Patches(job.samples(), job.rows, kPerWord<In>, kRows).run(apply_window<In, Op>, stream, job, op);
          }};
}

template <class In, class Finish>
Algorithm convolve(const Step& step, const Finish& finish, cudaStream_t stream) {
  using Sum = typename Finish::Sum;
  const auto& op = std::get<Convolve>(step.operation);
  std::vector<Tap<Sum>> taps;
  for (int i = 0; i < op.width * op.height; ++i) {
    const double weight = op.weights[static_cast<std::size_t>(i)];
    if (weight == 0) continue;
    taps.push_back({weight_as<Sum>(weight), static_cast<std::int16_t>(i % op.width - op.anchor_x),
                    static_cast<std::int16_t>(i / op.width - op.anchor_y)});
  }
  const Table table = upload_table(taps, stream);
  return windowed<In>(std::is_integral_v<Sum> ? "list of taps, 32-bit sums" : "list of taps, f64 sums",
                      ConvolveOp<In, Finish>{reinterpret_cast<const Tap<Sum>*>(table->data()),
                                             static_cast<int>(taps.size()), finish, step.output.type},
                      table);
}

}  // namespace

Algorithm general_window(const Step& step, cudaStream_t stream) {
  if (const auto* smooth = std::get_if<Smooth>(&step.operation)) {
    const Table table = upload_table(smooth->weights, stream);
    Algorithm algorithm;
    with_form<Smooth>(step, [&](auto in, auto out) {
      const SmoothOp<decltype(in), decltype(out)> op{reinterpret_cast<const float*>(table->data()),
                                                     step.halo(), smooth->centred};
      algorithm = windowed<decltype(in)>("mirrored taps, f32", op, table);
    });
    return algorithm;
  }
  if (const auto* smooth = std::get_if<FixedSmooth>(&step.operation)) {
    const Table table = upload_table(smooth->weights, stream);
    Algorithm algorithm;
    with_form<FixedSmooth>(step, [&](auto in, auto out) {
      const FixedSmoothOp<decltype(in), decltype(out)> op{
          reinterpret_cast<const std::int16_t*>(table->data()), step.halo()};
      algorithm = windowed<decltype(in)>("mirrored taps, rounded integers", op, table);
    });
    return algorithm;
  }
  if (const auto* gradient = std::get_if<Gradient>(&step.operation)) {
    if (step.input.type == SampleType::u8)
      return windowed<uint8_t>("direct window", WideGradientOp<uint8_t>{*gradient});
    return windowed<uint16_t>("direct window", WideGradientOp<uint16_t>{*gradient});
  }
  if (std::holds_alternative<Median>(step.operation))
    return windowed<float>("radix selection", FloatMedianOp{step.halo().x});
  return with_finish(
      step, [&](auto in, const auto& finish) { return convolve<decltype(in)>(step, finish, stream); });
}

}  // namespace imgfilt::cuda
