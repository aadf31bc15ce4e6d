// Majority: each lane walks up through the distinct values of its window, and counts one of them in each pass
// over the cells. A map of classes has few values in a window, so it takes few passes.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/majority.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// Lanes hold a sample, and a count of the cells.
template <class Sample, class Lane>
class MajorityKernel final : public RowKernel {
 public:
  explicit MajorityKernel(const Node& node)
      : op_(std::get<Majority>(node.operation)),
        cells_(cells_of(op_.windows)),
        starts_(cells_.size()),
        channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    std::ranges::transform(cells_, starts_.begin(), [&](Cell cell) {
      return reinterpret_cast<const Sample*>(call.inputs[cell.input][cell.dy]) + cell.dx * channels_;
    });
    const auto* own = reinterpret_cast<const Sample*>(call.inputs[op_.windows.size() / 2][0]);
    const RowWriter<Sample> writer(call, channels_);
    for (int index = 0; index < writer.count(); index += kLanes<Lane>) {
      const V best = commonest(index, load_as<Lane>(own + index));
      if constexpr (std::is_same_v<Sample, Lane>)
        writer.put(best, index);
      else
        writer.put(hn::DemoteTo(hn::Rebind<Sample, Tag<Lane>>{}, hn::BitCast(Tag<int16_t>{}, best)), index);
    }
  }

 private:
  using V = Vector<Lane>;

  HWY_INLINE V commonest(int index, V own) const {
    const V last = splat<Lane>(kLargestKey<std::conditional_t<sizeof(Sample) == 4, float, Sample>>);
    const V one = splat<Lane>(1);
    V value = last;
    for (const Sample* start : starts_) value = hn::Min(value, load_as<Lane>(start + index));
    V best = last;
    V most = splat<Lane>(0);
    // No value that is still to come can win once fewer cells are left than the commonest has.
    for (V left = splat<Lane>(starts_.size());;) {
      V count = splat<Lane>(0);
      V next = last;
      for (const Sample* start : starts_) {
        const V keys = load_as<Lane>(start + index);
        count = hn::IfThenElse(hn::Eq(keys, value), hn::Add(count, one), count);
        next = hn::IfThenElse(hn::Gt(keys, value), hn::Min(next, keys), next);
      }
      count = hn::Min(count, left);  // a lane that is done would count the last key again
      left = hn::Sub(left, count);
      if (op_.nodata) {
        for (const Sample key : void_keys_for<Sample>(*op_.nodata))
          count = hn::IfThenZeroElse(hn::Eq(value, splat<Lane>(key)), count);
      }
      const V to_reach = hn::Max(most, one);
      const auto wins = hn::Or(hn::Gt(count, most), hn::And(hn::Eq(count, to_reach), hn::Eq(value, own)));
      best = hn::IfThenElse(wins, value, best);
      most = hn::Max(most, count);
      if (hn::AllTrue(Tag<Lane>{}, hn::Lt(left, hn::Max(most, one)))) return best;
      value = next;
    }
  }

  const Majority& op_;
  std::vector<Cell> cells_;
  std::vector<const Sample*> starts_;  // of each cell, for the row's first sample
  int channels_;
};

std::unique_ptr<RowKernel> make_majority(const Node& node, int /*max_width*/) {
  if (node.input.type == SampleType::i32) return std::make_unique<MajorityKernel<int32_t, int32_t>>(node);
  if (node.input.type == SampleType::u16) return std::make_unique<MajorityKernel<uint16_t, uint16_t>>(node);
  if (cells_of(std::get<Majority>(node.operation).windows).size() <= UINT8_MAX)
    return std::make_unique<MajorityKernel<uint8_t, uint8_t>>(node);
  return std::make_unique<MajorityKernel<uint8_t, uint16_t>>(node);
}

}  // namespace

Stage stage_for_majority(const Node& node, const Majority& op) {
  const std::size_t cells = cells_of(op.windows).size();
  return Stage{make_majority, "count each distinct value in turn",
               per_byte(node, 0.04 * static_cast<double>(cells))}
      .with_scratch(64 * cells);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Majority, stage_for_majority)
