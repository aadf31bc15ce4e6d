#include <cub/device/device_reduce.cuh>
#include <memory>

#include "backends/cuda/resources.h"
#include "tests/gpu/rivals.h"

namespace imgfilt::test {
namespace {

/// CUB knows no pitch, so it reduces as many samples as the image has, padding and all.
template <class Sample>
Entrant maximum(const Heat& heat) {
  const auto reduce = [heat](void* scratch, std::size_t bytes) {
    cuda::check(
        cub::DeviceReduce::Max(scratch, bytes, heat.input.row<const Sample>(0), heat.output.row<Sample>(0),
                               heat.row.shape().row_samples() * heat.row.side, heat.stream),
        "run CUB");
    return bytes;
  };
  const auto scratch = std::make_shared<cuda::DeviceBuffer>();
  scratch->reserve(reduce(nullptr, 0));
  return [=] { reduce(scratch->data(), scratch->size()); };
}

}  // namespace

Entrant cub_entrant(const Heat& heat) {
  if (heat.row.filter != "max") return {};
  return with_file_sample_type(heat.row.format.type,
                               [&](auto sample) { return maximum<decltype(sample)>(heat); });
}

}  // namespace imgfilt::test
