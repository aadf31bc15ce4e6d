#include "backends/fallback_backend.h"

#include <atomic>

#include "core/error.h"

namespace imgfilt {
namespace {

class FallbackBackend final : public Backend {
 public:
  FallbackBackend(Backend& preferred, Backend& spare, std::function<void(std::string_view)> on_fallback)
      : preferred_(preferred), spare_(spare), on_fallback_(std::move(on_fallback)) {}

  std::string_view name() const override { return preferred_.name(); }
  std::string device() const override { return preferred_.device(); }
  std::vector<Span> partition(Span rows) const override { return preferred_.partition(rows); }
  std::size_t strip_bytes() const override { return preferred_.strip_bytes(); }
  std::pmr::memory_resource& memory() override { return preferred_.memory(); }

  std::unique_ptr<PreparedGraph> prepare(const Graph& graph) override {
    return std::make_unique<Prepared>(*this, graph);
  }

  Maximum maximum(ConstBand band) override {
    return with_fallback([&] { return preferred_.maximum(band); }, [&] { return spare_.maximum(band); });
  }

 private:
  class Prepared final : public PreparedGraph {
   public:
    Prepared(FallbackBackend& backend, const Graph& graph)
        : backend_(backend),
          preferred_(backend.preferred_.prepare(graph)),
          spare_(backend.spare_.prepare(graph)) {}

    Phases filter(ConstBand source, Band target) override {
      return backend_.with_fallback([&] { return preferred_->filter(source, target); },
                                    [&] { return spare_->filter(source, target); });
    }

    std::vector<std::string> algorithms() const override { return preferred_->algorithms(); }

   private:
    FallbackBackend& backend_;
    std::unique_ptr<PreparedGraph> preferred_;
    std::unique_ptr<PreparedGraph> spare_;
  };

  template <class OnPreferred, class OnSpare>
  std::invoke_result_t<OnSpare> with_fallback(const OnPreferred& on_preferred, const OnSpare& on_spare) {
    try {
      if (!preferred_.has_failed()) return on_preferred();
    } catch (const DeviceError& error) {
      if (!has_reported_.exchange(true) && on_fallback_) on_fallback_(error.what());
    }
    return on_spare();
  }

  Backend& preferred_;
  Backend& spare_;
  std::function<void(std::string_view)> on_fallback_;
  std::atomic<bool> has_reported_ = false;
};

}  // namespace

std::unique_ptr<Backend> make_fallback_backend(Backend& preferred, Backend& spare,
                                               std::function<void(std::string_view)> on_fallback) {
  return std::make_unique<FallbackBackend>(preferred, spare, std::move(on_fallback));
}

}  // namespace imgfilt
