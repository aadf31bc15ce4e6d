// For libFuzzer; tests/README.md has the commands.
#include <cstddef>
#include <cstdint>

#include "tests/cli/support/damage.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::string bytes(data, data + size);
  imgfilt::test::mend_png_checksums(bytes);
  imgfilt::test::try_to_read(bytes);
  return 0;
}
