#include "backends/registry.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "backends/cuda/cuda_backend.h"
#include "backends/scalar/scalar_backend.h"
#include "backends/tbb/tbb_backend.h"
#include "backends/work_estimate.h"
#include "core/error.h"

namespace imgfilt {
namespace {

constexpr std::array kFactories = {make_scalar_backend, make_tbb_backend, make_cuda_backend};
static_assert(kFactories.size() == kBackendNames.size());

std::size_t index_of(std::string_view name) {
  const auto* const known = std::ranges::find(kBackendNames, name);
  if (known == kBackendNames.end()) throw std::invalid_argument("no such backend");
  return static_cast<std::size_t>(known - kBackendNames.begin());
}

std::string about(double seconds) { return concat("about ", std::ceil(seconds * 1e3), " ms"); }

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

BackendChoice BackendRegistry::choose(const Chain& chain, std::int64_t images) {
  const bool has_context = [&] {
    const std::scoped_lock lock(mutex_);
    return entries_[index_of("cuda")].backend != nullptr;
  }();
  const WorkEstimate each = estimate_work(chain, settings_.threads);
  const double cpu = each.cpu_seconds * static_cast<double>(images);
  const double gpu = each.gpu_seconds * static_cast<double>(images) + (has_context ? 0 : kCudaContextSeconds);
  const std::string estimates = concat("the CPU should take ", about(cpu), ", and a GPU ", about(gpu),
                                       " with its ", has_context ? "copies" : "context and copies");
  if (cpu <= gpu) return {get("tbb"), estimates};
  try {
    return {get("cuda"), estimates};
  } catch (const RunError& error) {
    return {get("tbb"), concat(estimates, ", but CUDA cannot run: ", error.what())};
  }
}

}  // namespace imgfilt
