// gpu_race [--side N] [WORD...]: times the kernels on device-resident images, beside a copy and the rivals.
// With words, only the rows whose names hold one. It prints lines of `name side who milliseconds`, which
// `run` makes into a table.

#include <algorithm>
#include <iostream>
#include <span>

#include "backends/cuda/device.h"
#include "backends/cuda/device_graph.h"
#include "backends/cuda/table_cache.h"
#include "backends/factories.h"
#include "core/base/band.h"
#include "core/base/error.h"
#include "core/base/timing.h"
#include "tests/gpu/rivals.h"
#include "tests/gpu/row_graph.h"

namespace imgfilt::test {
namespace {

using cuda::check;

void print(const Row& row, const char* who, double seconds) {
  std::cout << row.name() << ' ' << row.side << ' ' << who << ' ' << 1e3 * seconds << std::endl;
}

/// The median of as many runs as fit a twentieth of a second, from 3 to 25.
double median_seconds(const std::function<Phases()>& run) {
  const int runs = std::clamp(static_cast<int>(0.05 / run().total()), 3, 25);
  return measure_phases({.warmup = 0, .runs = runs}, run).median();
}

void race_on_device(const Row& row, ConstBand noise, int multiprocessors) {
  const cuda::Stream owned_stream = cuda::make_stream();
  cudaStream_t stream = owned_stream.get();
  const cuda::Event start = cuda::make_event();
  const cuda::Event end = cuda::make_event();
  const Shape shape = row.shape();
  const bool is_max = row.filter == "max";
  const Graph wanted = graph_of(row, shape);
  const cuda::DeviceGraph graph(wanted, multiprocessors);
  cuda::TableCache cache;
  cuda::TableCache::Hold tables(cache, graph.tables());
  cuda::Workspace workspace;
  const auto layout = graph.lay_out({0, wanted.output().height}, workspace);
  // The graph's last plane can be its first again, so the rivals get planes of their own.
  const cuda::Plane input = layout.front().plane;
  const auto pitch = static_cast<std::size_t>(input.pitch);
  const auto rows = static_cast<std::size_t>(shape.height);
  cuda::DeviceBuffer room;
  const cuda::Plane output{room.reserve(2 * pitch * rows), input.pitch};
  const Buffers buffers{row,    2 * Schedule(wanted).halo().x + 1,       input,
                        output, {output.row(shape.height), input.pitch}, stream};

  const auto time = [&](const char* who, const Rival& rival) {
    if (!rival) return;
    check(cudaMemcpy2DAsync(input.origin, pitch, noise.data, noise.stride, shape.row_bytes(), rows,
                            cudaMemcpyHostToDevice, stream),
          "upload");
    rival();  // loads the kernels
    print(row, who, median_seconds([&] {
            cuda::record(start, stream);
            rival();
            cuda::record(end, stream);
            check(cudaStreamSynchronize(stream), "race");
            return Phases{.compute = cuda::seconds_between(start, end)};
          }));
  };
  time("imgfilt", [&] {
    if (!is_max) return graph.enqueue(layout, tables.on_device(stream), workspace, stream);
    auto* keys = output.row<cuda::ReductionKey>(0);
    check(cudaMemsetAsync(keys, 0, sizeof(*keys) * static_cast<std::size_t>(shape.format.channels()), stream),
          "clear memory");
    cuda::reduce_plane(Statistic::Kind::maximum, input, shape, keys, stream);
  });
  if (!is_max) print(row, "estimate", cuda::kernel_seconds(wanted, multiprocessors));
  // A reduction only reads, so it moves as many bytes as a copy of half the image.
  time("copy", [&] {
    check(cudaMemcpyAsync(output.origin, input.origin, shape.bytes() / (is_max ? 2 : 1),
                          cudaMemcpyDeviceToDevice, stream),
          "copy");
  });
  time("CUB", cub_rival(buffers));
  try {
    time("NPP", npp_rival(buffers));
  } catch (const RunError& error) {
    std::cerr << row.name() << ": " << error.what() << '\n';
  }
}

/// Against an upload and a download of the same bytes at once, with no kernel between them.
void race_host_to_host(const Row& row, Backend& backend, const Image& image) {
  const Shape& shape = image.shape();
  Image result(shape, backend.memory());
  const auto prepared = backend.prepare(make_graph({"emboss"}, {}, shape));
  print(row, "imgfilt", median_seconds([&] { return prepared->filter(image.band(), result.band()); }));

  const cuda::Stream up = cuda::make_stream();
  const cuda::Stream down = cuda::make_stream();
  cuda::DeviceBuffer device;
  const std::size_t bytes = shape.bytes();
  device.reserve(2 * bytes);
  print(row, "copy", median_seconds([&] {
          const Stopwatch clock;
          check(cudaMemcpyAsync(device.data(), image.band().data, bytes, cudaMemcpyHostToDevice, up.get()),
                "upload");
          check(cudaMemcpyAsync(result.band().data, device.data() + bytes, bytes, cudaMemcpyDeviceToHost,
                                down.get()),
                "download");
          for (cudaStream_t stream : {up.get(), down.get()}) check(cudaStreamSynchronize(stream), "copy");
          return Phases{.compute = clock.seconds()};
        }));
}

void race(std::span<char* const> words) {
  const std::unique_ptr<Backend> backend = make_cuda_backend({});
  const int multiprocessors = cuda::open_device({}).multiprocessors;
  std::vector<Row> rows = benchmark_rows();
  rows.insert(rows.begin(), {"host-to-host", 3, kRgb});
  if (words.size() >= 2 && std::string_view(words[0]) == "--side") {
    for (Row& row : rows) row.side = std::stoi(words[1]);
    words = words.subspan(2);
  }
  Image noise;
  for (const Row& row : rows) {
    const auto names_row = [&](const char* word) { return row.name().find(word) != std::string::npos; };
    if (!words.empty() && std::ranges::none_of(words, names_row)) continue;
    if (noise.shape().format != row.format || noise.shape().width < row.side) {
      noise = Image(row.shape(), backend->memory());
      fill_with_noise(noise.band(), 1);
    }
    if (row.filter == "host-to-host") {
      race_host_to_host(row, *backend, noise);
    } else {
      race_on_device(row, noise.band(), multiprocessors);
    }
  }
}

}  // namespace
}  // namespace imgfilt::test

int main(int argc, char** argv) {
  try {
    imgfilt::test::race({argv + 1, argv + argc});
  } catch (const imgfilt::RunError& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
