// What each row of the GPU benchmark asks of an H100. `cuda_emulation_tests '*an H100'` prints it.

#include <set>

#include "backends/cuda/algorithms.h"
#include "backends/cuda/resources.h"
#include "backends/factories.h"
#include "core/filters/catalogue.h"
#include "tests/cuda_emulation/fresh_device.h"
#include "tests/gpu/row_graph.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

constexpr int kHostThreads = 16;
constexpr int kFillingBlocks = 2 * kH100Multiprocessors;

struct CountingH100 : FreshH100 {
  CountingH100() { controls().only_counts = true; }
};

struct KernelWork {
  int blocks;
  double time;  // in any unit
};

/// For so many rows of the graph's result.
std::vector<KernelWork> kernels_of(const Graph& graph, int rows) {
  const cuda::Stream stream = cuda::make_stream();
  const auto part_of = [&](Shape shape) {
    shape.height = divide_up(shape.height * rows, graph.output().height);
    return shape;
  };
  std::vector<KernelWork> kernels;
  if (graph.nodes.empty()) {
    cuda::reduce_plane(Statistic::Kind::maximum, {}, part_of(graph.input), nullptr, stream.get());
    kernels.push_back({static_cast<int>(counts().last_blocks), 1});
  }
  cuda::DeviceBuffer scratch;
  for (const cuda::Launch& launch : cuda::choose_algorithms(graph, kH100Multiprocessors)) {
    const Node& node = graph.nodes[launch.first_node];
    const std::vector<cuda::Plane> inputs(node.inputs.size());
    const Shape made = part_of(graph.shape_of(launch.last_node + 1));
    launch.algorithm.launch({.inputs = inputs.data(),
                             .width = made.width,
                             .rows = made.height,
                             .channels = node.input.channels(),
                             .scratch = scratch.reserve(launch.algorithm.scratch_bytes)},
                            stream.get());
    kernels.push_back({static_cast<int>(counts().last_blocks),
                       launch.algorithm.picoseconds * made.row_samples() * made.height});
  }
  return kernels;
}

int fewest_blocks(const std::vector<KernelWork>& kernels) {
  return std::ranges::min(kernels, {}, &KernelWork::blocks).blocks;
}

/// How full the card is on average, while each kernel runs for so many strips at once.
double mean_fill(const std::vector<KernelWork>& kernels, int strips) {
  double on_full_card = 0;
  double as_launched = 0;
  for (const KernelWork& kernel : kernels) {
    on_full_card += kernel.time;
    as_launched +=
        kernel.time * std::max(1.0, static_cast<double>(kFillingBlocks) / (strips * kernel.blocks));
  }
  return on_full_card / as_launched;
}

/// A file whose rows cost nothing to decode or encode. It notes the strips that they are asked for in.
struct StreamedFile final : Frame, RowSink {
  explicit StreamedFile(const Shape& shape) : size(shape) {}

  Shape shape() const override { return size; }
  void read(Band /*band*/) override {}
  void write(ConstBand rows, const Block& /*block*/) override {
    strip_rows = std::max(strip_rows, rows.rows.size());
    strips_in_flight.insert(rows.data);
  }

  Shape size;
  int strip_rows = 0;
  std::set<const std::byte*> strips_in_flight;  // each has a buffer of its own
};

std::set<std::size_t> operations_of(const Graph& graph) {
  std::set<std::size_t> operations;
  for (const Node& node : graph.nodes) {
    if (!node.is<Recolor>() && !node.is<Shortcut>() && !node.is<Turn>() && node.global() == nullptr)
      operations.insert(node.operation.index());
  }
  return operations;
}

}  // namespace

TEST_CASE("the benchmark rows have every operation that the catalogue's filters use") {
  std::set<std::size_t> raced;
  for (const Row& row : benchmark_rows()) raced.merge(operations_of(graph_of(row, row.shape())));
  for (const CatalogueEntry& entry : filter_catalogue()) {
    if (std::ranges::any_of(entry.parameters, &Parameter::is_required)) continue;
    for (const SampleType type : kFileTypes) {
      for (const Color color : {Color::gray, Color::rgb, Color::rgba}) {
        INFO(entry.name << " on " << name_of(type));
        const Graph graph = make_graph({std::string(entry.name)}, {}, {600, 400, {type, color}});
        CHECK(std::ranges::includes(raced, operations_of(graph)));
      }
    }
  }
}

TEST_CASE_METHOD(CountingH100, "every benchmark row, on a photograph in memory, fills an H100") {
  const auto backend = make_cuda_backend({});
  fmt::print("| 6000x4000 | fewest blocks | launches | MB copied | waits |\n|---|--:|--:|--:|--:|\n");
  for (const Row& row : benchmark_rows()) {
    INFO(row.name());
    const Graph graph = graph_of(row, {6000, 4000, row.format});
    const Image source(graph.input, backend->memory());
    Image target(graph.output(), backend->memory());
    const auto prepared = backend->prepare(graph);
    const auto run = [&] {
      if (graph.nodes.empty()) return void(maximum_of(*backend, source.band()));
      prepared->filter(source.band(), target.band());
    };
    run();  // sizes the buffers
    const emulation::Counts before = counts();
    run();
    const int launches = counts().launches - before.launches;
    const std::size_t copied = counts().copied_bytes - before.copied_bytes;
    const int waits = counts().waits - before.waits;
    const int blocks = fewest_blocks(kernels_of(graph, graph.output().height));
    fmt::print("| {} | {} | {} | {} | {} |\n", row.name(), blocks, launches, copied / 1000000, waits);
    CHECK(blocks >= kFillingBlocks);
    CHECK(waits <= 3);
    CHECK(copied <= graph.input.bytes() * 5 / 4 + graph.output().bytes());
  }
}

TEST_CASE_METHOD(CountingH100, "the strips of a photograph's file, together, fill an H100") {
  const auto backend = make_cuda_backend({.threads = kHostThreads});
  fmt::print(
      "| 6000x4000 | rows of a strip | strips in flight | fewest blocks in one | MB copied |\n"
      "|---|--:|--:|--:|--:|\n");
  for (const Row& row : benchmark_rows()) {
    INFO(row.name());
    const Graph graph = graph_of(row, {6000, 4000, row.format});
    if (graph.nodes.empty()) continue;
    StreamedFile file(graph.input);
    MemoryBudget budget{kNoMemoryLimit / 2};
    MemoryLease memory(budget);
    const auto prepare = [&](const Graph& part, std::uint64_t limit) {
      return backend->prepare(part, limit);
    };
    const std::size_t before = counts().copied_bytes;
    run_pass({prepare, memory, kHostThreads}, graph, {0, graph.output().height}, std::array<Frame*, 1>{&file},
             {}, file);
    const std::size_t copied = counts().copied_bytes - before;
    const int strips = std::min(static_cast<int>(file.strips_in_flight.size()), kHostThreads);
    const std::vector<KernelWork> kernels = kernels_of(graph, file.strip_rows);
    fmt::print("| {} | {} | {} | {} | {} |\n", row.name(), file.strip_rows, strips, fewest_blocks(kernels),
               copied / 1000000);
    CHECK(mean_fill(kernels, strips) >= 0.8);
    CHECK(copied <= graph.input.bytes() * 3 / 2 + graph.output().bytes());
  }
}

}  // namespace imgfilt::test
