#include "backends/registry.h"

#include "backends/factories.h"
#include "core/base/error.h"

namespace imgfilt {
namespace {

constexpr std::array kFactories = {make_scalar_backend, make_tbb_backend, make_cuda_backend};
static_assert(kFactories.size() == kBackendNames.size());

/// To create a context and to destroy it, as assumed: it has not been measured.
constexpr double kCudaContextSeconds = 0.5;

std::size_t index_of(std::string_view name) {
  const auto* const known = std::ranges::find(kBackendNames, name);
  if (known == kBackendNames.end()) throw std::invalid_argument("no such backend");
  return static_cast<std::size_t>(known - kBackendNames.begin());
}

std::string about(double seconds) { return fmt::format("about {} ms", std::ceil(seconds * 1e3)); }

/// Redoes on the CPU each call that fails with a DeviceError. Both give the same bytes, so a file can change
/// from one to the other between any two strips.
class FallbackGraph final : public WrappedGraph {
 public:
  FallbackGraph(std::unique_ptr<PreparedGraph> on_gpu, std::unique_ptr<PreparedGraph> on_cpu,
                std::function<void(std::string_view)> report)
      : WrappedGraph(std::move(on_gpu)), on_cpu_(std::move(on_cpu)), report_(std::move(report)) {}

  Phases filter(const Sources& sources, Band target) override {
    return with_fallback([&](PreparedGraph& graph) { return graph.filter(sources, target); });
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    return with_fallback([&](PreparedGraph& graph) { return graph.reduce(kind, sources, target); });
  }

  std::uint64_t scratch_bytes(int rows, int calls) const override {
    return inner_->scratch_bytes(rows, calls) + on_cpu_->scratch_bytes(rows, calls);
  }

 private:
  template <class Call>
  std::invoke_result_t<Call, PreparedGraph&> with_fallback(const Call& call) {
    try {
      if (!backend.has_failed()) return call(*inner_);
    } catch (const DeviceError& error) {
      report_(error.what());
    }
    return call(*on_cpu_);
  }

  std::unique_ptr<PreparedGraph> on_cpu_;
  std::function<void(std::string_view)> report_;
};

}  // namespace

Backend& BackendRegistry::get(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[index_of(name)];
  if (!entry.backend && entry.failure.empty()) {
    try {
      entry.backend = kFactories[index_of(name)](settings_);
    } catch (const RunError& error) {
      entry.failure = error.what();
    }
  }
  if (!entry.backend) throw RunError(entry.failure);
  return *entry.backend;
}

Backend* BackendRegistry::find(std::string_view name) {
  const std::scoped_lock lock(mutex_);
  return entries_[index_of(name)].backend.get();
}

std::unique_ptr<PreparedGraph> BackendRegistry::prepare_on_best(const Graph& graph,
                                                                std::uint64_t scratch_limit,
                                                                std::int64_t images) {
  Backend& best = choose(graph, images).backend;
  std::unique_ptr<PreparedGraph> on_cpu = get("tbb").prepare(graph, scratch_limit);
  if (&best == &on_cpu->backend) return on_cpu;
  return std::make_unique<FallbackGraph>(best.prepare(graph, scratch_limit), std::move(on_cpu),
                                         [this](std::string_view cause) {
                                           if (on_fallback_)
                                             std::call_once(fallback_reported_, on_fallback_, cause);
                                         });
}

// Starting CUDA is slow, even just to ask which GPU there is. So first assume a fast GPU. Only if that would
// win, start CUDA and price the real one, allowing for the processes that share it.
BackendChoice BackendRegistry::choose(const Graph& graph, std::int64_t images) {
  Backend& tbb = get("tbb");
  const Backend* cuda = find("cuda");
  if (cuda != nullptr && cuda->has_failed()) return {tbb, "the GPU has failed"};
  const std::optional<double> each = cuda != nullptr ? cuda->cost(graph) : estimate_cuda_seconds(graph);
  if (!each) return {tbb, "this build has no cuda backend"};

  const double cpu = tbb.cost(graph).value() * static_cast<double>(images);
  const double gpu = *each * static_cast<double>(images) + (cuda != nullptr ? 0 : kCudaContextSeconds);
  const std::string estimates =
      fmt::format("the CPU should take {}, and {} GPU {} with its {}copies", about(cpu),
                  cuda != nullptr ? "the" : "a fast", about(gpu), cuda != nullptr ? "" : "context and ");
  if (cpu <= gpu) return {tbb, estimates};
  if (cuda != nullptr) return {get("cuda"), estimates};
  try {
    get("cuda");
  } catch (const RunError& error) {
    return {tbb, fmt::format("{}, but CUDA cannot run: {}", estimates, error.what())};
  }
  return choose(graph, images);
}

}  // namespace imgfilt
