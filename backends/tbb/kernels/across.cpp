// Across: the same vectors of each input in turn.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/across.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class In, class Out>
class AcrossKernel final : public RowKernel {
 public:
  explicit AcrossKernel(const Node& node)
      : op_(std::get<Across>(node.operation)),
        channels_(node.input.channels()),
        rows_(2 * static_cast<std::size_t>(op_.count)) {}

  void run(const RowCall& call) override {
    for (int index = 0; index < 2 * op_.count; ++index)
      rows_.begin()[index] = reinterpret_cast<const In*>(call.inputs[index / 2][index % 2]);
    if constexpr (std::is_same_v<Out, float>) {
      smooth(call);
    } else {
      if constexpr (std::is_same_v<In, Out> && std::is_integral_v<In>) {
        if (op_.kind == Across::Kind::least)
          return join(call, [](V a, V b) IMGFILT_LOOP_BODY { return hn::Min(a, b); });
        if (op_.kind == Across::Kind::greatest)
          return join(call, [](V a, V b) IMGFILT_LOOP_BODY { return hn::Max(a, b); });
      }
      if constexpr (sizeof(Out) >= 4) join(call, [](V a, V b) IMGFILT_LOOP_BODY { return hn::Add(a, b); });
    }
  }

 private:
  using V = Vector<Out>;
  static constexpr int kCount = kLanes<Out>;
  static constexpr int kStep = kUnroll * kCount;

  /// The processor cannot prefetch so many rows by itself, so this also prefetches from the input's next row.
  HWY_INLINE const In* samples_of(int input, int index) const {
    const In* const* rows = rows_.data() + 2 * input;
    prefetch_bytes(rows[1] + index, kStep * sizeof(In));
    return rows[0] + index;
  }

  template <class Join>
  HWY_NOINLINE void join(const RowCall& call, const Join& join_two) const {
    const RowWriter<Out> writer(call, channels_);
    for (int index = 0; index < writer.count(); index += kStep) {
      Block<Out> values;
      const In* first = samples_of(0, index);
      for (int k = 0; k < kUnroll; ++k) {
        values[k] = load_as<Out>(first + k * kCount);
        // A sum starts from +0, which takes the sign from a -0.
        if constexpr (std::is_same_v<Out, double>) values[k] = hn::Add(splat<Out>(0), values[k]);
      }
      for (int input = 1; input < op_.count; ++input) {
        const In* next = samples_of(input, index);
        for (int k = 0; k < kUnroll; ++k) values[k] = join_two(values[k], load_as<Out>(next + k * kCount));
      }
      if constexpr (std::is_same_v<Out, double>)
        put_samples(writer, values, index);
      else
        writer.put_all(values, index);
    }
  }

  HWY_NOINLINE void smooth(const RowCall& call) const {
    // Two integers are added before they become floats, which is exact either way.
    using Lane = std::conditional_t<std::is_integral_v<In>, int32_t, float>;
    const RowWriter<float> writer(call, channels_);
    const float* weights = op_.smooth.weights.data();
    const bool centred = op_.smooth.centred;
    const int radius = op_.count / 2;
    for (int index = 0; index < writer.count(); index += kStep) {
      Block<float> centres;
      Block<float> bases;
      Block<float> sums;
      const In* middle = samples_of(radius, index);
      for (int k = 0; k < kUnroll; ++k) {
        centres[k] = load_as<float>(middle + k * kCount);
        const auto twice = hn::Add(centres[k], centres[k]);
        sums[k] = splat<float>(0);
        bases[k] = centred ? hn::IfThenElseZero(hn::IsFinite(twice), twice) : sums[k];
      }
      for (int distance = radius; distance > 0; --distance) {
        const In* before = samples_of(radius - distance, index);
        const In* after = samples_of(radius + distance, index);
        for (int k = 0; k < kUnroll; ++k) {
          const auto pair = hn::Add(load_as<Lane>(before + k * kCount), load_as<Lane>(after + k * kCount));
          sums[k] = hn::Add(sums[k], hn::Mul(splat<float>(weights[distance]),
                                             hn::Sub(widen(Tag<float>{}, pair), bases[k])));
        }
      }
      for (int k = 0; k < kUnroll; ++k)
        sums[k] = hn::Add(sums[k], centred ? centres[k] : hn::Mul(splat<float>(weights[0]), centres[k]));
      put_samples(writer, sums, index);
    }
  }

  const Across& op_;
  int channels_;
  std::vector<const In*> rows_;  // of each input, this one and the next
};

}  // namespace

Stage stage_for_across(const Node& node, const Across& op) {
  return {.make_kernel = make_typed_kernel<Across, AcrossKernel>,
          .algorithm = "each input in turn",
          .nanoseconds = per_byte(node, 0.05 * op.count),
          .scratch_bytes = 2 * sizeof(void*) * static_cast<std::size_t>(op.count)};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Across, stage_for_across)
