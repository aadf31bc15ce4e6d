// The steps that have no halo. A thread takes 16 bytes or more of a row.

#include "backends/cuda/kernels/sums.cuh"
#include "core/ops/forms.h"

namespace imgfilt::cuda {
namespace {

/// Whole pixels, for 1, 2 or 4 channels.
template <class In>
constexpr int kCount = kPerWords<In> < 4 ? 4 : kPerWords<In>;

template <class In>
using Samples = Pack<In, kCount<In>>;

/// Selects between constant indices, since a computed one would move the samples out of their registers.
template <class In>
IMGFILT_DEVICE In alpha_of(const Samples<In>& samples, int index, int channels) {
  return channels == 2 ? samples[index | 1] : samples[index | 3];
}

template <class Out, class In>
IMGFILT_DEVICE Out map(const Threshold& op, In value, In /*alpha*/, bool /*is_alpha*/, Out /*original*/) {
  return threshold(op, value);
}

template <class Out, class In>
IMGFILT_DEVICE Out map(const Premultiply& op, In value, In alpha, bool is_alpha, Out /*original*/) {
  return is_alpha ? static_cast<Out>(alpha) : premultiply<Out>(op, value, alpha);
}

template <class Out, class In>
IMGFILT_DEVICE Out map(const Unpremultiply& op, In value, In alpha, bool is_alpha, Out original) {
  return is_alpha ? unpremultiply_alpha<Out>(op, alpha) : unpremultiply(op, value, alpha, original);
}

template <class Out, class In>
IMGFILT_DEVICE Out map(const KeepAlpha& /*op*/, In value, In /*alpha*/, bool is_alpha, Out original) {
  return is_alpha ? original : value;
}

template <class Out, class In>
IMGFILT_DEVICE Out map(const Unsharp& op, In value, In /*alpha*/, bool /*is_alpha*/, Out original) {
  return unsharp(op, static_cast<float>(value), original);
}

template <class In, class Out, class Op>
__global__ void __launch_bounds__(kBlockThreads) map_samples(Patches patches, KernelArgs args, Op op) {
  Place place;
  if (!patches.find(place)) return;
  const auto input = load<kCount<In>>(args.input.row<In>(place.y) + place.x);
  Pack<Out, kCount<In>> samples{};
  if constexpr (kIsAnyOf<Op, Unpremultiply, KeepAlpha, Unsharp>)
    samples = load<kCount<In>>(args.original.row<Out>(place.y) + place.x);
#pragma unroll
  for (int i = 0; i < kCount<In>; ++i) {
    samples[i] = map(op, input[i], alpha_of<In>(input, i, args.channels),
                     i % 4 == 3 || (i % 2 == 1 && args.channels == 2), samples[i]);
  }
  store(args.output.row<Out>(place.y) + place.x, samples);
}

template <class In, class Finish>
__global__ void __launch_bounds__(kBlockThreads)
    scale_samples(Patches patches, KernelArgs args, typename Finish::Sum weight, Finish finish,
                  SampleType output) {
  using Sum = typename Finish::Sum;
  // Dividing in f64 takes far longer than loading, and much code.
  constexpr int kOwn = std::is_integral_v<Sum> ? kCount<In> : 4;
  Place place;
  if (!patches.find(place)) return;
  const auto input = load<kOwn>(args.input.row<In>(place.y) + place.x);
  Sum sums[kOwn];
#pragma unroll
  for (int i = 0; i < kOwn; ++i)
    sums[i] = weight == 0 ? finish.start() : finish.start() + weight * static_cast<Sum>(input[i]);
  store_sums(finish, output, sums, args.output.row(place.y), place.x);
}

template <class Sample, int kIn, bool kIsCmyk>
__global__ void __launch_bounds__(kBlockThreads) make_gray(Patches patches, KernelArgs args) {
  constexpr int kPixels = kCount<Sample>;
  constexpr int kOut = kIsCmyk ? 1 : kIn - 2;
  Place place;
  if (!patches.find(place)) return;
  const auto input = load<kPixels * kIn>(args.input.row<Sample>(place.y) + place.x * kIn);
  Pack<Sample, kPixels * kOut> output;
#pragma unroll
  for (int i = 0; i < kPixels; ++i) {
    const Sample* pixel = &input[i * kIn];
    if constexpr (std::is_integral_v<Sample> && !kIsCmyk) {
      const auto sum =
          static_cast<uint32_t>(kLumaRed * pixel[0] + kLumaGreen * pixel[1] + kLumaBlue * pixel[2]);
      output[i * kOut] = static_cast<Sample>((sum + kLumaTotal / 2) / kLumaTotal);
    } else {
      output[i * kOut] = luma(pixel, kIsCmyk);
    }
    if constexpr (kOut == 2) output[i * kOut + 1] = to_sample<Sample, float>(pixel[3]);
  }
  store(args.output.row<Sample>(place.y) + place.x * kOut, output);
}

template <class Op>
Algorithm mapping(const Node& node) {
  Algorithm algorithm{"pointwise", streaming_picoseconds(node)};
  with_form<Op>(node, [&](auto in, auto out) {
    const auto kernel = map_samples<decltype(in), decltype(out), Op>;
    algorithm.launch = [kernel, count = kCount<decltype(in)>, op = std::get<Op>(node.operation)](
                           const KernelArgs& args, cudaStream_t stream) {
      Patches(args.samples(), args.rows, count, 1).run(kernel, stream, args, op);
    };
  });
  return algorithm;
}

template <class In, class Finish>
Algorithm scaling(const Node& node, const Finish& finish) {
  using Sum = typename Finish::Sum;
  const Sum weight = weight_as<Sum>(std::get<Convolve>(node.operation).weights.front());
  return {"pointwise", streaming_picoseconds(node),
          [=, output = node.output.type](const KernelArgs& args, cudaStream_t stream) {
            Patches(args.samples(), args.rows, std::is_integral_v<Sum> ? kCount<In> : 4, 1)
                .run(scale_samples<In, Finish>, stream, args, weight, finish, output);
          }};
}

template <class Sample>
Algorithm graying(const Node& node) {
  const Color color = node.input.color;
  const auto kernel = color == Color::rgb    ? make_gray<Sample, 3, false>
                      : color == Color::cmyk ? make_gray<Sample, 4, true>
                                             : make_gray<Sample, 4, false>;
  return {"pointwise", streaming_picoseconds(node), [kernel](const KernelArgs& args, cudaStream_t stream) {
            Patches(args.width, args.rows, kCount<Sample>, 1).run(kernel, stream, args);
          }};
}

}  // namespace

Algorithm pointwise(const Node& node) {
  const Operation& op = node.operation;
  if (std::holds_alternative<Convolve>(op)) {
    return with_finish(node,
                       [&](auto in, const auto& finish) { return scaling<decltype(in)>(node, finish); });
  }
  if (std::holds_alternative<Gray>(op)) {
    return with_file_sample_type(node.input.type,
                                 [&](auto sample) { return graying<decltype(sample)>(node); });
  }
  if (std::holds_alternative<Threshold>(op)) return mapping<Threshold>(node);
  if (std::holds_alternative<Premultiply>(op)) return mapping<Premultiply>(node);
  if (std::holds_alternative<Unpremultiply>(op)) return mapping<Unpremultiply>(node);
  if (std::holds_alternative<Unsharp>(op)) return mapping<Unsharp>(node);
  return mapping<KeepAlpha>(node);
}

}  // namespace imgfilt::cuda
