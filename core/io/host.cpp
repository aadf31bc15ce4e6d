#include "core/io/host.h"

#include <fmt/format.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>
#include <string_view>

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

/// The value of an environment variable, if it is above 0. Slurm writes 0 for no limit.
std::optional<int> positive_variable(const char* name) {
  const char* const text = std::getenv(name);
  const int number = text != nullptr ? std::atoi(text) : 0;
  return number > 0 ? std::optional(number) : std::nullopt;
}

/// Detects Open MPI's and MPICH's mpirun. Both start helpers with srun, whose variables then describe those.
bool is_under_mpirun() {
  return positive_variable("OMPI_COMM_WORLD_SIZE") || positive_variable("MPI_LOCALNRANKS");
}

/// The cores that Slurm has allocated on this host. Slurm binds a job to these cores only if the site has set
/// it up to.
std::optional<int> slurm_cores() { return positive_variable("SLURM_CPUS_ON_NODE"); }

std::optional<std::uint64_t> slurm_memory() {
  constexpr std::int64_t kMebibyte = 1 << 20;
  if (const auto for_host = positive_variable("SLURM_MEM_PER_NODE"))
    return static_cast<std::uint64_t>(kMebibyte * *for_host);
  const auto for_core = positive_variable("SLURM_MEM_PER_CPU");
  if (!for_core) return std::nullopt;
  return static_cast<std::uint64_t>(kMebibyte * *for_core * slurm_cores().value_or(1));
}

int slurm_tasks_on_host() {
  const char* const ids = std::getenv("SLURM_GTIDS");  // as in "4,5,6"
  return ids != nullptr ? 1 + static_cast<int>(std::ranges::count(std::string_view(ids), ',')) : 1;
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
  return {std::min(usable_cores(), allocated), processes, positive_variable("SLURM_LOCALID").value_or(0)};
}

int launched_tasks() {
  // Not SLURM_NTASKS, which the one process of a batch script has too.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto tasks = positive_variable(name)) return *tasks;
  }
  return 1;
}

std::optional<int> cores_of_mpirun() {
  cpu_set_t allowed;
  if (!is_under_mpirun() || sched_getaffinity(getppid(), sizeof allowed, &allowed) != 0) return std::nullopt;
  return std::min(CPU_COUNT(&allowed), slurm_cores().value_or(CPU_SETSIZE));
}

}  // namespace imgfilt
