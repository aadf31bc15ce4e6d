#include "cli/cluster/transport.h"

#include "core/base/error.h"
#include "core/io/descriptor.h"
#include "core/io/module.h"

namespace imgfilt {

Transport& start_transport() {
  // Every file in flight is open, and a large cluster has more of them than the usual soft limit.
  allow_all_descriptors();
  try {
    return *reinterpret_cast<StartTransport>(load_module("mpi", "imgfilt_start_mpi", true))(usable_cores());
  } catch (const RunError& error) {
    throw RunError("--mpi needs MPI (on Debian, libopenmpi-dev): {}", error.what());
  }
}

}  // namespace imgfilt
