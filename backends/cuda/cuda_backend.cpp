#include "backends/cuda/cuda_backend.h"

#include <algorithm>
#include <deque>
#include <mutex>

#include "backends/cuda/device.h"
#include "backends/cuda/lane.h"
#include "backends/cuda/timeline.h"
#include "core/error.h"
#include "core/run/equal_split.h"

namespace imgfilt {
namespace cuda {
namespace {

constexpr std::size_t kLanes = 3;
/// The first upload and the last download overlap with nothing, so there should be many bands; but a band
/// smaller than this spends more time being launched than being copied.
constexpr std::size_t kSmallestBandBytes = std::size_t{2} << 20;
constexpr int kUsualBands = 16;
/// Bounds the pinned memory that stages a band.
constexpr std::size_t kLargestBandBytes = std::size_t{64} << 20;

class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(const BackendSettings& settings)
      : parts_(settings.parts), device_(open_device(settings)) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) lanes_.emplace_back(pinned_);
    startup_seconds_ = since_start_.seconds();
  }

  std::string_view name() const override { return "cuda"; }
  std::string device() const override { return device_.description; }
  std::pmr::memory_resource& memory() override { return pinned_; }
  std::size_t strip_bytes() const override { return 4 * kSmallestBandBytes; }
  double startup_seconds() const override { return startup_seconds_; }

  std::vector<Span> partition(Span rows) const override {
    return equal_split(rows, parts_ > 0 ? parts_ : std::clamp(rows.size(), 1, kUsualBands));
  }

  std::unique_ptr<PreparedChain> prepare(const Chain& chain) override {
    return exclusively([&] { return std::make_unique<Prepared>(*this, chain); });
  }

  Maximum maximum(ConstBand band) override {
    return exclusively([&] {
      const DeviceChain no_steps({band.shape, {}}, device_.multiprocessors, lanes_[0].stream());
      auto* found = reinterpret_cast<MaximumKeys*>(found_keys_.reserve(kLanes * sizeof(MaximumKeys)));
      auto* keys = reinterpret_cast<MaximumKeys*>(device_keys_.reserve(kLanes * sizeof(MaximumKeys)));
      const std::vector<Span> bands = cut_into_bands(band, no_steps, 0);
      for_each_band(bands, [&](std::size_t index, Lane& lane) {
        MaximumKeys* own = keys + index % kLanes;
        if (index < kLanes) check(cudaMemsetAsync(own, 0, sizeof(*own), lane.stream()), "clear memory");
        const DeviceChain::Rows rows = no_steps.lay_out(bands[index], lane.workspace()).front();
        lane.upload(band, rows);
        reduce_maximum(rows.plane, {band.shape.width, rows.span.size(), band.shape.format}, own,
                       lane.stream());
        check(
            cudaMemcpyAsync(found + index % kLanes, own, sizeof(*own), cudaMemcpyDeviceToHost, lane.stream()),
            "download the maximum");
      });
      Maximum result;
      for (std::size_t lane = 0; lane < std::min(kLanes, bands.size()); ++lane)
        result.include(maximum_from_keys(found[lane]));
      return result;
    });
  }

 private:
  class Prepared final : public PreparedChain {
   public:
    Prepared(CudaBackend& backend, const Chain& chain)
        : backend_(backend),
          halo_rows_(chain.halo().y),
          chain_(chain, backend.device_.multiprocessors, backend.lanes_[0].stream()) {}

    Phases filter(ConstBand source, Band target) override {
      return backend_.exclusively([&] { return backend_.filter(chain_, halo_rows_, source, target); });
    }

    std::vector<std::string> algorithms() const override { return chain_.step_algorithms(); }

   private:
    CudaBackend& backend_;
    int halo_rows_;
    DeviceChain chain_;
  };

  /// One caller at a time has the lanes. The current device is a setting of the calling thread.
  template <class Work>
  std::invoke_result_t<Work> exclusively(const Work& work) {
    const std::scoped_lock lock(mutex_);
    check(cudaSetDevice(device_.index), "select the device");
    try {
      return work();
    } catch (...) {
      for (Lane& lane : lanes_) lane.abandon();
      throw;
    }
  }

  Phases filter(const DeviceChain& chain, int halo_rows, ConstBand source, Band target) {
    timeline_.start(lanes_[0].stream());
    const std::vector<Span> bands = cut_into_bands(target, chain, halo_rows);
    for_each_band(bands, [&](std::size_t index, Lane& lane) {
      const std::vector<DeviceChain::Rows> layout = chain.lay_out(bands[index], lane.workspace());
      lane.upload(source, layout.front());
      timeline_.mark(lane.stream());
      chain.enqueue(layout, lane.workspace(), lane.stream());
      timeline_.mark(lane.stream());
      lane.download(layout.back().plane, target.part(bands[index]));
    });
    return timeline_.phases();
  }

  template <class Enqueue>
  void for_each_band(const std::vector<Span>& bands, const Enqueue& enqueue) {
    for (std::size_t index = 0; index < bands.size(); ++index) {
      Lane& lane = lanes_[index % kLanes];
      if (index >= kLanes) lane.finish();
      enqueue(index, lane);
    }
    for (std::size_t index = 0; index < kLanes; ++index) lanes_[(bands.size() + index) % kLanes].finish();
  }

  /// An equal split, into more parts than were asked for if the device's memory calls for it.
  std::vector<Span> cut_into_bands(ConstBand band, const DeviceChain& chain, int halo_rows) {
    const int rows = band.rows.size();
    if (rows == 0) return {};
    int count = parts_;
    if (count == 0) {
      const std::size_t by_size =
          std::max(std::min<std::size_t>(band.bytes() / kSmallestBandBytes, kUsualBands),
                   band.bytes() / kLargestBandBytes);
      count = std::min(static_cast<int>(by_size), rows / (kRowsPerHaloRow * halo_rows + 1));
    }
    count = std::clamp(count, 1, rows);

    // A tenth is left for weights, and for the runtime to load kernels into.
    const std::size_t share = device_.free_bytes / 10 * 9 / kLanes;
    if (chain.bytes_for(1) > share) {
      throw RunError(concat("the GPU has ", device_.free_bytes,
                            " bytes free, and one row of this image with its halo needs ",
                            chain.bytes_for(1) * kLanes, "; use -b tbb"));
    }
    while (chain.bytes_for(divide_up(rows, count)) > share)
      count = std::min(rows, count + divide_up(count, 4));
    for (Lane& lane : lanes_) {
      if (chain.bytes_for(divide_up(rows, count), lane.workspace()) > share) lane.release_device_memory();
    }
    return equal_split(band.rows, count);
  }

  Stopwatch since_start_;
  int parts_;
  Device device_;
  PinnedPool pinned_{device_.index};
  std::mutex mutex_;
  std::deque<Lane> lanes_;
  Timeline timeline_;
  DeviceBuffer device_keys_;
  PinnedBuffer found_keys_;
  double startup_seconds_ = 0;
};

}  // namespace
}  // namespace cuda

std::unique_ptr<Backend> make_cuda_backend(const BackendSettings& settings) {
  return std::make_unique<cuda::CudaBackend>(settings);
}

}  // namespace imgfilt
