#include "backends/tbb/tbb_backend.h"

#include <oneapi/tbb/enumerable_thread_specific.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cstdlib>

#include "backends/tbb/algorithms.h"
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

/// Tiles of equal width, narrow enough for their rings to stay in cache and wide enough to dwarf the halo.
int tile_width_for(const std::vector<cpu::Stage>& stages, const Chain& chain) {
  const std::size_t kCacheBytes = std::size_t(atoi(getenv("CB") ? getenv("CB") : "256")) << 10;
  const std::size_t kShortestRunBytes = atoi(getenv("RB") ? getenv("RB") : "1024");
  constexpr int kColumnsPerHaloColumn = 12;
  const auto fitting = static_cast<int>(std::max(kCacheBytes / cpu::RowPipeline::bytes_per_column(stages),
                                                 kShortestRunBytes / chain.input.format.pixel_bytes()));
  const int tiles = divide_up(chain.input.width, std::max(fitting, kColumnsPerHaloColumn * chain.halo().x));
  return round_up(divide_up(chain.input.width, tiles), static_cast<int>(kRowAlignment));
}

class TbbChain final : public PreparedChain {
 public:
  TbbChain(const Backend& backend, const Chain& chain, int threads)
      : backend_(backend), image_(chain.input), threads_(threads), plan_(cpu::choose_algorithms(chain)) {
    tile_width_ = tile_width_for(plan_.stages, chain);
  }

  Phases filter(ConstBand source, Band target) override {
    const Stopwatch clock;
    std::vector<Span> parts = backend_.partition(target.rows);
    std::erase_if(parts, [](Span rows) { return rows.empty(); });
    const auto tiles = static_cast<std::size_t>(divide_up(image_.width, tile_width_));
    const bool stream = target.bytes() >= kStreamingBytes;
    const bool in_parallel = threads_ > 1 && target.bytes() * plan_.stages.size() >= kSerialBytes;
    run_tasks(parts.size() * tiles, in_parallel, [&](std::size_t task) {
      const int left = static_cast<int>(task % tiles) * tile_width_;
      std::unique_ptr<cpu::RowPipeline>& pipeline = pipelines_.local();
      if (!pipeline) pipeline = std::make_unique<cpu::RowPipeline>(plan_.stages, image_, tile_width_);
      pipeline->run(source, target.part(parts[task / tiles]),
                    {left, std::min(left + tile_width_, image_.width)}, stream);
    });
    return {.compute = clock.seconds()};
  }

  std::vector<std::string> algorithms() const override { return plan_.step_algorithms; }

 private:
  const Backend& backend_;
  Shape image_;
  int threads_;
  cpu::Plan plan_;
  int tile_width_ = 0;
  tbb::enumerable_thread_specific<std::unique_ptr<cpu::RowPipeline>> pipelines_;
};

class TbbBackend final : public Backend {
 public:
  explicit TbbBackend(const BackendSettings& settings)
      : threads_(std::max(settings.threads, 1)), parts_(settings.parts > 0 ? settings.parts : threads_) {}

  std::string_view name() const override { return "tbb"; }

  std::string device() const override {
    return concat(threads_, threads_ == 1 ? " thread, " : " threads, ", cpu::instruction_set());
  }

  std::vector<Span> partition(Span rows) const override { return equal_split(rows, parts_); }

  std::unique_ptr<PreparedChain> prepare(const Chain& chain) override {
    return std::make_unique<TbbChain>(*this, chain, threads_);
  }

  Maximum maximum(ConstBand band) override {
    const std::vector<Span> parts = partition(band.rows);
    std::vector<Maximum> found(parts.size());
    run_tasks(parts.size(), threads_ > 1 && band.bytes() >= kSerialBytes, [&](std::size_t part) {
      if (!parts[part].empty()) found[part] = cpu::band_maximum(band.part(parts[part]));
    });
    Maximum result;
    for (const Maximum& part : found) result.include(part);
    return result;
  }

 private:
  int threads_;
  int parts_;
};

}  // namespace

std::unique_ptr<Backend> make_tbb_backend(const BackendSettings& settings) {
  return std::make_unique<TbbBackend>(settings);
}

}  // namespace imgfilt
