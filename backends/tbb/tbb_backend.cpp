#include "backends/factories.h"

#include <hwy/targets.h>
#include <oneapi/tbb/parallel_for.h>

#include <atomic>
#include <map>
#include <mutex>

#include "backends/tbb/compiler/compiled_expression.h"
#include "backends/tbb/kernels/kernels.h"
#include "backends/tbb/row_pipeline.h"
#include "core/base/equal_split.h"
#include "core/base/error.h"
#include "core/base/limits.h"

namespace imgfilt {
namespace {

/// A result larger than this will have left the caches before anyone reads it.
std::atomic<std::size_t> streaming_bytes = std::size_t{16} << 20;
/// Less work than this is done sooner than another thread wakes.
constexpr std::size_t kSerialBytes = std::size_t{32} << 10;
constexpr int kNarrowestTile = static_cast<int>(kRowAlignment);

template <class Task>
void run_tasks(std::size_t count, bool in_parallel, const Task& task) {
  if (in_parallel && count > 1)
    return tbb::parallel_for(std::size_t{0}, count, task, tbb::simple_partitioner{});
  for (std::size_t index = 0; index < count; ++index) task(index);
}

/// The widest tile whose rings stay in cache, unless that would not dwarf the halo.
int widest_tile(const cpu::Program& program) {
  // Half of a second-level cache. Tiles that fit the first level are slower: their rows are too short.
  constexpr double kCacheBytes = 512 << 10;
  constexpr double kLastCacheBytes = 12 << 20;
  constexpr double kShortestRunBytes = 4096;
  const double source_bytes =
      static_cast<double>(program.graph.input.format.pixel_bytes()) * program.schedule.slots[0].density[0];
  const double column_bytes = cpu::RowPipeline::cached_bytes_per_column(program);
  const double halo = program.schedule.halo().x;
  const double for_halo = std::clamp(kLastCacheBytes / column_bytes, 12 * halo, 40 * halo);
  return static_cast<int>(
      std::clamp<double>(std::max({kCacheBytes / column_bytes, kShortestRunBytes / source_bytes, for_halo}),
                         1, limits::kImageSide));
}

class TbbGraph final : public PreparedGraph {
 public:
  TbbGraph(Backend& backend, const Graph& graph, const BackendSettings& settings, std::uint64_t scratch_limit)
      : PreparedGraph(backend),
        settings_(settings),
        program_(graph),
        is_copy_(graph.nodes.empty()),
        width_(graph.output().width),
        fewest_tiles_(divide_up(width_, widest_tile(program_))),
        most_pipelines_(settings.threads) {
    // Tiles are narrowed while that costs little, then threads go idle, and then tiles are narrowed further.
    while (scratch_bytes(0, 1) > scratch_limit) {
      const int width = tile_width(fewest_tiles_);
      if (most_pipelines_ > 1 && width <= std::max(4 * program_.schedule.halo().x, 8 * kNarrowestTile)) {
        --most_pipelines_;
      } else if (width > kNarrowestTile) {
        fewest_tiles_ *= 2;
      } else {
        break;
      }
    }
    workspaces_ = std::vector<Workspace>(static_cast<std::size_t>(most_pipelines_));
  }

  Phases filter(const Sources& sources, Band target) override {
    const Stopwatch clock;
    filter_columns(sources, target, {0, width_});
    return {.compute = clock.seconds()};
  }

  bool can_filter_columns() const override { return true; }

  void filter_columns(const Sources& sources, Band target, Span columns) override {
    const double share = static_cast<double>(columns.size()) / width_;
    const double bytes = share * static_cast<double>(std::max(target.bytes(), sources.bands[0].bytes()));
    const bool in_parallel =
        most_pipelines_ > 1 && bytes * static_cast<double>(program_.stages.size()) >= kSerialBytes;
    const std::vector<Span> parts = filled_parts(target.rows);
    // A band with fewer parts than threads is shared out by columns too.
    const int tiles_a_part =
        in_parallel ? divide_up(most_pipelines_, std::max(static_cast<int>(parts.size()), 1)) : 1;
    const int width = tile_width(round_up(fewest_tiles_, tiles_a_part));
    const auto tiles = static_cast<std::size_t>(divide_up(columns.size(), width));
    run_tasks(parts.size() * tiles, in_parallel, [&](std::size_t task) {
      const int left = columns.begin + static_cast<int>(task % tiles) * width;
      run_tile(sources, target.part(parts[task / tiles]), {left, std::min(left + width, columns.end)},
               target.bytes() >= streaming_bytes && target.is_aligned());
    });
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    if (!is_copy_) filter(sources, target);
    const ConstBand band = is_copy_ ? sources.bands[0].part(target.rows) : ConstBand(target);
    const Span last = band.rows_without_slack();
    const std::vector<Span> parts =
        last == band.rows ? std::vector<Span>() : filled_parts({band.rows.begin, last.begin});
    std::vector<Statistic> found(parts.size());
    run_tasks(parts.size(), settings_.threads > 1 && band.bytes() >= kSerialBytes,
              [&](std::size_t part) { found[part] = cpu::reduce_band(kind, band.part(parts[part])); });
    if (!last.empty()) {
      Image copy(band.shape, last.size());
      copy_rows(band, copy.as_rows(last));
      found.push_back(cpu::reduce_band(kind, copy.as_rows(last)));
    }
    Statistic result(kind, band.shape.format);
    for (const Statistic& part : found) result.merge(part);
    return result;
  }

