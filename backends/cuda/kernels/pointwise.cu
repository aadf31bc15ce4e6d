// The nodes that have no halo. A thread takes 16 bytes or more of a row.

#include "backends/cuda/kernels/sums.cuh"

namespace imgfilt::cuda {
namespace {

/// Whole pixels, for 1, 2 or 4 channels.
template <class In>
constexpr int kPointSamples = kPerWords<In> < 4 ? 4 : kPerWords<In>;

template <class In>
using Samples = Pack<In, kPointSamples<In>>;

/// Selects between constant indices, since a computed one would move the samples out of their registers.
template <class In>
IMGFILT_DEVICE In alpha_of(const Samples<In>& samples, int index, int channels) {
  return channels == 2 ? samples[index | 1] : samples[index | 3];
}

/// What a pointwise operation's definition sees.
template <class In, class Second>
struct Pixel {
  In value;
  In last_channel;
  bool is_alpha;
  Second second_value;

  constexpr In operator()() const { return value; }
  constexpr In alpha() const { return last_channel; }
  constexpr Second second() const { return second_value; }
};

template <class In, class Out, class Op>
__global__ void __launch_bounds__(kBlockThreads) map_samples(Patches patches, KernelArgs args, Op op) {
  Place place;
  if (!patches.find(place)) return;
  const auto input = load<kPointSamples<In>>(args.input.row<In>(place.y) + place.x);
  using Second = SecondInput<Op, Out>;
  Pack<Second, kPointSamples<In>> second{};
  if constexpr (Op::kPointwiseInputs == 2)
    second = load<kPointSamples<In>>(args.second.row<Second>(place.y) + place.x);
  Pack<Out, kPointSamples<In>> samples;
#pragma unroll
  for (int i = 0; i < kPointSamples<In>; ++i) {
    const bool is_alpha = i % 4 == 3 || (i % 2 == 1 && args.channels == 2);
    samples[i] = op.template at<Out>(
        Pixel<In, Second>{input[i], alpha_of<In>(input, i, args.channels), is_alpha, second[i]});
  }
  store(args.output.row<Out>(place.y) + place.x, samples);
}

/// What a definition sees of a pixel that is too large for registers.
template <class In, class Second>
struct LargePixel {
  Plane input;
  Plane second_input;
  int channels;
  Place place;  // of the sample
  int channel;
  bool is_alpha;

  constexpr In operator()(int dx = 0, int dy = 0) const {
    return input.row<In>(place.y + dy)[place.x + dx * channels];
  }
  constexpr In alpha(int dx = 0, int dy = 0) const {
    return input.row<In>(place.y + dy)[place.x - channel + (dx + 1) * channels - 1];
  }
  constexpr Second second() const { return second_input.row<Second>(place.y)[place.x]; }
};

template <class In, class Out, class Op>
__global__ void __launch_bounds__(kBlockThreads) define_samples(Patches patches, KernelArgs args, Op op) {
  Place place;
  if (!patches.find(place)) return;
  const int channel = place.x % args.channels;
  args.output.row<Out>(place.y)[place.x] = op.template at<Out>(LargePixel<In, SecondInput<Op, Out>>{
      args.input, args.second, args.channels, place, channel, channel == args.channels - 1});
}

template <class Op>
Algorithm defining(const Node& node, const Op& op) {
  void (*kernel)(Patches, KernelArgs, Op) = nullptr;
  with_sample_types<Op>(node,
                        [&](auto in, auto out) { kernel = define_samples<decltype(in), decltype(out), Op>; });
  return {"a thread for each sample", 2 * streaming_picoseconds(node), patch_launcher(kernel, 1, 1, op)};
}

template <class In, class Finish>
__global__ void __launch_bounds__(kBlockThreads)
    scale_samples(Patches patches, KernelArgs args, typename Finish::Sum weight, Finish finish,
                  SampleType output) {
  using Sum = typename Finish::Sum;
  // A thread takes fewer samples in f64, where division dominates the time and the code size.
  constexpr int kOwn = std::is_integral_v<Sum> ? kPointSamples<In> : 4;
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
  constexpr int kPixels = kPointSamples<Sample>;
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
          static_cast<uint32_t>(Gray::kRed * pixel[0] + Gray::kGreen * pixel[1] + Gray::kBlue * pixel[2]);
      output[i * kOut] = static_cast<Sample>((sum + Gray::kTotal / 2) / Gray::kTotal);
    } else {
      output[i * kOut] = Gray::luma(pixel, kIsCmyk);
    }
    if constexpr (kOut == 2) output[i * kOut + 1] = to_sample<Sample, float>(pixel[3]);
  }
  store(args.output.row<Sample>(place.y) + place.x * kOut, output);
}

