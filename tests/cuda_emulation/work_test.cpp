// What each row of the GPU benchmark asks of an H100. `cuda_emulation_tests '*an H100'` prints it.

#include <condition_variable>
#include <set>
#include <thread>

#include "backends/cuda/algorithms.h"
#include "backends/cuda/resources.h"
#include "backends/factories.h"
#include "core/base/thread_pool.h"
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

/// Among the kernels for so many rows of the graph's result.
int fewest_blocks(const Graph& graph, int rows) {
  const cuda::Stream stream = cuda::make_stream();
  const auto part_of = [&](Shape shape) {
    shape.height = divide_up(shape.height * rows, graph.output().height);
    return shape;
  };
  unsigned fewest = UINT_MAX;
  if (graph.nodes.empty()) {
    cuda::reduce_plane(Statistic::Kind::maximum, {}, part_of(graph.input), nullptr, stream.get());
    fewest = counts().last_blocks;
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
    fewest = std::min(fewest, counts().last_blocks);
  }
  return static_cast<int>(fewest);
}

/// A file whose rows cost nothing to decode or encode. It notes the strips that they are asked for in.
struct StreamedFile final : Frame, RowSink {
  explicit StreamedFile(const Shape& shape) : size(shape) {}

  Shape shape() const override { return size; }
  void read(Band /*band*/) override {}
  void write(ConstBand rows, const Block& /*block*/) override {
    strip_rows = std::max(strip_rows, rows.rows.size());
  }

  Shape size;
  int strip_rows = 0;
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
    const int blocks = fewest_blocks(graph, graph.output().height);
    fmt::print("| {} | {} | {} | {} | {} |\n", row.name(), blocks, launches, copied / 1000000, waits);
    CHECK(blocks >= kFillingBlocks);
    CHECK(waits <= 3);
    CHECK(copied <= graph.input.bytes() * 5 / 4 + graph.output().bytes());
  }
}

TEST_CASE_METHOD(CountingH100, "the strips of a photograph's file copy little twice, on an H100") {
  const auto backend = make_cuda_backend({.threads = kHostThreads});
  fmt::print("| 6000x4000 | rows of a strip | fewest blocks in one | MB copied |\n|---|--:|--:|--:|\n");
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
    fmt::print("| {} | {} | {} | {} |\n", row.name(), file.strip_rows, fewest_blocks(graph, file.strip_rows),
               copied / 1000000);
    CHECK(copied <= graph.input.bytes() * 3 / 2 + graph.output().bytes());
  }
}

TEST_CASE_METHOD(CountingH100, "the strips of one file are on the device at the same time") {
  constexpr int kThreads = 2;
  const auto backend = make_cuda_backend({.threads = kThreads});
  // The first thread to wait is held until a second one waits too. The limit only keeps a failure from
  // hanging.
  std::mutex mutex;
  std::condition_variable arrived;
  std::set<std::thread::id> waiting;
  controls().before_wait = [&] {
    std::unique_lock lock(mutex);
    if (!waiting.insert(std::this_thread::get_id()).second) return;
    arrived.notify_all();
    arrived.wait_for(lock, std::chrono::seconds(20), [&] { return waiting.size() > 1; });
  };
  const Graph graph = make_graph({"emboss"}, {}, {6000, 4000, kRgb});
  StreamedFile file(graph.input);
  MemoryBudget budget{kNoMemoryLimit / 2};
  MemoryLease memory(budget);
  const auto prepare = [&](const Graph& part, std::uint64_t limit) { return backend->prepare(part, limit); };
  ThreadPool(kThreads).run([&] {
    return run_pass({prepare, memory, kThreads}, graph, {0, 4000}, std::array<Frame*, 1>{&file}, {}, file);
  });
  CHECK(counts().most_busy_streams == 3 * kThreads);
}

}  // namespace imgfilt::test
