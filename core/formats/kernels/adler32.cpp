#include "core/formats/deflate.h"

#include <algorithm>

#include "core/base/vectors/targets.h"
#include "core/formats/bytes.h"

#define HWY_TARGET_INCLUDE "core/formats/kernels/adler32.cpp"
#include <hwy/foreach_target.h>

#include "core/base/vectors/intrinsics-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::HWY_NAMESPACE {

using namespace cpu::HWY_NAMESPACE;

/// The checksum is the sum of the bytes, and the sum of all the sums on the way. A byte counts in the second
/// once for each later vector's lanes, and once for each lane from its own to the end of its vector.
std::uint32_t adler32_of(std::string_view plain) {
  constexpr std::uint64_t kModulus = 65521;
  constexpr std::size_t kWidth = kLanes<uint8_t>;
  constexpr std::size_t kMostVectors = 2048;  // so that the weighted sum of all lanes fits an i32
  const Tag<std::uint64_t> wide;
  const auto weights = hn::Sub(splat<int8_t>(kWidth), hn::Iota(Tag<int8_t>{}, 0));
  const uint8_t* next = unsigned_data(plain);
  std::uint64_t sum = 1;
  std::uint64_t sum_of_sums = 0;
  for (std::size_t left = plain.size() / kWidth; left > 0;) {
    const std::size_t vectors = std::min(left, kMostVectors);
    auto sums = hn::Zero(wide);
    auto earlier = hn::Zero(wide);
    auto weighted = hn::Zero(Tag<int32_t>{});
    for (std::size_t index = 0; index < vectors; ++index, next += kWidth) {
      const auto bytes = hn::LoadU(Tag<uint8_t>{}, next);
      earlier = hn::Add(earlier, sums);
      sums = hn::Add(sums, hn::SumsOf8(bytes));
      weighted = add_multiplied_pairs(weighted, multiply_byte_pairs(bytes, weights), splat<int16_t>(1));
    }
    sum_of_sums += kWidth * (vectors * sum + hn::GetLane(hn::SumOfLanes(wide, earlier))) +
                   hn::GetLane(hn::SumOfLanes(Tag<int32_t>{}, weighted));
    sum_of_sums %= kModulus;
    sum = (sum + hn::GetLane(hn::SumOfLanes(wide, sums))) % kModulus;
    left -= vectors;
  }
  for (std::size_t index = 0; index < plain.size() % kWidth; ++index) sum_of_sums += sum += next[index];
  return static_cast<std::uint32_t>(sum_of_sums % kModulus << 16 | sum % kModulus);
}

}  // namespace imgfilt::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt {
HWY_EXPORT(adler32_of);
std::uint32_t adler32_of(std::string_view plain) { return HWY_DYNAMIC_DISPATCH(adler32_of)(plain); }
}  // namespace imgfilt
#endif
