#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <string>

// How tests set up the emulated device, and what they can ask of it.
namespace emulation {

struct Controls {
  /// Blocks, warps and lanes run from the last to the first. Some missing barriers show in one order only.
  bool reversed = false;
  /// Copies and kernels are counted and not run, so that images of any size cost nothing. It starts as true
  /// if EMULATED_LOST_WORK is in the environment.
  bool only_counts = false;
  int driver_version = 13000;
  int devices = 1;
  int multiprocessors = 1;  // or EMULATED_MULTIPROCESSORS in the environment
  std::size_t memory_bytes = std::size_t{8} << 30;
  /// The one runtime call to fail, counting from 1; 0 for none. Calls that release something do not count.
  int failing_call = 0;
  /// Every call of this name fails. It starts as EMULATED_FAILURE in the environment.
  std::string failing_name;
  /// The launch, counting from 1, that kills the device: its work is lost, and every later call fails. It
  /// starts as EMULATED_FATAL_LAUNCH in the environment.
  int fatal_launch = 0;
  /// The driver is older than the PTX, which is all that the build has.
  bool rejects_code = false;
  /// Stands for a wrong kernel: the last byte of each band that comes back is one bit off.
  bool spoils_results = false;
  /// Called before each wait for a stream, with no lock held.
  std::function<void()> before_wait;
};

struct Counts {
  int calls = 0;
  int allocations = 0;     // and pinnings
  int live_resources = 0;  // memory blocks, streams and events
  int launches = 0;
  int waits = 0;  // for a stream; freeing waits too
  int spinning_waits = 0;
  int unpinned_row_copies = 0;
  int most_busy_streams = 0;
  unsigned last_blocks = 0;
  std::set<int> opened_devices;  // those that got a context
  std::size_t device_bytes = 0;
  std::size_t copied_bytes = 0;
  std::size_t uploaded_rows = 0;
};

Controls& controls();
Counts& counts();

}  // namespace emulation