  std::vector<Span> split(Span rows) const override { return equal_split(rows, part_count(rows)); }
  std::vector<std::string> algorithms() const override { return program_.algorithms; }

  std::uint64_t scratch_bytes(int rows, int /*calls*/) const override {
    return static_cast<std::uint64_t>(most_pipelines_) *
           cpu::RowPipeline::bytes_for(program_, tile_width(fewest_tiles_), rows);
  }

 private:
  struct Workspace {
    std::unique_ptr<cpu::RowPipeline> pipeline;
    std::mutex mutex;
  };

  int tile_width(int tiles) const { return round_up(divide_up(width_, tiles), kNarrowestTile); }

  /// Every part starts by working through its halo, so a short band gets fewer parts.
  int part_count(Span rows) const {
    if (settings_.parts > 0) return settings_.parts;
    return std::clamp(rows.size() / (kRowsPerHaloRow * program_.schedule.halo().y + 1), 1, most_pipelines_);
  }

  /// The parts that `split` gives, less the empty ones.
  std::vector<Span> filled_parts(Span rows) const {
    return equal_split(rows, std::min(part_count(rows), rows.size()));
  }

  /// Each thread has a pipeline of its own, unless memory allows fewer. Threads that share one take turns.
  void run_tile(const Sources& sources, Band target, Span columns, bool stream) {
    const auto thread = static_cast<std::size_t>(std::max(tbb::this_task_arena::current_thread_index(), 0));
    Workspace& own = workspaces_[thread % workspaces_.size()];
    const std::scoped_lock lock(own.mutex);
    if (!own.pipeline) own.pipeline = std::make_unique<cpu::RowPipeline>(program_, tile_width(fewest_tiles_));
    own.pipeline->run(sources, target, columns, stream);
  }

  BackendSettings settings_;
  cpu::Program program_;
  bool is_copy_;
  int width_;  // of the result
  int fewest_tiles_;
  int most_pipelines_;
  std::vector<Workspace> workspaces_;
};

class TbbWarp final : public PreparedWarp {
 public:
  using PreparedWarp::PreparedWarp;

  Phases filter(const Sources& sources, Band target) override {
    const Stopwatch clock;
    cpu::warp_tile(op_, sources, target);
    return {.compute = clock.seconds()};
  }
  std::vector<std::string> algorithms() const override { return {"gathers the taps of a vector of pixels"}; }
};

class TbbBackend final : public Backend {
 public:
  explicit TbbBackend(const BackendSettings& settings) : settings_(settings) {}

  std::string_view name() const override { return "tbb"; }

  std::string device() const override {
    return fmt::format("{} thread{}, {}", settings_.threads, settings_.threads == 1 ? "" : "s",
                       cpu::instruction_set());
  }

  std::optional<double> cost(const Graph& graph) const override {
    if (const Warp* warp = graph.warp())
      return 1e-9 * cpu::warp_nanoseconds(*warp, graph.input.format) *
             static_cast<double>(graph.output().pixels()) / settings_.threads;
    return graph.nodes.empty() ? 0 : cpu::Program(graph).seconds() / settings_.threads;
  }

  std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t scratch_limit) override {
    if (graph.warp() != nullptr) return std::make_unique<TbbWarp>(*this, graph);
    return std::make_unique<TbbGraph>(*this, graph, settings_, scratch_limit);
  }

 private:
  BackendSettings settings_;
};

}  // namespace

void cpu::set_streaming_bytes(std::size_t bytes) { streaming_bytes = bytes; }

void limit_vectors_by_environment() {
#ifdef IMGFILT_NEEDED_TARGET
  if ((hwy::SupportedTargets() & IMGFILT_NEEDED_TARGET) == 0)
    throw RunError(
        "this build is for a newer processor; for any, run: cmake -B build -DIMGFILT_VECTORS=all && cmake "
        "--build build");
#endif
  const char* interprets = std::getenv("IMGFILT_INTERPRET");
  if (interprets != nullptr && *interprets != 0) cpu::set_compiling(cpu::Compiling::never);
  const char* name = std::getenv("IMGFILT_VECTORS");
  if (name == nullptr || *name == 0) return;
  const std::map<std::string_view, std::int64_t> targets{
      {"avx512", HWY_AVX3_DL}, {"avx2", HWY_AVX2}, {"sse4", HWY_SSE4}, {"none", HWY_EMU128}};
  if (!targets.contains(name))
    throw UsageError("IMGFILT_VECTORS is '{}'; it can be avx512, avx2, sse4 or none", name);
  hwy::DisableTargets(targets.at(name) - 1);  // better targets have lower bits
}

std::unique_ptr<Backend> make_tbb_backend(const BackendSettings& settings) {
  return std::make_unique<TbbBackend>(settings);
}

}  // namespace imgfilt
