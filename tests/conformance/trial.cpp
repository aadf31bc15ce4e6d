#include "tests/conformance/trial.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include <mutex>

#include "core/base/difference.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/graph/schedule.h"
#include "tests/conformance/subjects.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

struct Strips {
  int rows;
  std::uint64_t scratch_limit;
  bool in_own_memory;
  bool are_borrowed;
};

/// Some rows with a guard row above and below, and a guard line after each. Borrowed rows are not aligned,
/// and their memory ends with the last sample, so that a sanitizer sees any read past it.
class GuardedBand {
 public:
  GuardedBand(const Shape& shape, Span rows, std::byte guard, std::pmr::memory_resource& memory,
              bool is_borrowed)
      : guard_(guard) {
    const auto count = static_cast<std::size_t>(rows.size());
    if (is_borrowed) {
      const std::size_t gap = size_of(shape.format.type);
      all_ = exact_ = std::vector<std::byte>((gap + shape.row_bytes()) * count);
      band_ = {shape, rows, all_.data() + gap, gap + shape.row_bytes(), true};
    } else {
      const Band room =
          (room_ = Image(gray(static_cast<int>(shape.row_bytes() + kRowAlignment), rows.size() + 2), memory))
              .band();
      all_ = {room.data, room.stride * (count + 2)};
      band_ = {shape, rows, room.row(1), room.stride};
    }
    std::fill_n(all_.data(), all_.size(), guard);
  }

  Band band() const { return band_; }

  bool guards_hold() const {
    const auto is_guard = [&](std::byte one) { return one == guard_; };
    std::byte* from = all_.data();
    for (int y = band_.rows.begin; y < band_.rows.end; from = band_.row(y++) + band_.shape.row_bytes()) {
      if (!std::all_of(from, band_.row(y), is_guard)) return false;
    }
    return std::all_of(from, all_.data() + all_.size(), is_guard);
  }

 private:
  std::byte guard_;
  Image room_;
  std::vector<std::byte> exact_;
  std::span<std::byte> all_;
  Band band_;
};

/// Checks one tile of a Warp, and returns nothing if all is well.
std::string find_fault_in_tile(PreparedGraph& prepared, Sources sources, ConstBand expected,
                               bool is_borrowed) {
  const GuardedBand source(sources.bands[0].shape, sources.bands[0].rows, std::byte{0xFF}, host_memory(),
                           is_borrowed);
  const GuardedBand target(expected.shape, expected.rows, std::byte{0xA5}, host_memory(), is_borrowed);
  copy_rows(std::exchange(sources.bands[0], source.band()), source.band());
  prepared.filter(sources, target.band());
  if (const auto difference = first_difference(expected, target.band()))
    return difference->describe("scalar", prepared.backend.name());
  return target.guards_hold() ? "" : "it wrote outside the tile";
}

/// Empty if all is well. Each strip is given only the source rows that the interface promises.
std::string find_fault(Backend& backend, const Graph& graph, const Sources& whole, ConstBand expected,
                       const Strips& strips) {
  const std::unique_ptr<PreparedGraph> prepared = backend.prepare(graph, strips.scratch_limit);
  if (prepared->algorithms().size() != graph.nodes.size())
    return "it does not name an algorithm for each node";
  if (graph.warp() != nullptr) return find_fault_in_tile(*prepared, whole, expected, strips.are_borrowed);
  std::pmr::memory_resource& memory = strips.in_own_memory ? backend.memory() : host_memory();
  const Schedule schedule(graph);
  for (int top = expected.rows.begin; top < expected.rows.end; top += strips.rows) {
    const Span rows{top, std::min(top + strips.rows, expected.rows.end)};
    std::vector<GuardedBand> guarded;
    Sources sources;
    for (const ConstBand& image : whole.bands) {
      const Span read = schedule.source_rows(rows, schedule.sources[guarded.size()]);
      sources.bands.push_back(
          guarded.emplace_back(image.shape, read, std::byte{0xFF}, memory, strips.are_borrowed).band());
      copy_rows(image, guarded.back().band());
    }
    const GuardedBand target(graph.output(), rows, std::byte{0xA5}, memory, strips.are_borrowed);
    prepared->filter(sources, target.band());
    const auto difference = first_difference(expected, target.band());
    // Weighted colour may hold any NaN, since whatever reads it gives the canonical one.
    if (difference &&
        !(graph.nodes.back().is<Premultiply>() && is_nan(difference->expected) && is_nan(difference->actual)))
      return difference->describe("scalar", backend.name());
    if (!target.guards_hold()) return "it wrote outside the target's rows";
    for (std::size_t index = 0; index < guarded.size(); ++index) {
      if (!guarded[index].guards_hold() || first_difference(whole.bands[index], guarded[index].band()))
        return "it changed a source";
    }
  }
  return {};
}

