#define CATCH_CONFIG_RUNNER
#include <tbb/global_control.h>

#include "tests/support/catch.h"

// A failure outranks a skip. Catch2's own exit code counts failures, so it could be taken for that of a skip.
int main(int argc, char** argv) {
  // Some tests use more threads than a small machine has cores.
  const tbb::global_control threads(tbb::global_control::max_allowed_parallelism, 256);
  if (Catch::Session().run(argc, argv) != 0) return 1;
  return imgfilt::test::has_skipped ? imgfilt::test::kSkippedExitCode : 0;
}
