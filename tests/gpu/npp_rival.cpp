#include "tests/gpu/rivals.h"

#ifndef IMGFILT_HAS_NPP

imgfilt::test::Entrant imgfilt::test::npp_entrant(const Heat& /*heat*/) { return {}; }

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
  if (status < NPP_SUCCESS) throw RunError(concat("NPP failed with status ", status));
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

}  // namespace

Entrant npp_entrant(const Heat& heat) {
  const NppStreamContext context = context_for(heat.stream);
  const NppiSize whole{heat.shape.width, heat.shape.height};
  const NppiSize window{heat.size, heat.size};
  const NppiPoint anchor{heat.size / 2, heat.size / 2};
  const int cells = heat.size * heat.size;
  // These functions all start with the images, and end with the border and the context.
  const auto call = [=]<class Sample, class... Rest>(NppStatus (*function)(const Sample*, Rest...),
                                                     auto... own) {
    check_npp(function(heat.input.row<Sample>(0), static_cast<int>(heat.input.pitch), whole, {0, 0},
                       heat.output.row<Sample>(0), static_cast<int>(heat.output.pitch), whole, own...,
                       NPP_BORDER_REPLICATE, context));
  };
  const bool is_rgb8 = heat.shape.format == PixelFormat{SampleType::u8, Color::rgb};
  if (heat.filter == "gaussian" && heat.shape.format.type != SampleType::u16) {
    return [=, weights = filled(heat.size, 1.0F / static_cast<float>(heat.size))] {
      if (is_rgb8) return call(nppiFilterGaussAdvancedBorder_8u_C3R_Ctx, heat.size, weights.get());
      call(nppiFilterGaussAdvancedBorder_32f_C1R_Ctx, heat.size, weights.get());
    };
  }
  if (!is_rgb8) return {};
  if (heat.filter == "emboss" || heat.filter == "sharpen" || heat.filter == "kernel") {
    return [=, weights = filled<Npp32s>(cells, 2)] {
      call(nppiFilterBorder_8u_C3R_Ctx, weights.get(), window, anchor, heat.size == 3 ? 1 : 2 * cells);
    };
  }
  if (heat.filter == "box") return [=] { call(nppiFilterBoxBorder_8u_C3R_Ctx, window, anchor); };
  if (heat.filter == "dilate") {
    if (heat.size == 3) return [=] { call(nppiDilate3x3Border_8u_C3R_Ctx); };
    return [=, mask = filled<Npp8u>(cells, 1)] {
      call(nppiDilateBorder_8u_C3R_Ctx, mask.get(), window, anchor);
    };
  }
  if (heat.filter != "median") return {};
  Npp32u bytes = 0;
  check_npp(
      nppiFilterMedianBorderGetBufferSize_8u_C3R_Ctx(whole, window, &bytes, NPP_BORDER_REPLICATE, context));
  const auto scratch = std::make_shared<cuda::DeviceBuffer>();
  scratch->reserve(bytes);
  return [=] {
    call(nppiFilterMedianBorder_8u_C3R_Ctx, window, anchor, reinterpret_cast<Npp8u*>(scratch->data()));
  };
}

}  // namespace imgfilt::test

#endif
