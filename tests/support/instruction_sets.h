#pragma once

#include <hwy/targets.h>

#include <cstdint>
#include <string>
#include <vector>

namespace imgfilt::test {

struct InstructionSet {
  std::string name;
  std::int64_t target;

  /// Makes `tbb` use it from now on.
  void select() const { hwy::SetSupportedTargetsForTest(target); }
};

/// Those that the kernels are built for and this machine has, the best first.
inline const std::vector<InstructionSet>& instruction_sets() {
  static const std::vector<InstructionSet> sets = [] {
    std::vector<InstructionSet> found{{"AVX-512 VNNI", HWY_AVX3_DL | HWY_AVX3},
                                      {"AVX-512", HWY_AVX3},
                                      {"AVX2", HWY_AVX2},
                                      {"SSE4", HWY_SSE4},
                                      {"NEON", HWY_NEON}};
    std::erase_if(found, [](const InstructionSet& set) {
#ifdef IMGFILT_UNUSED_TARGETS
      if ((set.target & (IMGFILT_UNUSED_TARGETS)) != 0) return true;
#endif
      return (hwy::SupportedTargets() & set.target) != set.target;
    });
    // Where every processor has vectors, as on arm64, Highway builds no fallback.
    constexpr std::int64_t kPortable = HWY_EMU128 | HWY_SCALAR;
    if ((HWY_STATIC_TARGET & kPortable) != 0) found.push_back({"portable", kPortable});
    return found;
  }();
  return sets;
}

}  // namespace imgfilt::test
