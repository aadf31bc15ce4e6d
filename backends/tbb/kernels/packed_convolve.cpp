// u8 to u8 in 16-bit lanes, with no widening and no shuffles. A lane holds two samples, low + 256 * high.
// One sum takes whole lanes and another only the high samples; the sum of the low ones is then the first less
// 256 times the second, since all of it holds modulo 2^16.

#include <limits>
#include <span>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/packed_convolve.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/taps.h"
#include "core/graph/integer_sums.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

class PackedConvolve final : public RowKernel {
 public:
  explicit PackedConvolve(const Node& node)
      : taps_(node, std::numeric_limits<int>::max()),
        plan_(packed_sums(node).value()),
        channels_(node.input.channels()) {
    for (const Taps::Group& group : taps_.groups())
      groups_.push_back({static_cast<int>(group.weight), group.size});
  }

  void run(const RowCall& call) override {
    const uint8_t* const* taps = taps_.locate<uint8_t>(call);
    const RowWriter<uint8_t> writer(call, channels_);
    const PackedSums plan = plan_;
    const bool is_signed = plan.sums.bounds.least < 0;
    const std::span<const Group> groups = groups_;
    for_each_step<uint8_t, kVectors * kLanes<uint8_t>>(
        call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
          Sums sums;
          for (int k = 0; k < kVectors; ++k) {
            sums.whole[k] = splat<uint16_t>(static_cast<uint16_t>(plan.sums.start) * 257);
            sums.high[k] = splat<uint16_t>(plan.sums.start);
          }
          const uint8_t* const* tap = taps;
          for (const Group group : groups) {
            add_group(group, tap, index, sums);
            tap += group.size;
          }
          for (int k = 0; k < kVectors; ++k)
            sums.whole[k] = hn::Sub(sums.whole[k], hn::ShiftLeft<8>(sums.high[k]));
          finish(plan, is_signed, sums);
          Vector<uint8_t> bytes[kVectors];
          for (int k = 0; k < kVectors; ++k)
            bytes[k] = hn::BitCast(Tag<uint8_t>{}, hn::Or(sums.whole[k], hn::ShiftLeft<8>(sums.high[k])));
          writer.put_all(bytes, index);
        });
  }

 private:
  using V = Vector<uint16_t>;
  // The kernel keeps four sets of this many vectors, which must all fit the registers.
  static constexpr int kVectors = IMGFILT_AVX512 ? 4 : 3;

  struct Group {
    int weight;
    int size;
  };

  struct Sums {
    V whole[kVectors];
    V high[kVectors];

    HWY_INLINE Sums() = default;

    template <class Change>
    HWY_INLINE void change_all(const Change& change) {
      for (V& sum : whole) sum = change(sum);
      for (V& sum : high) sum = change(sum);
    }
  };

  static HWY_INLINE V load_lanes(const uint8_t* samples, int k) {
    return keep_in_register(hn::BitCast(Tag<uint16_t>{}, load_as<uint8_t>(samples + k * kLanes<uint8_t>)));
  }

  template <bool kSubtract>
  static HWY_INLINE void add_taps(const uint8_t* const* tap, int count, int index, Sums& sums) {
    for (int i = 0; i < count; ++i) {
      for (int k = 0; k < kVectors; ++k) {
        const V lanes = load_lanes(tap[i] + index, k);
        const V high = hn::ShiftRight<8>(lanes);
        sums.whole[k] = kSubtract ? hn::Sub(sums.whole[k], lanes) : hn::Add(sums.whole[k], lanes);
        sums.high[k] = kSubtract ? hn::Sub(sums.high[k], high) : hn::Add(sums.high[k], high);
      }
    }
  }

  static HWY_INLINE void add_group(Group group, const uint8_t* const* tap, int index, Sums& sums) {
    if (group.weight == 1) return add_taps<false>(tap, group.size, index, sums);
    if (group.weight == -1) return add_taps<true>(tap, group.size, index, sums);
    Sums members;
    for (int k = 0; k < kVectors; ++k) {
      members.whole[k] = load_lanes(tap[0] + index, k);
      members.high[k] = hn::ShiftRight<8>(members.whole[k]);
    }
    add_taps<false>(tap + 1, group.size - 1, index, members);
    const V weight = splat<uint16_t>(group.weight);
    for (int k = 0; k < kVectors; ++k) {
      sums.whole[k] = hn::Add(sums.whole[k], hn::Mul(members.whole[k], weight));
      sums.high[k] = hn::Add(sums.high[k], hn::Mul(members.high[k], weight));
    }
  }

  static HWY_INLINE void finish(const PackedSums& plan, bool is_signed, Sums& sums) {
    const Tag<uint16_t> du;
    const Tag<int16_t> di;
    if (is_signed && plan.sums.magnitude) {
      sums.change_all([&](V sum)
                          IMGFILT_LOOP_BODY { return hn::BitCast(du, hn::Abs(hn::BitCast(di, sum))); });
    } else if (is_signed) {
      sums.change_all([&](V sum) IMGFILT_LOOP_BODY {
        return hn::BitCast(du, hn::Max(hn::BitCast(di, sum), hn::Zero(di)));
      });
    }
    if (plan.sums.bias != 0)
      sums.change_all([&](V sum) IMGFILT_LOOP_BODY { return hn::Add(sum, splat<uint16_t>(plan.sums.bias)); });
    if (plan.multiplier != 0) {
      sums.change_all([&](V sum)
                          IMGFILT_LOOP_BODY { return hn::MulHigh(sum, splat<uint16_t>(plan.multiplier)); });
    }
    if (plan.shift != 0)
      sums.change_all([&](V sum) IMGFILT_LOOP_BODY { return hn::ShiftRightSame(sum, plan.shift); });
    sums.change_all([](V sum) IMGFILT_LOOP_BODY { return hn::Min(sum, splat<uint16_t>(255)); });
  }

  Taps taps_;
  std::vector<Group> groups_;
  PackedSums plan_;
  int channels_;
};

}  // namespace

std::unique_ptr<RowKernel> make_packed_convolve(const Node& node, int /*max_width*/) {
  return std::make_unique<PackedConvolve>(node);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_packed_convolve)
