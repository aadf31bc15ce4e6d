#include "backends/factories.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "backends/cuda/device.h"
#include "backends/cuda/pinned_pool.h"
#include "backends/cuda/streams.h"
#include "backends/cuda/table_cache.h"
#include "core/base/equal_split.h"
#include "core/base/error.h"

namespace imgfilt {
namespace cuda {
namespace {

/// A call uses three contexts, so that one uploads while one computes and one downloads.
constexpr std::size_t kStreamsPerCall = 3;
constexpr std::size_t kMostStreams = 16;
/// The first upload and the last download overlap with nothing, so there should be many bands; but a band
/// smaller than this spends more time being launched than being copied.
constexpr std::size_t kSmallestBandBytes = std::size_t{1} << 20;
/// A strip has a band for each of its streams, even when it is rounded down to whole rows.
constexpr std::size_t kStripBytes = kStreamsPerCall * kSmallestBandBytes + kSmallestBandBytes / 4;
constexpr int kUsualBands = 16;
/// Each band uploads its own halo, which then adds an eighth at most.
constexpr int kBandRowsPerHaloRow = 16;
/// Bounds the device memory that a context keeps.
constexpr std::size_t kLargestBandBytes = std::size_t{64} << 20;
/// The driver of a GPU with a display ends a kernel after about two seconds. This leaves room for wrong
/// prices.
constexpr double kLongestBandSeconds = 0.05;

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const BackendSettings& settings)
      : settings_(settings),
        device_(open_device(settings)),
        contexts_(std::min(kStreamsPerCall * static_cast<std::size_t>(settings.threads), kMostStreams)),
        startup_seconds_(since_start_.seconds()) {}

  // The current device is a setting of each thread. Releasing the contexts without setting it would open
  // device 0.
  ~CudaBackend() override { cudaSetDevice(device_.index); }

  std::string_view name() const override { return "cuda"; }
  std::string device() const override { return device_.description; }
  std::pmr::memory_resource& memory() override { return pinned_; }
  std::size_t strip_bytes() const override { return kStripBytes; }
  double startup_seconds() const override { return startup_seconds_; }
  bool has_failed() const override { return has_failed_; }

  int sharing_processes() const override { return device_.processes; }

  std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t /*scratch_limit*/) override {
    if (graph.warp() != nullptr) return std::make_unique<TileWarper>(*this, graph);
    return std::make_unique<Prepared>(*this, graph);
  }

 private:
  class Prepared final : public PreparedGraph {
   public:
    Prepared(CudaBackend& cuda, const Graph& graph)
        : PreparedGraph(cuda),
          cuda_(cuda),
          graph_(graph, cuda.device_.multiprocessors),
          tables_(cuda.tables_, graph_.tables()),
          output_(graph.output()) {}

    /// A context's stream keeps its bands in order, so all of them are queued before the first wait.
    Phases filter(const Sources& sources, Band target) override {
      const Stopwatch clock;
      Phases phases;
      cuda_.with_streams(target, graph_, [&](const std::vector<Span>& bands, const auto& contexts) {
        Timeline* timeline = cuda_.settings_.times_phases ? &contexts[0]->timeline() : nullptr;
        if (timeline != nullptr) timeline->start(contexts[0]->stream());
        for (std::size_t index = 0; index < bands.size(); ++index) {
          StreamContext& context = *contexts[index % contexts.size()];
          const std::vector<DeviceGraph::Rows> layout = upload(sources, bands[index], context);
          if (timeline != nullptr) timeline->mark(context.stream());
          graph_.enqueue(layout, tables_.on_device(context.stream()), context.workspace(), context.stream());
          if (timeline != nullptr) timeline->mark(context.stream());
          context.download(layout.back().plane, target.part(bands[index]));
        }
        for (StreamContext* context : contexts) context->finish();
        phases = timeline != nullptr ? timeline->phases() : Phases{.compute = clock.seconds()};
      });
      return phases;
    }