__global__ void __launch_bounds__(kBlockThreads)
    copy_bytes(Patches patches, KernelArgs args, int skipped_bytes) {
  Place place;
  if (!patches.find(place)) return;
  store(args.output.row(place.y) + place.x,
        load_shifted(args.input.row<uint8_t>(place.y) + place.x, skipped_bytes));
}

template <class Op>
Algorithm mapping(const Node& node, const Op& op) {
  Algorithm algorithm{"pointwise", streaming_picoseconds(node)};
  with_sample_types<Op>(node, [&](auto in, auto out) {
    const auto kernel = map_samples<decltype(in), decltype(out), Op>;
    algorithm.launch = patch_launcher(kernel, kPointSamples<decltype(in)>, 1, op);
  });
  return algorithm;
}

template <class In, class Finish>
Algorithm scaling_with(const Node& node, const Finish& finish) {
  using Sum = typename Finish::Sum;
  const Sum weight = weight_as<Sum>(std::get<Convolve>(node.operation).weights.front());
  return {"pointwise", streaming_picoseconds(node),
          patch_launcher(scale_samples<In, Finish>, std::is_integral_v<Sum> ? kPointSamples<In> : 4, 1,
                         weight, finish, node.output.type)};
}

template <class Sample>
Algorithm graying(const Node& node) {
  const Color color = node.input.color;
  const auto kernel = color == Color::rgb    ? make_gray<Sample, 3, false>
                      : color == Color::cmyk ? make_gray<Sample, 4, true>
                                             : make_gray<Sample, 4, false>;
  return {"pointwise", streaming_picoseconds(node), [kernel](const KernelArgs& args, cudaStream_t stream) {
            Patches(args.width, args.rows, kPointSamples<Sample>, 1).run(kernel, stream, args);
          }};
}

}  // namespace

Algorithm pointwise(const Node& node) {
  const auto map = [&](const auto& op) -> Algorithm {
    if constexpr (Pointwise<std::decay_t<decltype(op)>>)
      return mapping(node, op);
    else
      throw std::logic_error("an operation with a window was taken for a pointwise one");
  };
  return std::visit(map, node.operation);
}

Algorithm alpha_by_definition(const Node& node) {
  const auto define = [&](const auto& op) -> Algorithm {
    if constexpr (ReadsAlpha<std::decay_t<decltype(op)>>)
      return defining(node, op);
    else
      throw std::logic_error("an operation was taken to read alpha, and does not");
  };
  return std::visit(define, node.operation);
}

Algorithm scaling(const Node& node) {
  return with_finish(node,
                     [&](auto in, const auto& finish) { return scaling_with<decltype(in)>(node, finish); });
}

template <>
Algorithm algorithm_for(const Node& node, const Gray& /*op*/, int /*multiprocessors*/) {
  return with_file_sample_type(node.input.type, [&](auto sample) { return graying<decltype(sample)>(node); });
}

template <>
Algorithm algorithm_for(const Node& node, const Crop& op, int /*multiprocessors*/) {
  const auto pixel_bytes = static_cast<int>(node.input.pixel_bytes());
  return {"copy", streaming_picoseconds(node), [=](const KernelArgs& args, cudaStream_t stream) {
            Patches(args.width * pixel_bytes, args.rows, 4, 1)
                .run(copy_bytes, stream, args, op.kept.columns.begin * pixel_bytes);
          }};
}

}  // namespace imgfilt::cuda