/// The reference, which also shows each graph that it has run, with its sources and its result, to an
/// observer.
class ObservedReference final : public Backend {
 public:
  using Observer = std::function<void(const Graph&, const Sources&, ConstBand)>;

  explicit ObservedReference(Observer observer) : observer_(std::move(observer)) {}

  std::string_view name() const override { return "observed"; }
  std::string device() const override { return {}; }
  std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t /*scratch_limit*/) override {
    return std::make_unique<Observed>(graph, observer_);
  }

 private:
  struct Observed final : WrappedGraph {
    Observed(const Graph& graph, const Observer& observer)
        : WrappedGraph(reference_backend().prepare(graph)), graph(graph), observer(observer) {}

    Phases filter(const Sources& sources, Band target) override {
      inner_->filter(sources, target);
      observer(graph, sources, target);
      return {};
    }
    Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
      return inner_->reduce(kind, sources, target);
    }
    std::uint64_t scratch_bytes(int /*rows*/, int /*calls*/) const override { return 0; }

    Graph graph;
    const Observer& observer;
  };

  Observer observer_;
};

}  // namespace

std::string describe(const Trial& trial) {
  std::string text = fmt::format("{}x{} {} {}, content {}", trial.shape.width, trial.shape.height,
                                 name_of(trial.shape.format.color), name_of(trial.shape.format.type),
                                 static_cast<int>(trial.content));
  for (const std::string& filter : trial.filters) text += fmt::format(" '{}'", filter.substr(0, 400));
  const FilterSettings& settings = trial.settings;
  if (settings.frame.nodata) text += fmt::format(" nodata {}", *settings.frame.nodata);
  if (settings.frame.meaning.depth > 1) text += fmt::format(" depth {}", settings.frame.meaning.depth);
  return fmt::format("{} border {} range {} alpha {}{}", text,
                     settings.border ? kBorderNames[static_cast<int>(*settings.border)] : "default",
                     kRangeNames[static_cast<int>(settings.range)],
                     kAlphaNames[static_cast<int>(settings.alpha)], settings.flip ? " flip" : "");
}

void require_conformance(const Trial& trial, Dice& dice) {
  std::vector<Image> slices;
  while (std::ssize(slices) < trial.settings.frame.meaning.depth) {
    const auto seed = static_cast<std::uint64_t>(dice.between(1, 1 << 19));
    slices.push_back(make_image(trial.shape, trial.content, seed));
    if (const std::optional<float> nodata = trial.settings.frame.nodata)
      add_voids(slices.back().band(), *nodata, seed, trial.samples_per_void);
  }
  const int height = trial.shape.height;
  const BackendSettings settings{.threads = dice.between(1, 3),
                                 .parts = dice.pick({0, 0, 1, 2, 3, 10, std::min(height, 20) + 3})};
  const bool may_use_strips = height <= 40 && dice.one_in(3);
  const Strips strips{may_use_strips ? dice.pick({1, 2, 5, 16}) : limits::kImageSide,
                      dice.one_in(8) ? 0 : kNoMemoryLimit, dice.one_in(2), dice.one_in(3)};
  INFO(settings.parts << " parts, strips of " << strips.rows << (strips.are_borrowed ? ", borrowed: " : ": ")
                      << describe(trial));
  // Statistics and barriers are the runner's work, which is the same for every backend.
  std::string fault = trial.filters.at(0).starts_with("project") ? "" : "no graph was run";
  bool has_run = false;
  std::mutex mutex;  // tiles are made side by side
  ObservedReference reference([&](const Graph& graph, const Sources& sources, ConstBand expected) {
    const std::scoped_lock lock(mutex);
    if (!std::exchange(has_run, true)) fault.clear();
    for (const Subject& subject : subjects()) {
      const std::string found = find_fault(*subject.make(settings), graph, sources, expected, strips);
      if (!found.empty()) fault += fmt::format("{}: {}\n", subject.name, found);
    }
  });
  if (slices.size() == 1)
    apply(reference, trial.filters, slices[0], trial.settings);
  else
    apply_to_volume(reference, trial.filters, slices, trial.settings);
  INFO(fault);
  REQUIRE(fault.empty());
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
