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
  Backend& tbb = get("tbb");
  Backend& best = choose(graph, images).backend;
  return &best == &tbb ? tbb.prepare(graph, scratch_limit) : trials_.prepare(graph, scratch_limit, best, tbb);
}

std::pmr::memory_resource& BackendRegistry::best_memory() {
  Backend* const cuda = find("cuda");
  return cuda != nullptr && !trials_.has_given_up() ? cuda->memory() : host_memory();
}

// Starting CUDA is slow, even just to ask which GPU there is. So it is started only if a fast GPU would win.
BackendChoice BackendRegistry::choose(const Graph& graph, std::int64_t images) {
  constexpr std::string_view kTrial = "a trial on the first strip decides";
  Backend& tbb = get("tbb");
  if (trials_.has_given_up()) return {tbb, "the GPU has failed"};
  if (Backend* const cuda = find("cuda")) return {*cuda, fmt::format("CUDA has started, and {}", kTrial)};

  const std::optional<double> each = estimate_cuda_seconds(graph);
  if (!each) return {tbb, "this build has no cuda backend"};
  const double cpu = tbb.cost(graph).value() * static_cast<double>(images);
  const double gpu = *each * static_cast<double>(images) + kCudaContextSeconds;
  const std::string estimates = fmt::format(
      "the CPU should take {}, and a fast GPU {} with its context and copies", about(cpu), about(gpu));
  if (cpu <= gpu) return {tbb, estimates};
  try {
    return {get("cuda"), fmt::format("{}; {}", estimates, kTrial)};
  } catch (const RunError& error) {
    return {tbb, fmt::format("{}, but CUDA cannot run: {}", estimates, error.what())};
  }
}

}  // namespace imgfilt
