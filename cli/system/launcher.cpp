#include "cli/system/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace imgfilt {
namespace {

/// Slurm writes 0 for no limit.
std::optional<int> positive_variable(const char* name) {
  const char* const text = std::getenv(name);
  const int number = text != nullptr ? std::atoi(text) : 0;
  return number > 0 ? std::optional(number) : std::nullopt;
}

/// Open MPI's and MPICH's. They start their helpers with srun, whose variables then describe those.
bool is_under_mpirun() {
  return positive_variable("OMPI_COMM_WORLD_SIZE") || positive_variable("MPI_LOCALNRANKS");
}

}  // namespace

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

std::optional<int> slurm_cores() { return positive_variable("SLURM_CPUS_ON_NODE"); }

std::optional<std::uint64_t> slurm_memory() {
  constexpr std::uint64_t kMebibyte = 1 << 20;
  if (const auto for_host = positive_variable("SLURM_MEM_PER_NODE")) return kMebibyte * *for_host;
  const auto for_core = positive_variable("SLURM_MEM_PER_CPU");
  if (!for_core) return std::nullopt;
  return kMebibyte * *for_core * slurm_cores().value_or(1);
}

int slurm_tasks_on_host() {
  const char* const ids = std::getenv("SLURM_GTIDS");  // as in "4,5,6"
  return ids != nullptr ? 1 + static_cast<int>(std::ranges::count(std::string_view(ids), ',')) : 1;
}

int slurm_place_on_host() { return positive_variable("SLURM_LOCALID").value_or(0); }

}  // namespace imgfilt
