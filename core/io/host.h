#pragma once

#include <cstdint>
#include <optional>

namespace imgfilt {

/// The cores that affinity, the cgroup's quota and Slurm allow.
int usable_cores();

/// The bytes that the machine has, or the cgroup's or Slurm's limit if that is less.
std::uint64_t usable_memory();

/// This process's part of its host.
struct HostShare {
  int cores = 1;
  int processes = 1;
  int place = 0;         // among the processes
  int cores_of_all = 0;  // that any of them is bound to; only MPI can tell
};

/// The share of a process that does not use MPI: the whole host, unless srun started several processes there.
HostShare own_host_share();

// What mpirun, srun and sbatch tell a process through its environment.
/// How many copies of this command were started together.
int launched_tasks();

/// The cores that mpirun could have given its ranks on this host; none under any other launcher.
std::optional<int> cores_of_mpirun();

}  // namespace imgfilt
