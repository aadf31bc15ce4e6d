#include "backends/cuda/cuda_backend.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "backends/cuda/cost.h"
#include "backends/cuda/device.h"
#include "backends/cuda/lane_pool.h"
#include "backends/cuda/pinned_pool.h"
#include "core/error.h"
#include "core/run/equal_split.h"

namespace imgfilt {
namespace cuda {
namespace {

/// Small enough that every thread has a strip of a photograph, and large enough to repay its calls.
constexpr std::size_t kStripBytes = std::size_t{1} << 20;
/// For one call: one lane uploads, one computes and one downloads.
constexpr std::size_t kLanesPerCall = 3;
constexpr std::size_t kMostLanes = 16;
/// The first upload and the last download overlap with nothing, so there should be many bands; but a band
/// smaller than this spends more time being launched than being copied.
constexpr std::size_t kSmallestBandBytes = std::size_t{2} << 20;
constexpr int kUsualBands = 16;
/// Each band uploads its own halo, which then adds an eighth at most.
constexpr int kBandRowsPerHaloRow = 16;
/// Bounds the device memory that a lane keeps.
constexpr std::size_t kLargestBandBytes = std::size_t{64} << 20;

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const BackendSettings& settings)
      : settings_(settings),
        device_(open_device(settings)),
        lanes_(std::clamp(static_cast<std::size_t>(settings.threads), kLanesPerCall, kMostLanes)),
        startup_seconds_(since_start_.seconds()) {}

  // The current device is a setting of each thread. Releasing the lanes without it would open device 0.
  ~CudaBackend() override { cudaSetDevice(device_.index); }

  std::string_view name() const override { return "cuda"; }
  std::string device() const override { return device_.description; }
  std::pmr::memory_resource& memory() override { return pinned_; }
  std::size_t strip_bytes() const override { return kStripBytes; }
  double startup_seconds() const override { return startup_seconds_; }
  bool has_failed() const override { return has_failed_; }

  std::optional<double> estimate_seconds(const Chain& chain) const override {
    return device_.processes * cuda::estimate_seconds(chain, device_.multiprocessors);
  }

  std::vector<Span> partition(Span rows) const override {
    return equal_split(rows, settings_.parts > 0 ? settings_.parts : std::clamp(rows.size(), 1, kUsualBands));
  }

  std::unique_ptr<PreparedChain> prepare(const Chain& chain) override {
    return std::make_unique<Prepared>(*this, chain);
  }

  Maximum maximum(ConstBand band) override {
    const DeviceChain no_steps({band.shape, {}}, device_.multiprocessors);
    std::array<MaximumKeys, kLanesPerCall> found{};
    with_lanes(band, no_steps, [&](const std::vector<Span>& bands, const std::vector<Lane*>& lanes) {
      const auto keys_of = [](Lane& lane) {
        return reinterpret_cast<MaximumKeys*>(lane.workspace().maximum.reserve(sizeof(MaximumKeys)));
      };
      for (Lane* lane : lanes)
        check(cudaMemsetAsync(keys_of(*lane), 0, sizeof(MaximumKeys), lane->stream()), "clear memory");
      for (std::size_t index = 0; index < bands.size(); ++index) {
        Lane& lane = *lanes[index % lanes.size()];
        const DeviceChain::Rows rows = no_steps.lay_out(bands[index], lane.workspace()).front();
        lane.upload(band, rows);
        reduce_maximum(rows.plane, {band.shape.width, rows.span.size(), band.shape.format}, keys_of(lane),
                       lane.stream());
      }
      for (auto* keys = found.data(); Lane * lane : lanes) {
        check(cudaMemcpyAsync(keys++, keys_of(*lane), sizeof(*keys), cudaMemcpyDeviceToHost, lane->stream()),
              "download the maximum");
        lane->finish();
      }
    });
    Maximum result;
    for (const MaximumKeys& keys : found) result.include(maximum_from_keys(keys));
    return result;
  }

 private:
  class Prepared final : public PreparedChain {
   public:
    Prepared(CudaBackend& backend, const Chain& chain)
        : backend_(backend), chain_(chain, backend.device_.multiprocessors) {}

    Phases filter(ConstBand source, Band target) override { return backend_.filter(chain_, source, target); }
    std::vector<std::string> algorithms() const override { return chain_.step_algorithms(); }

