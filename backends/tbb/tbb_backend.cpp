#include "backends/tbb/tbb_backend.h"

#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>

#include "backends/tbb/algorithms.h"
#include "backends/tbb/cost.h"
#include "backends/tbb/kernels/kernels.h"
#include "backends/tbb/row_pipeline.h"
#include "core/error.h"
#include "core/run/equal_split.h"

namespace imgfilt {
namespace {

/// A result larger than this will have left the caches before anyone reads it.
constexpr std::size_t kStreamingBytes = std::size_t{16} << 20;
/// Less work than this is done sooner than another thread wakes.
constexpr std::size_t kSerialBytes = std::size_t{32} << 10;

template <class Task>
void run_tasks(std::size_t count, bool in_parallel, const Task& task) {
  if (in_parallel && count > 1)
    return tbb::parallel_for(std::size_t{0}, count, task, tbb::simple_partitioner{});
  for (std::size_t index = 0; index < count; ++index) task(index);
}

/// The widest tile whose rings stay in cache, unless that would not dwarf the halo.
int widest_tile(const std::vector<cpu::Stage>& stages, const Graph& graph) {
  // Half of a second-level cache. Tiles that fit the first level are slower: their rows are too short.
  constexpr std::size_t kCacheBytes = std::size_t{512} << 10;
  constexpr std::size_t kShortestRunBytes = 4096;
  constexpr int kColumnsPerHaloColumn = 12;
  const auto fitting = static_cast<int>(std::max(kCacheBytes / cpu::RowPipeline::bytes_per_column(stages),
                                                 kShortestRunBytes / graph.input.format.pixel_bytes()));
  return std::max(fitting, kColumnsPerHaloColumn * graph.halo().x);
}

int width_of_tiles(int image_width, int tiles) {
  return round_up(divide_up(image_width, tiles), static_cast<int>(kRowAlignment));
}

class TbbChain final : public PreparedGraph {
 public:
  TbbChain(const Graph& graph, const BackendSettings& settings)
      : image_(graph.input),
        halo_(graph.halo()),
        settings_(settings),
        plan_(cpu::choose_algorithms(graph)),
        fewest_tiles_(divide_up(image_.width, widest_tile(plan_.stages, graph))) {}

  Phases filter(ConstBand source, Band target) override {
    const Stopwatch clock;
    const int rows = target.rows.size();
    const bool in_parallel = settings_.threads > 1 && target.bytes() * plan_.stages.size() >= kSerialBytes;
    const int wanted = in_parallel ? settings_.threads : 1;
    // Every part starts by working through its halo, so a short band is shared out by columns instead.
    const int part_count =
        std::min(rows, settings_.parts > 0 ? settings_.parts
                                           : std::clamp(rows / (kRowsPerHaloRow * halo_.y + 1), 1, wanted));
    const std::vector<Span> parts = equal_split(target.rows, part_count);
    const int width =
        width_of_tiles(image_.width, round_up(fewest_tiles_, divide_up(wanted, std::max(part_count, 1))));
    const auto tiles = static_cast<std::size_t>(divide_up(image_.width, width));
    run_tasks(parts.size() * tiles, in_parallel, [&](std::size_t task) {
      const int left = static_cast<int>(task % tiles) * width;
      pipeline().run(source, target.part(parts[task / tiles]), {left, std::min(left + width, image_.width)},
                     target.bytes() >= kStreamingBytes);
    });
    return {.compute = clock.seconds()};
  }

  std::vector<std::string> algorithms() const override { return plan_.step_algorithms; }

 private:
  cpu::RowPipeline& pipeline() {
    std::unique_ptr<cpu::RowPipeline>& own = pipelines_.local();
    if (!own)
      own = std::make_unique<cpu::RowPipeline>(plan_.stages, image_,
                                               width_of_tiles(image_.width, fewest_tiles_));
    return *own;
  }

  Shape image_;
  Halo halo_;
  BackendSettings settings_;
  cpu::Plan plan_;
  int fewest_tiles_;
  tbb::enumerable_thread_specific<std::unique_ptr<cpu::RowPipeline>> pipelines_;
};

class TbbBackend final : public Backend {
 public:
  explicit TbbBackend(const BackendSettings& settings) : settings_(settings) {}

  std::string_view name() const override { return "tbb"; }

  std::string device() const override {
    return fmt::format("{}{}{}", settings_.threads, settings_.threads == 1 ? " thread, " : " threads, ",
                       cpu::instruction_set());
  }

  std::optional<double> estimate_seconds(const Graph& graph) const override {
    return cpu::estimate_seconds(graph, settings_.threads);
  }

  std::vector<Span> partition(Span rows) const override {
    return equal_split(rows, settings_.parts > 0 ? settings_.parts : settings_.threads);
  }

  std::unique_ptr<PreparedGraph> prepare(const Graph& graph) override {
    return std::make_unique<TbbChain>(graph, settings_);
  }

  Maximum maximum(ConstBand band) override {
    const std::vector<Span> parts = partition(band.rows);
    std::vector<Maximum> found(parts.size());
    run_tasks(parts.size(), settings_.threads > 1 && band.bytes() >= kSerialBytes, [&](std::size_t part) {
      if (!parts[part].empty()) found[part] = cpu::band_maximum(band.part(parts[part]));
    });
    Maximum result;
    for (const Maximum& part : found) result.include(part);
    return result;
  }

 private:
  BackendSettings settings_;
};

}  // namespace

std::unique_ptr<Backend> make_tbb_backend(const BackendSettings& settings) {
  return std::make_unique<TbbBackend>(settings);
}

}  // namespace imgfilt
