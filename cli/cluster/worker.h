#pragma once

#include <functional>

#include "cli/cluster/transport.h"
#include "cli/options/options.h"

namespace imgfilt {

/// Does what rank 0 assigns until it says to stop. `parse` reads the command line with rank 0's kernel files.
void serve_as_worker(Transport& transport, const std::function<Options(KernelFiles)>& parse);

}  // namespace imgfilt
