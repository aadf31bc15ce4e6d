#include "backends/comparison.h"

#include "core/base/difference.h"
#include "core/base/equal_split.h"

namespace imgfilt {
namespace {

/// One memcpy a thread, which is the fastest that the C library can do it.
Measurement time_copy(ConstBand image, const MeasurePlan& timing, int threads) {
  Image copy(image.shape);
  const Band target = copy.band();
  copy_rows(image, target);  // so that no run pays for fresh pages
  const std::vector<Span> parts = equal_split(image.rows, threads);
  return measure(timing, [&] {
    for_each_in_parallel(threads, [&](int index) {
      const Span rows = parts[static_cast<std::size_t>(index)];
      std::memcpy(target.row(rows.begin), image.row(rows.begin),
                  target.stride * static_cast<std::size_t>(rows.size()));
    });
  });
}

std::string channel_values(const Statistic& statistic) {
  std::string text;
  for (const auto& value : statistic.channels) text += value ? fmt::format(" {}", *value) : " none";
  return text;
}

}  // namespace

Comparison compare_backends(const std::vector<BackendRun>& backends, const Recipe& recipe, RowSource& source,
                            MemoryLease& memory, const MeasurePlan& timing, int threads, FrameFacts facts) {
  facts.memory = &memory;
  Graph graph = recipe.graph_for(source.shape(), facts);
  memory.admit(static_cast<std::uint64_t>(graph.output().width),
               static_cast<std::uint64_t>(graph.output().height), "result");
  memory.take(2 * (graph.input.bytes() + graph.output().bytes()), "compare holds whole images, and");
  MemoryStore original{Image(graph.input)};
  Image& image = original.image;
  Comparison comparison{.shape = graph.input};
  if (!memory.is_rehearsal()) {
    source.read(image.band());
    comparison.copy = time_copy(image.band(), timing, threads);
  }
  // Every backend would measure the same defaults, so the first does it for all, and is not timed.
  const auto able =
      std::ranges::find_if(backends, [](const BackendRun& one) { return one.status.available; });
  if (able != backends.end()) {
    const auto prepare = [&](const Graph& part, std::uint64_t scratch_limit) {
      return able->status.backend->prepare(part, scratch_limit);
    };
    const Context context{.prepare = prepare, .memory = memory};
    graph = recipe.measured_graph_for(source.shape(), facts, memory, [&](const Graph& part, FrameSink& sink) {
      run(context, recipe, part, original, sink);
    });
  }
  // Only a maximum or a minimum is a backend's own work. The time of the host's other steps counts for every
  // backend.
  const Plan plan(graph, recipe, memory.spare());
  const bool has_host_work = std::ranges::any_of(plan.steps, [](const Step& step) {
    return step.kind == Step::Kind::measure ? step.node.planned.back().kind > PendingStatistic::Kind::minimum
                                            : step.kind != Step::Kind::stream;
  });
  const Graph copy{.input = graph.input, .input_nodata = graph.input_nodata};
  std::string first;
  Image expected;
  Statistic expected_maximum;
  for (const BackendRun& contender : backends) {
    BackendRun& result = comparison.backends.emplace_back(contender);
    const BackendStatus& status = contender.status;
    if (!status.available) continue;
    Backend& backend = *status.backend;
    MemoryStore input(Image(graph.input, backend.memory()));
    MemoryStore output(Image(graph.output(), backend.memory()));
    // The runner gets one thread, so that only the backend's own threads are timed.
    const auto prepare = [&](const Graph& part, std::uint64_t scratch_limit) {
      auto prepared = backend.prepare(part, scratch_limit);
      result.parts = prepared->split({0, part.output().height});
      return prepared;
    };
    // Side images are decoded once, as for a batch.
    const Context context{
        .prepare = prepare, .memory = memory, .files = recipe.side_images.empty() ? 1U : 2U};
    if (memory.is_rehearsal()) {
      run(context, plan, input, output);
      continue;
    }
    copy_rows(image.band(), input.image.band());
    // Reused memory may hold another backend's result, which would hide pixels that this one leaves out.
    std::memset(output.image.band().data, static_cast<int>(0x55 * comparison.backends.size()),
                Image::bytes_for(output.shape(), output.shape().height));

    ReducingSink maximum(Statistic::Kind::maximum);
    const auto time_both = [&] {
      result.max = measure_phases(timing, [&] { return run(context, {}, copy, input, maximum).filter; });
      return measure_phases(timing, [&] {
        const Stopwatch clock;
        Phases phases = run(context, plan, input, output).filter;
        if (has_host_work) phases.compute = clock.seconds() - phases.upload - phases.download;
        return phases;
      });
    };
    result.filter = result.threads == 0 ? time_both() : ThreadPool(result.threads).run(time_both);
    result.maximum = maximum.statistic.of_color();

    if (first.empty()) {
      std::tie(first, expected, expected_maximum) =
          std::tuple(status.name, std::move(output.image), maximum.statistic);
      continue;
    }
    if (const auto difference = first_difference(expected.band(), output.image.band()))
      comparison.differences.push_back(difference->describe(first, status.name));
    if (maximum.statistic != expected_maximum) {
      comparison.differences.push_back(fmt::format("maximum: {} gives{}, {} gives{}", first,
                                                   channel_values(expected_maximum), status.name,
                                                   channel_values(maximum.statistic)));
    }
  }
  return comparison;
}

}  // namespace imgfilt
