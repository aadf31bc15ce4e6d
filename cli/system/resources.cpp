#include "cli/system/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>

#include "core/base/error.h"

namespace imgfilt {
namespace {

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// Reads `LIMIT [PERIOD]` as their ratio. No file, "max" and -1 all mean no limit.
double read_limit(const std::string& path) {
  std::ifstream file(path);
  double limit = 0;
  double period = 0;
  if (!(file >> limit) || limit <= 0) return kUnlimited;
  return file >> period && period > 0 ? limit / period : limit;
}

/// The least `limit_in(folder)` from this process's cgroup up to the root, in either version of cgroups.
double cgroup_limit(std::string_view controller, double (*limit_in)(const std::string&, bool version2)) {
  double least = kUnlimited;
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool version2 = controllers.empty();
    if (!version2 &&
        fmt::format(",{},", controllers).find(fmt::format(",{},", controller)) == std::string::npos)
      continue;
    const std::string mount = "/sys/fs/cgroup/" + controllers;
    if (path == "/") path.clear();
    for (;; path.resize(path.rfind('/'))) {
      least = std::min(least, limit_in(mount + path, version2));
      if (!path.starts_with('/')) break;
    }
  }
  return least;
}

double cores_in(const std::string& folder, bool version2) {
  if (version2) return read_limit(folder + "/cpu.max");
  const double quota = read_limit(folder + "/cpu.cfs_quota_us");
  return quota == kUnlimited ? quota : quota / read_limit(folder + "/cpu.cfs_period_us");
}

double memory_in(const std::string& folder, bool version2) {
  return read_limit(folder + (version2 ? "/memory.max" : "/memory.limit_in_bytes"));
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  const long cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                         : sysconf(_SC_NPROCESSORS_ONLN);
  const double quota =
      std::min<double>(std::ceil(cgroup_limit("cpu", cores_in)), slurm_cores().value_or(INT_MAX));
  return std::max(1, static_cast<int>(std::min(static_cast<double>(cores), quota)));
}

std::uint64_t usable_memory() {
  const auto installed = static_cast<double>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return std::min(static_cast<std::uint64_t>(std::min(installed, cgroup_limit("memory", memory_in))),
                  slurm_memory().value_or(UINT64_MAX));
}

HostShare own_host_share() {
  const int processes = slurm_tasks_on_host();
  const int allocated = std::max(1, slurm_cores().value_or(INT_MAX) / processes);
  return {std::min(usable_cores(), allocated), processes, slurm_place_on_host()};
}

}  // namespace imgfilt