   private:
    CudaBackend& backend_;
    DeviceChain chain_;
  };

  /// A lane's stream keeps its bands in order, so all of them are queued before the first wait.
  Phases filter(const DeviceChain& chain, ConstBand source, Band target) {
    const Stopwatch clock;
    Phases phases;
    with_lanes(target, chain, [&](const std::vector<Span>& bands, const std::vector<Lane*>& lanes) {
      Timeline* timeline = settings_.times_phases ? &lanes[0]->timeline() : nullptr;
      if (timeline != nullptr) timeline->start(lanes[0]->stream());
      for (std::size_t index = 0; index < bands.size(); ++index) {
        Lane& lane = *lanes[index % lanes.size()];
        const std::vector<DeviceChain::Rows> layout = chain.lay_out(bands[index], lane.workspace());
        lane.upload(source, layout.front());
        if (timeline != nullptr) timeline->mark(lane.stream());
        chain.enqueue(layout, lane.workspace(), lane.stream());
        if (timeline != nullptr) timeline->mark(lane.stream());
        lane.download(layout.back().plane, target.part(bands[index]));
      }
      for (Lane* lane : lanes) lane->finish();
      phases = timeline != nullptr ? timeline->phases() : Phases{.compute = clock.seconds()};
    });
    return phases;
  }

  /// Cuts the rows into bands that fit the device, and calls `work(bands, lanes)` with lanes to run them on.
  template <class Work>
  void with_lanes(ConstBand rows, const DeviceChain& chain, const Work& work) {
    if (rows.rows.empty()) return;
    // A tenth is left for the runtime to load kernels into.
    const std::size_t usable = device_.free_bytes / 10 * 9;
    if (chain.bytes_for(1) > usable) {
      throw DeviceError(concat("the GPU has ", device_.free_bytes,
                               " bytes free, and one row of this image with its halo needs ",
                               chain.bytes_for(1)));
    }
    const std::size_t share = usable / lanes_.capacity() / DeviceBuffer::kGrowth;
    const bool needs_whole_device =
        chain.bytes_for(std::min(chain.halo_rows() + 1, rows.rows.size())) > share;
    const std::vector<Span> bands = cut_into_bands(rows, chain, needs_whole_device ? usable : share);
    try {
      check(cudaSetDevice(device_.index), "select the device");
      const LanePool::Lease lease = needs_whole_device ? lanes_.borrow_exclusively()
                                                       : lanes_.borrow(std::min(bands.size(), kLanesPerCall));
      for (Lane* lane : lease.lanes()) {
        if (chain.bytes_for(bands[0].size(), lane->workspace()) > DeviceBuffer::kGrowth * share)
          lane->release_device_memory();
      }
      try {
        work(bands, lease.lanes());
      } catch (...) {
        for (Lane* lane : lease.lanes()) lane->abandon();
        throw;
      }
    } catch (const DeviceError&) {
      has_failed_ = true;
      throw;
    }
  }

  /// An equal split, into more parts than were asked for if a part would not fit `bytes`.
  std::vector<Span> cut_into_bands(ConstBand band, const DeviceChain& chain, std::size_t bytes) const {
    const int rows = band.rows.size();
    int count = settings_.parts;
    if (count == 0) {
      const std::size_t by_size =
          std::max(std::min<std::size_t>(band.bytes() / kSmallestBandBytes, kUsualBands),
                   band.bytes() / kLargestBandBytes);
      count = std::min(static_cast<int>(by_size), rows / (kBandRowsPerHaloRow * chain.halo_rows() + 1));
    }
    count = std::clamp(count, 1, rows);
    while (chain.bytes_for(divide_up(rows, count)) > bytes)
      count = std::min(rows, count + divide_up(count, 4));
    return equal_split(band.rows, count);
  }

  Stopwatch since_start_;
  BackendSettings settings_;
  Device device_;
  PinnedPool pinned_{device_.index};
  LanePool lanes_;
  std::atomic<bool> has_failed_ = false;
  double startup_seconds_;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> make_cuda_backend(const BackendSettings& settings) {
  return std::make_unique<cuda::CudaBackend>(settings);
}

std::optional<double> estimate_cuda_seconds(const Chain& chain) {
  return cuda::estimate_seconds(chain, cuda::kPricedMultiprocessors);
}

}  // namespace imgfilt
