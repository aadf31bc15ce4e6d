#pragma once

#include "core/base/difference.h"
#include "tests/cuda_emulation/runtime/controls.h"
#include "tests/support/images.h"

namespace imgfilt::test {

using emulation::controls;
using emulation::counts;

/// A fixture: the emulated device with nothing counted, and with its usual settings again afterwards.
struct FreshDevice {
  FreshDevice() { counts() = {}; }
  ~FreshDevice() { controls() = {}; }
};

inline constexpr int kH100Multiprocessors = 132;

inline bool matches_reference(Backend& backend, const std::vector<std::string>& filters, const Image& image) {
  return !first_difference(apply(backend, filters, image).band(),
                           apply(reference_backend(), filters, image).band());
}

struct FreshH100 : FreshDevice {
  FreshH100() { controls().multiprocessors = kH100Multiprocessors; }
};

}  // namespace imgfilt::test
