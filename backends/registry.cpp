#include "backends/registry.h"

#include <algorithm>
#include <stdexcept>

#include "backends/scalar/scalar_backend.h"
#include "backends/tbb/tbb_backend.h"
#include "core/error.h"

namespace imgfilt {

Backend& BackendRegistry::get(std::string_view name) {
  const auto* const known = std::ranges::find(kBackendNames, name);
  if (known == kBackendNames.end()) throw std::invalid_argument("no such backend");
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_[static_cast<std::size_t>(known - kBackendNames.begin())];
  if (name == "cuda") throw RunError("not part of this build");
  if (!entry.backend)
    entry.backend = name == "tbb" ? make_tbb_backend(settings_) : make_scalar_backend(settings_);
  return *entry.backend;
}

BackendChoice BackendRegistry::choose(const Chain& /*chain*/, std::int64_t /*images*/) {
  return {get("tbb"), "this build has no CUDA"};
}

}  // namespace imgfilt
