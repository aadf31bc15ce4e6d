#include "cli/job/contest.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "core/image/difference.h"
#include "core/run/equal_split.h"
#include "core/run/reduction.h"
#include "core/run/thread_pool.h"

namespace imgfilt {
namespace {

/// One memcpy a thread, which is the fastest that the C library can do it.
Measurement time_copy(ConstBand image, const MeasurePlan& plan, int threads) {
  Image copy(image.shape);
  const Band target = copy.band();
  copy_rows(image, target);  // so that no run pays for fresh pages
  const std::vector<Span> parts = equal_split(image.rows, threads);
  return measure(plan, [&] {
    for_each_in_parallel(threads, [&](int index) {
      const Span rows = parts[static_cast<std::size_t>(index)];
      std::memcpy(target.row(rows.begin), image.row(rows.begin), target.stride * rows.size());
    });
  });
}

Measurement time_filter(Backend& backend, const Graph& chain, ConstBand source, Band target,
                        const MeasurePlan& plan) {
  if (!has_stretch(chain)) {
    const auto prepared = backend.prepare(chain);
    return measure_phases(plan, [&] { return prepared->filter(source, target); });
  }
  return measure_phases(plan, [&] {
    const Stopwatch clock;
    const auto prepared = backend.prepare(resolve_stretches(chain, backend, source));
    const double resolving = clock.seconds();
    Phases phases = prepared->filter(source, target);
    phases.compute += resolving;
    return phases;
  });
}

std::string describe(const Maximum& maximum, int channels) {
  std::string text;
  for (const auto& value : std::span(maximum.channels).first(channels)) {
    text += value ? fmt::format(" {}", *value) : " none";
  }
  return text;
}

}  // namespace

Comparison hold_contest(const std::vector<Contestant>& contestants, const Graph& chain, ConstBand image,
                        const MeasurePlan& plan, int threads) {
  Comparison comparison{.shape = image.shape, .copy = time_copy(image, plan, threads)};
  std::string first;
  Image expected;
  Maximum expected_maximum;
  for (const Contestant& contestant : contestants) {
    BackendRun& run = comparison.backends.emplace_back(BackendRun{contestant.status});
    if (contestant.backend == nullptr) continue;
    Backend& backend = *contestant.backend;
    Image source(image.shape, backend.memory());
    Image target(chain.output(), backend.memory());
    copy_rows(image, source.band());
    // Reused memory may hold another backend's result, which would hide pixels that this one leaves out.
    std::memset(target.band().data, static_cast<int>(0x55 * comparison.backends.size()),
                target.band().stride * image.shape.height);

    Maximum maximum;
    run.parts = backend.partition(image.rows);
    run.filter = time_filter(backend, chain, source.band(), target.band(), plan);
    run.max = measure(plan, [&] { maximum = backend.maximum(source.band()); });
    run.maximum = maximum.of_color(image.shape.format);

    const std::string& name = contestant.status.name;
    if (first.empty()) {
      std::tie(first, expected, expected_maximum) = std::tuple(name, std::move(target), maximum);
      continue;
    }
    if (const auto difference = first_difference(expected.band(), target.band())) {
      comparison.differences.push_back(difference->describe(first, name));
    }
    if (const int channels = image.shape.format.channels(); maximum != expected_maximum) {
      comparison.differences.push_back(fmt::format("maximum: {} gives{}, {} gives{}", first,
                                                   describe(expected_maximum, channels), name,
                                                   describe(maximum, channels)));
    }
  }
  return comparison;
}

std::uint64_t contest_bytes(const Graph& chain) { return 2 * (chain.input.bytes() + chain.output().bytes()); }

}  // namespace imgfilt
