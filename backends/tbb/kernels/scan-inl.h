// Highway includes this once for each instruction set.
#if defined(IMGFILT_SCAN_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef IMGFILT_SCAN_INL_H
#undef IMGFILT_SCAN_INL_H
#else
#define IMGFILT_SCAN_INL_H
#endif

#include "backends/tbb/kernels/rows-inl.h"

// Running sums along a row.
HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

/// Turns differences into running sums, channel by channel, a vector at a time.
template <int kChannels>
class Scan {
 public:
  /// `before[c]` is the sum so far of channel c.
  explicit Scan(const int32_t* before) {
    int32_t lanes[kCount];
    for (int lane = 0; lane < kCount; ++lane) lanes[lane] = before[lane % kChannels];
    carry_ = load_as<int32_t>(lanes);
    // The last lane before the next vector that is of the same channel as each of its lanes.
    for (int lane = 0; lane < kCount; ++lane) lanes[lane] = kCount - kChannels + lane % kChannels;
    last_of_channel_ = hn::SetTableIndices(Tag<int32_t>{}, lanes);
    // Each four lanes of the carry hold every channel, so a shuffle within them lines it up with the next
    // vector.
    for (int lane = 0; lane < kCount; ++lane)
      lanes[lane] = 0x03020100 + 0x04040404 * ((lane % 4 + kCount) % kChannels);
    turn_ = load_as<int32_t>(lanes);
  }

  HWY_INLINE Vector<int32_t> next(Vector<int32_t> differences) {
    const auto own = keep_in_register(add_earlier_lanes<kChannels>(differences));
    const auto sums = hn::Add(carry_, own);
    // The slow shuffle across blocks stays out of the chain from one carry to the next.
    if constexpr (kCount % kChannels != 0) carry_ = hn::TableLookupBytes(carry_, turn_);
    carry_ = hn::Add(carry_, hn::TableLookupLanes(own, last_of_channel_));
    return sums;
  }

 private:
  static constexpr int kCount = kLanes<int32_t>;

  template <int kDistance>
  static HWY_INLINE Vector<int32_t> add_earlier_lanes(Vector<int32_t> values) {
    if constexpr (kDistance >= kCount) {
      return values;
    } else {
      return add_earlier_lanes<2 * kDistance>(hn::Add(values, slide_up<kDistance>(values)));
    }
  }

  Vector<int32_t> carry_;
  Vector<int32_t> turn_;
  decltype(hn::SetTableIndices(Tag<int32_t>{}, static_cast<const int32_t*>(nullptr))) last_of_channel_;
};

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
