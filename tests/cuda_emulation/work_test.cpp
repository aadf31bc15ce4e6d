// What each row of the GPU benchmark asks of an H100. `cuda_emulation_tests '*fills an H100'` prints it.

#include <iostream>

#include "backends/cuda/algorithms.h"
#include "backends/cuda/resources.h"
#include "backends/factories.h"
#include "tests/cuda_emulation/fresh_device.h"
#include "tests/gpu/rows.h"
#include "tests/support/catch.h"

namespace imgfilt::test {

TEST_CASE_METHOD(FreshDevice, "every benchmark row, on a photograph, fills an H100") {
  controls().only_counts = true;
  controls().multiprocessors = kH100Multiprocessors;
  const auto backend = make_cuda_backend({});
  const cuda::Stream stream = cuda::make_stream();
  std::cout
      << "| 6000x4000 | blocks of each kernel | launches | MB copied | waits |\n|---|--:|--:|--:|--:|\n";
  for (const Row& row : benchmark_rows()) {
    INFO(row.name());
    const Shape shape{6000, 4000, row.format};
    const bool is_max = row.filter == "max";
    Graph graph = is_max ? Graph{shape, {}} : make_graph({row.spelled()}, {}, shape);
    std::ranges::for_each(graph.nodes, &Node::settle_provisionally);
    std::cout << "| " << row.name() << " |";
    const auto require_full = [] {
      std::cout << ' ' << counts().last_blocks;
      CHECK(counts().last_blocks >= 2 * kH100Multiprocessors);
    };
    for (const cuda::Launch& launch : cuda::choose_algorithms(graph, kH100Multiprocessors)) {
      const Node& node = graph.nodes[launch.first_node];
      const std::vector<cuda::Plane> inputs(node.inputs.size());
      const Shape made = graph.shape_of(launch.last_node + 1);
      launch.algorithm.launch({.inputs = inputs.data(),
                               .width = made.width,
                               .rows = made.height,
                               .channels = node.input.channels()},
                              stream.get());
      require_full();
    }
    if (is_max) {
      cuda::reduce_plane(Statistic::Kind::maximum, {}, shape, nullptr, stream.get());
      require_full();
    }

    const Image source(shape, backend->memory());
    Image target(graph.output(), backend->memory());
    const auto prepared = backend->prepare(graph);
    const auto run = [&] {
      if (is_max) return void(maximum_of(*backend, source.band()));
      prepared->filter(source.band(), target.band());
    };
    run();  // sizes the buffers
    const emulation::Counts before = counts();
    run();
    const std::size_t copied = counts().copied_bytes - before.copied_bytes;
    const int waits = counts().waits - before.waits;
    std::cout << " | " << counts().launches - before.launches << " | " << copied / 1000000 << " | " << waits
              << " |\n";
    CHECK(waits <= 3);
    CHECK(copied <= shape.bytes() * 9 / 4);
  }
}

}  // namespace imgfilt::test
