#include "cli/cluster/transport.h"

#include <sys/resource.h>

#include "cli/system/module.h"
#include "core/error.h"

namespace imgfilt {

Transport& start_transport() {
  // Every file in flight is open, and a large cluster has more of them than the usual soft limit.
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  try {
    return *reinterpret_cast<StartTransport>(load_module("mpi", "imgfilt_start_mpi"))(usable_cores());
  } catch (const RunError& error) {
    throw RunError(concat("--mpi needs MPI (on Debian, libopenmpi-dev): ", error.what()));
  }
}

}  // namespace imgfilt
