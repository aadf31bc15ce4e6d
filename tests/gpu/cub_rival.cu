#include <cub/device/device_reduce.cuh>
#include <memory>

#include "backends/cuda/resources.h"
#include "tests/gpu/rivals.h"

namespace imgfilt::test {
namespace {

/// CUB knows no pitch, so it reduces as many samples as the image has, padding and all.
template <class Sample>
Rival maximum(const Buffers& buffers) {
  const auto reduce = [buffers](void* scratch, std::size_t bytes) {
    cuda::check(cub::DeviceReduce::Max(scratch, bytes, buffers.input.row<const Sample>(0),
                                       buffers.output.row<Sample>(0),
                                       buffers.row.shape().row_samples() * buffers.row.side, buffers.stream),
                "run CUB");
    return bytes;
  };
  const auto scratch = std::make_shared<cuda::DeviceBuffer>();
  scratch->reserve(reduce(nullptr, 0));
  return [=] { reduce(scratch->data(), scratch->size()); };
}

}  // namespace

Rival cub_rival(const Buffers& buffers) {
  if (buffers.row.filter != "max") return {};
  return with_file_sample_type(buffers.row.format.type,
                               [&](auto sample) { return maximum<decltype(sample)>(buffers); });
}

}  // namespace imgfilt::test
