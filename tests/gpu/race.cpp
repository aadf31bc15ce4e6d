// Times the kernels on device-resident images far larger than any L2 cache, beside a copy and the rivals.
// It prints lines of `filter type window side who milliseconds`, which `run` makes into a table.

#include <iostream>

#include "backends/cuda/cuda_backend.h"
#include "backends/cuda/device.h"
#include "backends/cuda/device_chain.h"
#include "core/error.h"
#include "core/image/noise.h"
#include "core/timing/measure.h"
#include "tests/gpu/rivals.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

using cuda::check;

constexpr int kSide = 12000;
constexpr MeasurePlan kPlan{.warmup = 2};

struct Row {
  std::string filter;
  int size;
};

/// The catalogue's filter for a row.
std::string spelled(const Row& row) {
  if (row.filter == "gaussian") return "gaussian:2";
  if (row.filter == "box" || row.filter == "median" || row.filter == "dilate")
    return concat(row.filter, ":", row.size);
  if (row.filter != "kernel") return row.filter;
  std::string kernel = concat(row.size, ":");
  for (int cell = 0; cell < row.size * row.size; ++cell) kernel += concat(" ", 1 + cell * cell % 19);
  return kernel + " / sum";
}

void print(const Row& row, const Shape& shape, const char* who, const Measurement& times) {
  std::cout << row.filter << ' ' << name_of(shape.format.type) << ' ' << row.size << ' ' << shape.width << ' '
            << who << ' ' << 1e3 * times.median() << std::endl;
}

void race_on_device(const Row& row, const Image& image, int multiprocessors) {
  const cuda::Stream owned_stream = cuda::make_stream();
  cudaStream_t stream = owned_stream.get();
  const cuda::Event start = cuda::make_event();
  const cuda::Event end = cuda::make_event();
  const Shape& shape = image.shape();
  const bool is_max = row.filter == "max";
  const cuda::DeviceChain chain(make_chain({is_max ? "invert" : spelled(row)}, {}, shape), multiprocessors,
                                stream);
  cuda::Workspace workspace;
  const auto layout = chain.lay_out(image.band().rows, workspace);
  // The chain's last plane can be its first again, and the rivals need two.
  cuda::DeviceBuffer spare;
  const cuda::Plane input = layout.front().plane;
  const auto pitch = static_cast<std::size_t>(input.pitch);
  const Heat heat{row.filter, row.size, shape, input, {spare.reserve(pitch * kSide), input.pitch}, stream};

  const auto time = [&](const char* who, const Entrant& entrant) {
    if (!entrant) return;
    check(cudaMemcpy2DAsync(input.origin, pitch, image.band().data, image.band().stride, shape.row_bytes(),
                            kSide, cudaMemcpyHostToDevice, stream),
          "upload");
    print(row, shape, who, measure_phases(kPlan, [&] {
            cuda::record(start, stream);
            entrant();
            cuda::record(end, stream);
            check(cudaStreamSynchronize(stream), "race");
            return Phases{.compute = cuda::seconds_between(start, end)};
          }));
  };
  time("imgfilt", [&] {
    if (!is_max) return chain.enqueue(layout, workspace, stream);
    auto* keys = heat.output.row<cuda::MaximumKeys>(0);
    check(cudaMemsetAsync(keys, 0, sizeof(*keys), stream), "clear memory");
    cuda::reduce_maximum(input, shape, keys, stream);
  });
  // A reduction only reads, so it moves as many bytes as a copy of half the image.
  time("copy", [&] {
    check(cudaMemcpyAsync(heat.output.origin, input.origin, shape.bytes() / (is_max ? 2 : 1),
                          cudaMemcpyDeviceToDevice, stream),
          "copy");
  });
  time("CUB", cub_entrant(heat));
  try {
    time("NPP", npp_entrant(heat));
  } catch (const RunError& error) {
    std::cerr << row.filter << ": " << error.what() << '\n';
  }
}

/// Against an upload and a download of the same bytes at once, with no kernel between them.
void race_host_to_host(Backend& backend, const Image& image) {
  const Row row{"host-to-host", 3};
  const Shape& shape = image.shape();
  Image result(shape, backend.memory());
  const auto prepared = backend.prepare(make_chain({"emboss"}, {}, shape));
  print(row, shape, "imgfilt", measure(kPlan, [&] { prepared->filter(image.band(), result.band()); }));

  const cuda::Stream up = cuda::make_stream();
  const cuda::Stream down = cuda::make_stream();
  cuda::DeviceBuffer device;
  const std::size_t bytes = shape.bytes();
  device.reserve(2 * bytes);
  print(row, shape, "copy", measure(kPlan, [&] {
          check(cudaMemcpyAsync(device.data(), image.band().data, bytes, cudaMemcpyHostToDevice, up.get()),
                "upload");
          check(cudaMemcpyAsync(result.band().data, device.data() + bytes, bytes, cudaMemcpyDeviceToHost,
                                down.get()),
                "download");
          check(cudaDeviceSynchronize(), "copy");
        }));
}

void race() {
  const std::unique_ptr<Backend> backend = make_cuda_backend({});
  const int multiprocessors = cuda::open_device({}).multiprocessors;
  const auto race_all = [&](PixelFormat format, std::initializer_list<Row> rows) {
    Image image({kSide, kSide, format}, backend->memory());
    fill_with_noise(image.band(), 1);
    for (const Row& row : rows) race_on_device(row, image, multiprocessors);
    if (format.type == SampleType::u8) race_host_to_host(*backend, image);
  };
  race_all({SampleType::u8, Color::rgb}, {{"emboss", 3},
                                          {"sharpen", 3},
                                          {"sobel", 3},
                                          {"box", 3},
                                          {"median", 3},
                                          {"dilate", 3},
                                          {"kernel", 5},
                                          {"gaussian", 13},
                                          {"median", 5},
                                          {"box", 31},
                                          {"dilate", 31},
                                          {"max", 1}});
  race_all({SampleType::u16, Color::gray}, {{"emboss", 3}, {"gaussian", 17}});
  race_all({SampleType::f32, Color::gray}, {{"emboss", 3}, {"gaussian", 17}, {"max", 1}});
}

}  // namespace
}  // namespace imgfilt::test

int main() {
  try {
    imgfilt::test::race();
  } catch (const imgfilt::RunError& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
