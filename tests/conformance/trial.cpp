#include "tests/conformance/trial.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/graph/schedule.h"
#include "core/image/difference.h"
#include "tests/conformance/subjects.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

/// Some rows with a guard row above and below, and a guard line after each.
class GuardedBand {
 public:
  GuardedBand(const Shape& shape, Span rows, std::byte guard, std::pmr::memory_resource& memory)
      : guard_(guard),
        room_(gray(static_cast<int>(shape.row_bytes() + kRowAlignment), rows.size() + 2), memory),
        band_{shape, rows, room_.band().row(1), room_.band().stride} {
    std::fill_n(room_.band().data, band_.stride * static_cast<std::size_t>(rows.size() + 2), guard);
  }

  Band band() const { return band_; }

  bool guards_hold() const {
    const ConstBand all = room_.band();
    for (int y = 0; y < all.rows.end; ++y) {
      const std::size_t used = y == 0 || y == all.rows.end - 1 ? 0 : band_.shape.row_bytes();
      if (std::any_of(all.row(y) + used, all.row(y) + all.stride, [&](std::byte b) { return b != guard_; }))
        return false;
    }
    return true;
  }

 private:
  std::byte guard_;
  Image room_;
  Band band_;
};

std::string describe(const Trial& trial) {
  std::string text = fmt::format("{}x{} {} {}, content {}", trial.shape.width, trial.shape.height,
                                 name_of(trial.shape.format.color), name_of(trial.shape.format.type),
                                 static_cast<int>(trial.content));
  for (const std::string& filter : trial.filters) text += fmt::format(" '{}'", filter.substr(0, 400));
  const FilterSettings& settings = trial.settings;
  return fmt::format("{} border {} range {} alpha {}{}", text,
                     settings.border ? kBorderNames[static_cast<int>(*settings.border)] : "default",
                     kRangeNames[static_cast<int>(settings.range)],
                     kAlphaNames[static_cast<int>(settings.alpha)], settings.flip ? " flip" : "");
}

/// Empty if all is well. Each strip is given only the source rows that the interface promises.
std::string find_fault(Backend& backend, const Graph& unresolved, ConstBand image, ConstBand expected,
                       int strip_rows, std::uint64_t scratch_limit, std::pmr::memory_resource& memory) {
  const Graph graph = resolve_stretches(unresolved, backend, image);
  const std::unique_ptr<PreparedGraph> prepared = backend.prepare(graph, scratch_limit);
  if (prepared->algorithms().size() != graph.nodes.size())
    return "it does not name an algorithm for each node";
  for (int top = 0; top < expected.shape.height; top += strip_rows) {
    const Span rows{top, std::min(top + strip_rows, expected.shape.height)};
    const GuardedBand source(image.shape, Schedule(graph).source_rows(rows), std::byte{0xFF}, memory);
    const GuardedBand target(graph.output(), rows, std::byte{0xA5}, memory);
    copy_rows(image, source.band());
    prepared->filter(source.band(), target.band());
    if (const auto difference = first_difference(expected, target.band())) {
      return difference->describe("scalar", backend.name());
    }
    if (!target.guards_hold()) return "it wrote outside the target's rows";
    if (!source.guards_hold() || first_difference(image, source.band())) return "it changed the source";
  }
  return {};
}

}  // namespace

void require_conformance(const Trial& trial, Dice& dice) {
  Image image = make_image(trial.shape, trial.content, static_cast<std::uint64_t>(dice.between(1, 1 << 19)));
  const int height = trial.shape.height;
  const BackendSettings settings{.threads = dice.between(1, 3),
                                 .parts = dice.pick({0, 0, 1, 2, 3, 10, std::min(height, 20) + 3})};
  const bool may_use_strips = height <= 40 && dice.one_in(3);
  const int strip_rows = may_use_strips ? dice.pick({1, 2, 5, 16}) : height;
  const std::uint64_t scratch_limit = dice.one_in(8) ? 0 : kNoMemoryLimit;
  const bool in_own_memory = dice.one_in(2);
  // What happens at a barrier is the runner's work, which is the same for every backend.
  for (const Graph& graph : split_at_barriers(make_graph(trial.filters, trial.settings, trial.shape))) {
    Image expected(graph.output());
    reference_backend()
        .prepare(resolve_stretches(graph, reference_backend(), image.band()))
        ->filter(image.band(), expected.band());
    for (const Subject& subject : subjects()) {
      INFO(subject.name << ", " << settings.parts << " parts, strips of " << strip_rows << ": "
                        << describe(trial));
      const std::unique_ptr<Backend> backend = subject.make(settings);
      const std::string fault = find_fault(*backend, graph, image.band(), expected.band(), strip_rows,
                                           scratch_limit, in_own_memory ? backend->memory() : host_memory());
      INFO(fault);
      REQUIRE(fault.empty());
    }
    image = std::move(expected);
  }
}

void require_on_all_types(const std::string& filter, Dice& dice, int width, int height) {
  for (const SampleType type : kFileTypes) {
    Trial trial = random_trial(dice);
    trial.filters = {filter};
    trial.shape = {width, height, {type, trial.shape.format.color}};
    require_conformance(trial, dice);
  }
}

}  // namespace imgfilt::test
