// What Highway's dispatch needs from its library. Version 1.0.3 of that calibrates a timer as it loads, which
// takes longer than filtering a small picture, so a build against that version on x86 links this file
// instead.

#include <hwy/targets.h>

#include <cstdlib>

namespace hwy {
namespace {

std::int64_t disabled_targets = 0;
std::int64_t targets_for_test = 0;

/// The builtin also checks that the system saves the wide registers. The features that not every compiler can
/// ask about (F16C, LZCNT, VAES) are on every processor that has the others of their set.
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
