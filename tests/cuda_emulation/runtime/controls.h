#pragma once

#include <cstddef>
#include <string>

// How tests set up the emulated device, and what they can ask of it.
namespace emulation {

struct Controls {
  /// Blocks, warps and lanes run from the last to the first. Some missing barriers show in one order only.
  bool reversed = false;
  int devices = 1;
  std::size_t memory_bytes = std::size_t{8} << 30;
  /// The one runtime call to fail, counting from 1; 0 for none. Calls that release something do not count.
  int failing_call = 0;
  /// Every call of this name fails. It starts as EMULATED_FAILURE in the environment.
  std::string failing_name;
};

struct Counts {
  int calls = 0;
  int allocations = 0;
  int live_resources = 0;  // memory blocks, streams and events
  int launches = 0;
  int unpinned_row_copies = 0;
  int most_busy_streams = 0;
  int current_device = -1;
  std::size_t device_bytes = 0;
  std::size_t uploaded_rows = 0;
};

Controls& controls();
Counts& counts();

}  // namespace emulation
