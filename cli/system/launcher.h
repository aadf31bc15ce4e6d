#pragma once

#include <cstdint>
#include <optional>

// What mpirun, srun and sbatch tell a process through its environment.
namespace imgfilt {

/// How many copies of this command were started together.
int launched_tasks();

/// The cores that mpirun could have given its ranks on this host; none under any other launcher.
std::optional<int> cores_of_mpirun();

/// What Slurm has allocated on this host. It binds a job to that only if the site has set it up to.
std::optional<int> slurm_cores();
std::optional<std::uint64_t> slurm_memory();

/// The tasks that srun started on this host, and which of them this is.
int slurm_tasks_on_host();
int slurm_place_on_host();

}  // namespace imgfilt
