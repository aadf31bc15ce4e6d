// The functions that Highway's dynamic dispatch needs from libhwy. Version 1.0.3 of libhwy calibrates a timer
// as it loads, which takes longer than filtering a small picture, so an x86 build against that version links
// this file instead.

#include <hwy/targets.h>

#include <cstdlib>

namespace hwy {
namespace {

std::int64_t disabled_targets = 0;
std::int64_t targets_for_test = 0;

/// __builtin_cpu_supports also checks that the system saves the wide registers. Some compilers cannot test
/// for F16C, LZCNT or VAES, but every processor with the other features of a target has those too.
std::int64_t detect_targets() {
#define HAS(feature) (__builtin_cpu_supports(feature) != 0)
  std::int64_t targets = HWY_EMU128 | HWY_SCALAR;
  if (!(HAS("sse4.2") && HAS("pclmul") && HAS("aes"))) return targets;
  targets |= HWY_SSSE3 | HWY_SSE4;
  if (!(HAS("avx2") && HAS("bmi") && HAS("bmi2") && HAS("fma"))) return targets;
  targets |= HWY_AVX2;
  if (!(HAS("avx512f") && HAS("avx512vl") && HAS("avx512dq") && HAS("avx512bw"))) return targets;
  targets |= HWY_AVX3;
  const bool has_all = HAS("avx512vnni") && HAS("avx512vbmi") && HAS("avx512vbmi2") && HAS("avx512bitalg") &&
                       HAS("avx512vpopcntdq") && HAS("vpclmulqdq");
  return has_all ? targets | HWY_AVX3_DL : targets;
#undef HAS
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): Highway's names
ChosenTarget& GetChosenTarget() {
  static ChosenTarget chosen;
  return chosen;
}

std::int64_t SupportedTargets() {
  return (targets_for_test != 0 ? targets_for_test : detect_targets()) & ~disabled_targets;
}

void DisableTargets(std::int64_t targets) {
  disabled_targets = targets;
  GetChosenTarget().DeInit();
}

void SetSupportedTargetsForTest(std::int64_t targets) {
  targets_for_test = targets;
  GetChosenTarget().DeInit();
}

void Abort(const char* /*file*/, int /*line*/, const char* /*format*/, ...) { std::abort(); }
// NOLINTEND(readability-identifier-naming)

}  // namespace hwy