    /// The filtered bands stay on the device, and only the keys of the result come back.
    Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
      const auto channels = static_cast<std::size_t>(target.shape.format.channels());
      const std::size_t key_bytes = channels * sizeof(ReductionKey);
      std::vector<ReductionKey> found(kStreamsPerCall * channels);
      cuda_.with_streams(target, graph_, [&](const std::vector<Span>& bands, const auto& contexts) {
        const auto keys_of = [&](StreamContext& context) {
          return reinterpret_cast<ReductionKey*>(context.workspace().reduction.reserve(key_bytes));
        };
        for (StreamContext* context : contexts)
          check(cudaMemsetAsync(keys_of(*context), 0, key_bytes, context->stream()), "clear memory");
        for (std::size_t index = 0; index < bands.size(); ++index) {
          StreamContext& context = *contexts[index % contexts.size()];
          const std::vector<DeviceGraph::Rows> layout = upload(sources, bands[index], context);
          graph_.enqueue(layout, tables_.on_device(context.stream()), context.workspace(), context.stream());
          reduce_plane(kind, layout.back().plane,
                       {target.shape.width, bands[index].size(), target.shape.format}, keys_of(context),
                       context.stream());
        }
        for (auto* keys = found.data(); StreamContext * context : contexts) {
          check(cudaMemcpyAsync(std::exchange(keys, keys + channels), keys_of(*context), key_bytes,
                                cudaMemcpyDeviceToHost, context->stream()),
                "download the maximum");
          context->finish();
        }
      });
      Statistic result(kind, target.shape.format);
      for (std::size_t first = 0; first < found.size(); first += channels)
        include_keys(&found[first], result);
      return result;
    }

    std::vector<Span> split(Span rows) const override {
      return cuda_.cut_into_bands({output_, rows}, graph_);
    }
    std::vector<std::string> algorithms() const override { return graph_.algorithms(); }
    /// The kernels' scratch is on the device. On the host, pinning rounds the strips up to a whole slab. The
    /// cache keeps a copy of the tables.
    std::uint64_t scratch_bytes(int /*rows*/, int /*calls*/) const override {
      return PinnedPool::kSlabBytes + 2 * graph_.tables().size();
    }

   private:
    /// Lays out a band in the context's memory, and queues the upload of its sources.
    std::vector<DeviceGraph::Rows> upload(const Sources& sources, Span rows, StreamContext& context) const {
      std::vector<DeviceGraph::Rows> layout = graph_.lay_out(rows, context.workspace());
      for (std::size_t index = 0; const Value source : graph_.sources())
        context.upload(sources.bands[index++], layout[source]);
      return layout;
    }

