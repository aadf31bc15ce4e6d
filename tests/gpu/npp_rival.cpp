#include "tests/gpu/rivals.h"

#ifndef IMGFILT_HAS_NPP

imgfilt::test::Rival imgfilt::test::npp_rival(const Buffers& /*buffers*/) { return {}; }

#else

#include <nppi_filtering_functions.h>
#include <nppi_morphological_operations.h>

#include <memory>
#include <vector>

#include "backends/cuda/resources.h"
#include "core/error.h"

namespace imgfilt::test {
namespace {

void check_npp(NppStatus status) {
  if (status < NPP_SUCCESS) throw RunError("NPP failed with status {}", status);
}

NppStreamContext context_for(cudaStream_t stream) {
  cudaDeviceProp device{};
  cuda::check(cudaGetDeviceProperties(&device, 0), "ask about the device");
  return {stream,
          0,
          device.multiProcessorCount,
          device.maxThreadsPerMultiProcessor,
          device.maxThreadsPerBlock,
          device.sharedMemPerBlock,
          device.major,
          device.minor,
          cudaStreamNonBlocking};
}

/// Device memory full of one value. NPP's time does not depend on its weights.
template <class Item>
std::shared_ptr<const Item> filled(int count, Item value) {
  const std::vector<Item> items(static_cast<std::size_t>(count), value);
  const auto buffer = std::make_shared<cuda::DeviceBuffer>();
  const std::size_t bytes = items.size() * sizeof(Item);
  cuda::check(cudaMemcpy(buffer->reserve(bytes), items.data(), bytes, cudaMemcpyHostToDevice),
              "upload weights");
  return {buffer, reinterpret_cast<const Item*>(buffer->data())};
}

/// NPP's functions for one pixel format.
template <class Convolve, class Gauss, class Box, class Dilate3x3, class Max, class Median, class MedianBytes>
struct Functions {
  Convolve convolve;
  Gauss gauss;
  Box box;
  Dilate3x3 dilate_3x3;
  Max max;
  Median median;
  MedianBytes median_bytes;
};
template <class... Each>
Functions(Each...) -> Functions<Each...>;

#define IMGFILT_NPP_FUNCTIONS(format)                                              \
  Functions {                                                                      \
    nppiFilterBorder_##format##_Ctx, nppiFilterGaussAdvancedBorder_##format##_Ctx, \
        nppiFilterBoxBorder_##format##_Ctx, nppiDilate3x3Border_##format##_Ctx,    \
        nppiFilterMaxBorder_##format##_Ctx, nppiFilterMedianBorder_##format##_Ctx, \
        nppiFilterMedianBorderGetBufferSize_##format##_Ctx                         \
  }

template <class Sample, class Npp>
Rival entrant_from(const Npp& npp, const Buffers& buffers) {
  const NppStreamContext context = context_for(buffers.stream);
  const std::string& filter = buffers.row.filter;
  const int size = buffers.window;
  const NppiSize whole{buffers.row.side, buffers.row.side};
  const NppiSize window{size, size};
  const NppiPoint anchor{size / 2, size / 2};
  // These functions all start with the images, and end with the border and the context.
  const auto pass = [=](cuda::Plane from, cuda::Plane to, auto function, auto... own) {
    check_npp(function(from.row<Sample>(0), static_cast<int>(from.pitch), whole, {0, 0}, to.row<Sample>(0),
                       static_cast<int>(to.pitch), whole, own..., NPP_BORDER_REPLICATE, context));
  };
  const auto call = [=](auto... arguments) { pass(buffers.input, buffers.output, arguments...); };
  // NPP's square windows cost their area, so a user would make a large one from a column and a row.
  const auto call_separably = [=](auto function) {
    pass(buffers.input, buffers.spare, function, NppiSize{1, size}, NppiPoint{0, size / 2});
    pass(buffers.spare, buffers.output, function, NppiSize{size, 1}, NppiPoint{size / 2, 0});
  };

  if (filter == "gaussian") {
    return [=, weights = filled(size, 1.0F / static_cast<float>(size))] {
      call(npp.gauss, size, weights.get());
    };
  }
  if (filter == "emboss" || filter == "sharpen" || filter == "kernel") {
    if constexpr (std::is_integral_v<Sample>) {
      return [=, weights = filled<Npp32s>(size * size, 2)] {
        call(npp.convolve, weights.get(), window, anchor, size == 3 ? 1 : 2 * size * size);
      };
    } else {
      return [=, weights = filled(size * size, 2.0F)] { call(npp.convolve, weights.get(), window, anchor); };
    }
  }
  if (filter == "box") return [=] { size <= 7 ? call(npp.box, window, anchor) : call_separably(npp.box); };
  if (filter == "dilate") return [=] { size == 3 ? call(npp.dilate_3x3) : call_separably(npp.max); };
  // At 101 one call takes many seconds.
  if (filter != "median" || size > 21) return {};
  Npp32u bytes = 0;
  check_npp(npp.median_bytes(whole, window, &bytes, NPP_BORDER_REPLICATE, context));
  const auto scratch = std::make_shared<cuda::DeviceBuffer>();
  scratch->reserve(bytes);
  return [=] { call(npp.median, window, anchor, reinterpret_cast<Npp8u*>(scratch->data())); };
}

}  // namespace

Rival npp_rival(const Buffers& buffers) {
  const PixelFormat format = buffers.row.format;
  if (format.has_alpha()) return {};  // NPP cannot weight colour by alpha
  if (format.type == SampleType::u8) return entrant_from<Npp8u>(IMGFILT_NPP_FUNCTIONS(8u_C3R), buffers);
  if (format.type == SampleType::u16) return entrant_from<Npp16u>(IMGFILT_NPP_FUNCTIONS(16u_C1R), buffers);
  return entrant_from<Npp32f>(IMGFILT_NPP_FUNCTIONS(32f_C1R), buffers);
}

}  // namespace imgfilt::test

#endif
