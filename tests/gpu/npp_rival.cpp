#include "tests/gpu/rivals.h"

#ifndef IMGFILT_HAS_NPP

imgfilt::test::Rival imgfilt::test::npp_rival(const Buffers& /*buffers*/) { return {}; }

#else

#include <nppi_filtering_functions.h>
#include <nppi_geometry_transforms.h>
#include <nppi_morphological_operations.h>

#include <memory>
#include <vector>

#include "backends/cuda/resources.h"
#include "core/base/error.h"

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

template <class Item>
std::shared_ptr<const Item> on_device(const std::vector<Item>& items) {
  const auto buffer = std::make_shared<cuda::DeviceBuffer>();
  const std::size_t bytes = items.size() * sizeof(Item);
  cuda::check(cudaMemcpy(buffer->reserve(bytes), items.data(), bytes, cudaMemcpyHostToDevice),
              "upload weights");
  return {buffer, reinterpret_cast<const Item*>(buffer->data())};
}

/// NPP's time does not depend on its weights.
template <class Item>
std::shared_ptr<const Item> filled(int count, Item value) {
  return on_device(std::vector<Item>(static_cast<std::size_t>(count), value));
}

std::shared_ptr<const Npp8u> disk_mask(int radius) {
  std::vector<Npp8u> cells;
  for (int y = -radius; y <= radius; ++y) {
    for (int x = -radius; x <= radius; ++x) cells.push_back(x * x + y * y <= radius * radius ? 1 : 0);
  }
  return on_device(cells);
}

/// NPP's functions for one pixel format.
#define IMGFILT_NPP_FUNCTIONS(Name, format)                                                  \
  struct Name {                                                                              \
    static constexpr auto kConvolve = nppiFilterBorder_##format##_Ctx;                       \
    static constexpr auto kGauss = nppiFilterGaussAdvancedBorder_##format##_Ctx;             \
    static constexpr auto kBox = nppiFilterBoxBorder_##format##_Ctx;                         \
    static constexpr auto kDilate3x3 = nppiDilate3x3Border_##format##_Ctx;                   \
    static constexpr auto kDilate = nppiDilateBorder_##format##_Ctx;                         \
    static constexpr auto kMax = nppiFilterMaxBorder_##format##_Ctx;                         \
    static constexpr auto kMedian = nppiFilterMedianBorder_##format##_Ctx;                   \
    static constexpr auto kMedianBytes = nppiFilterMedianBorderGetBufferSize_##format##_Ctx; \
    static constexpr auto kBilateral = nppiFilterBilateralGaussBorder_##format##_Ctx;        \
    static constexpr auto kResize = nppiResize_##format##_Ctx;                               \
  }
IMGFILT_NPP_FUNCTIONS(RgbBytes, 8u_C3R);
IMGFILT_NPP_FUNCTIONS(GrayWords, 16u_C1R);
IMGFILT_NPP_FUNCTIONS(GrayFloats, 32f_C1R);

template <class Sample, class Npp>
Rival entrant_from(const Buffers& buffers) {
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
      call(Npp::kGauss, size, weights.get());
    };
  }
  if (filter == "emboss" || filter == "sharpen" || filter == "kernel") {
    if constexpr (std::is_integral_v<Sample>) {
      return [=, weights = filled<Npp32s>(size * size, 2)] {
        call(Npp::kConvolve, weights.get(), window, anchor, size == 3 ? 1 : 2 * size * size);
      };
    } else {
      return
          [=, weights = filled(size * size, 2.0F)] { call(Npp::kConvolve, weights.get(), window, anchor); };
    }
  }
  if (filter == "box")
    return [=] { size <= 7 ? call(Npp::kBox, window, anchor) : call_separably(Npp::kBox); };
  if (filter == "dilate") return [=] { size == 3 ? call(Npp::kDilate3x3) : call_separably(Npp::kMax); };
  if (filter == "dilate:31:disk")
    return [=, mask = disk_mask(size / 2)] { call(Npp::kDilate, mask.get(), window, anchor); };
  if (filter == "bilateral") {
    const auto tone = static_cast<float>(0.1 * white_of(buffers.row.format.type));
    return [=] { call(Npp::kBilateral, size / 2, 1, tone * tone, 4.0F); };
  }
  // To shrink, imgfilt widens its kernel and NPP may not. So only enlarging is sure to be the same work.
  if (filter == "resize:150%") {
    const int side = whole.width * 3 / 2;
    const auto pitch = static_cast<int>(2 * buffers.input.pitch);
    const auto large = std::make_shared<cuda::DeviceBuffer>();
    large->reserve(static_cast<std::size_t>(pitch) * static_cast<std::size_t>(side));
    return [=] {
      check_npp(Npp::kResize(buffers.input.row<Sample>(0), static_cast<int>(buffers.input.pitch), whole,
                             {0, 0, whole.width, whole.height}, reinterpret_cast<Sample*>(large->data()),
                             pitch, {side, side}, {0, 0, side, side}, NPPI_INTER_LANCZOS, context));
    };
  }
  // At 101 one call takes many seconds.
  if (filter != "median" || size > 21) return {};
  Npp32u bytes = 0;
  check_npp(Npp::kMedianBytes(whole, window, &bytes, NPP_BORDER_REPLICATE, context));
  const auto scratch = std::make_shared<cuda::DeviceBuffer>();
  scratch->reserve(bytes);
  return [=] { call(Npp::kMedian, window, anchor, reinterpret_cast<Npp8u*>(scratch->data())); };
}

}  // namespace

Rival npp_rival(const Buffers& buffers) {
  const PixelFormat format = buffers.row.format;
  if (format.has_alpha() || buffers.row.has_nodata) return {};  // NPP knows neither
  if (format.type == SampleType::u8) return entrant_from<Npp8u, RgbBytes>(buffers);
  if (format.type == SampleType::u16) return entrant_from<Npp16u, GrayWords>(buffers);
  return entrant_from<Npp32f, GrayFloats>(buffers);
}

}  // namespace imgfilt::test

#endif
