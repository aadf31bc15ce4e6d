// SharpenVisible. A thread takes 16 bytes of a row, which are whole pixels.

#include "backends/cuda/kernels/common.cuh"

namespace imgfilt::cuda {
namespace {

template <class Sample, int kChannels>
__global__ void __launch_bounds__(kBlockThreads) sharpen_pixels(Patches patches, KernelArgs args) {
  constexpr int kCount = kPerWords<Sample>;
  Place place;
  if (!patches.find(place)) return;
  const Sample* first = args.input.row<Sample>(place.y) + place.x;
  const auto above = load<kCount>(args.input.row<Sample>(place.y - 1) + place.x);
  const auto below = load<kCount>(args.input.row<Sample>(place.y + 1) + place.x);
  const auto before = load<kChannels>(first - kChannels);
  const auto after = load<kChannels>(first + kCount);
  const auto own = load<kCount>(first);
  const auto beside = [&](int i) {
    return i < 0 ? before[i + kChannels] : i < kCount ? own[i] : after[i - kCount];
  };
  auto result = own;
#pragma unroll
  for (int i = 0; i < kCount; ++i) {
    const int alpha = i | (kChannels - 1);
    if (i == alpha) continue;
    const auto visible = [&](Sample color, Sample its_alpha) { return its_alpha != 0 ? color : own[i]; };
    result[i] = SharpenVisible::sharpen(
        visible(above[i], above[alpha]), visible(beside(i - kChannels), beside(alpha - kChannels)), own[i],
        visible(beside(i + kChannels), beside(alpha + kChannels)), visible(below[i], below[alpha]));
  }
  store(args.output.row<Sample>(place.y) + place.x, result);
}

}  // namespace

template <>
Algorithm algorithm_for(const Node& node, const SharpenVisible& /*op*/, int /*multiprocessors*/) {
  return with_file_sample_type(node.input.type, [&]<class Sample>(Sample) {
    const auto kernel = node.input.channels() == 2 ? sharpen_pixels<Sample, 2> : sharpen_pixels<Sample, 4>;
    return Algorithm{"whole pixels in registers", streaming_picoseconds(node),
                     patch_launcher(kernel, kPerWords<Sample>, 1)};
  });
}

}  // namespace imgfilt::cuda
