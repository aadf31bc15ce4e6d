#include "backends/registry.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "backends/cuda/cuda_backend.h"
#include "backends/fallback_backend.h"
#include "backends/scalar/scalar_backend.h"
#include "backends/tbb/tbb_backend.h"
#include "core/error.h"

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

Backend& BackendRegistry::cuda_with_fallback() {
  Backend& cuda = get("cuda");
  Backend& tbb = get("tbb");
  const std::scoped_lock lock(mutex_);
  if (!cuda_with_fallback_) cuda_with_fallback_ = make_fallback_backend(cuda, tbb, on_fallback_);
  return *cuda_with_fallback_;
}

// Even asking which GPU there is takes long. So a fast one is assumed until the work would repay its start,
// and then the real one, with the processes that share it, is priced.
BackendChoice BackendRegistry::choose(const Graph& graph, std::int64_t images) {
  Backend& tbb = get("tbb");
  const Backend* cuda = find("cuda");
  if (cuda != nullptr && cuda->has_failed()) return {tbb, "the GPU has failed"};
  const std::optional<double> each =
      cuda != nullptr ? cuda->estimate_seconds(graph) : estimate_cuda_seconds(graph);
  if (!each) return {tbb, "this build has no cuda backend"};

  const double cpu = tbb.estimate_seconds(graph).value() * static_cast<double>(images);
  const double gpu = *each * static_cast<double>(images) + (cuda != nullptr ? 0 : kCudaContextSeconds);
  const std::string estimates = fmt::format("the CPU should take {}{}{} with its {}", about(cpu),
                                            cuda != nullptr ? ", and the GPU " : ", and a fast GPU ",
                                            about(gpu), cuda != nullptr ? "copies" : "context and copies");
  if (cpu <= gpu) return {tbb, estimates};
  if (cuda != nullptr) return {cuda_with_fallback(), estimates};
  try {
    get("cuda");
  } catch (const RunError& error) {
    return {tbb, fmt::format("{}, but CUDA cannot run: {}", estimates, error.what())};
  }
  return choose(graph, images);
}

}  // namespace imgfilt