    CudaBackend& cuda_;
    DeviceGraph graph_;
    TableCache::Hold tables_;
    Shape output_;
  };

  /// The threads that make tiles have a stream each, so one tile is copied while another is computed.
  class TileWarper final : public PreparedWarp {
   public:
    TileWarper(CudaBackend& cuda, const Graph& graph)
        : PreparedWarp(cuda, graph), cuda_(cuda), fill_(cuda.tables_, op_.fill) {}

    Phases filter(const Sources& sources, Band target) override {
      const Stopwatch clock;
      const ConstBand source = sources.bands[0];
      cuda_.with_contexts(1, false, [&](const auto& contexts) {
        StreamContext& context = *contexts[0];
        Workspace& workspace = context.workspace();
        workspace.planes.resize(std::max<std::size_t>(workspace.planes.size(), 2));
        const auto plane_for = [&](std::size_t index, ConstBand band) {
          const std::size_t pitch = round_up<std::size_t>(band.shape.row_bytes(), Plane::kSlackBytes);
          return Plane{workspace.planes[index].reserve(pitch * static_cast<std::size_t>(band.rows.size())),
                       static_cast<std::ptrdiff_t>(pitch)};
        };
        const WarpArgs args{plane_for(0, source),
                            {Span{0, source.shape.width}.moved(sources.source_left), source.rows},
                            plane_for(1, target),
                            {Span{0, target.shape.width}.moved(sources.target_left), target.rows},
                            fill_.on_device(context.stream())};
        context.upload(source, {args.source, source.rows});
        launch_warp(op_, target.shape.format.type, args, context.stream());
        context.download(args.target, target);
        context.finish();
      });
      return {.compute = clock.seconds()};
    }

    std::vector<std::string> algorithms() const override { return {"squares, from shared memory"}; }

   private:
    CudaBackend& cuda_;
    TableCache::Hold fill_;
  };

  /// Borrows up to `wanted` contexts, and calls `work` with them.
  template <class Work>
  void with_contexts(std::size_t wanted, bool needs_whole_device, const Work& work) try {
    check(cudaSetDevice(device_.index), "select the device");
    const StreamPool::Lease lease =
        needs_whole_device ? contexts_.borrow_exclusively() : contexts_.borrow(wanted);
    try {
      work(lease.contexts());
    } catch (...) {
      for (StreamContext* context : lease.contexts()) context->abandon();
      throw;
    }
  } catch (const DeviceError&) {
    has_failed_ = true;
    throw;
  }

  /// Cuts the rows into bands that fit the device, borrows contexts, and calls `work(bands, contexts)`.
  template <class Work>
  void with_streams(ConstBand rows, const DeviceGraph& graph, const Work& work) {
    if (rows.rows.empty()) return;
    const std::vector<Span> bands = cut_into_bands(rows, graph);
    with_contexts(std::min(bands.size(), kStreamsPerCall), is_too_large_to_share(graph, rows.rows.size()),
                  [&](const auto& contexts) {
                    for (StreamContext* context : contexts) {
                      if (graph.bytes_for(bands[0].size(), context->workspace()) >
                          DeviceBuffer::kGrowth * bytes_per_stream())
                        context->release_device_memory();
                    }
                    work(bands, contexts);
                  });
  }

  /// A tenth is left for the runtime to load kernels into.
  std::size_t usable_bytes() const { return device_.free_bytes / 10 * 9; }
  std::size_t bytes_per_stream() const {
    return usable_bytes() / contexts_.capacity() / DeviceBuffer::kGrowth;
  }

  bool is_too_large_to_share(const DeviceGraph& graph, int rows) const {
    return graph.bytes_for(std::min(graph.halo_rows() + 1, rows)) > bytes_per_stream();
  }

  /// An equal split, into more parts than were asked for if a part would not fit the device, or would take
  /// too long.
  std::vector<Span> cut_into_bands(ConstBand band, const DeviceGraph& graph) const {
    if (graph.bytes_for(1) > usable_bytes()) {
      throw DeviceError("the GPU has {} bytes free, and one row of this image with its halo needs {}",
                        device_.free_bytes, graph.bytes_for(1));
    }
    const int rows = band.rows.size();
    const std::size_t bytes = is_too_large_to_share(graph, rows) ? usable_bytes() : bytes_per_stream();
    int count = settings_.parts;
    if (count == 0) {
      const std::size_t by_size =
          std::max(std::min<std::size_t>(band.bytes() / kSmallestBandBytes, kUsualBands),
                   band.bytes() / kLargestBandBytes);
      count = std::min(static_cast<int>(by_size), rows / (kBandRowsPerHaloRow * graph.halo_rows() + 1));
    }
    const double short_enough = std::min<double>(graph.seconds_for(rows) / kLongestBandSeconds, rows);
    count = std::clamp(std::max(count, static_cast<int>(std::ceil(short_enough))), 1, rows);
    while (graph.bytes_for(divide_up(rows, count)) > bytes)
      count = std::min(rows, count + divide_up(count, 4));
    return equal_split(band.rows, count);
  }

  Stopwatch since_start_;
  BackendSettings settings_;
  Device device_;
  PinnedPool pinned_{device_.index};
  TableCache tables_;
  StreamPool contexts_;
  std::atomic<bool> has_failed_ = false;
  double startup_seconds_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> make_cuda_backend(const BackendSettings& settings) {
  return std::make_unique<cuda::CudaBackend>(settings);
}

std::optional<double> estimate_cuda_seconds(const Graph& graph) {
  constexpr double kCopyBytesPerSecond = 20e9;  // each way; an assumption, as is the next
  constexpr double kRoundTripSeconds = 20e-6;
  const auto bytes = static_cast<double>(std::max(graph.input.bytes(), graph.output().bytes()));
  // Copies and kernels overlap.
  return kRoundTripSeconds +
         std::max(bytes / kCopyBytesPerSecond, cuda::kernel_seconds(graph, cuda::kPricedMultiprocessors));
}

}  // namespace imgfilt
