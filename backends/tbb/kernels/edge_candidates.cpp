// Canny's gradient and its peaks.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/edge_candidates.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

using Floats = Vector<float>;
constexpr int kCount = kLanes<float>;

template <class Sample>
class EdgeKernel final : public RowKernel {
 public:
  EdgeKernel(const Node& node, int max_width)
      : op_(std::get<EdgeCandidates>(node.operation)),
        channels_(node.input.channels()),
        rows_(sizeof(float) * static_cast<std::size_t>((max_width + 2) * channels_), 3 * 3) {}

  void run(const RowCall& call) override {
    for (int dy = call.restart ? -1 : 1; dy <= 1; ++dy) measure_row(call, dy);
    const RowWriter<Sample> writer(call, channels_);
    const std::ptrdiff_t step = channels_;
    const Slopes here = slopes_of(call.y);
    const float* middle = here.strength + step;
    const float* above = slopes_of(call.y - 1).strength + step;
    const float* below = slopes_of(call.y + 1).strength + step;
    const Floats low = splat<float>(op_.low);
    const Floats high = splat<float>(op_.high);
    for_each_step<Sample, kUnroll * kCount>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
      Block<float> marks;
      auto any = hn::Gt(load_as<float>(middle + index), low);
      for (int k = 1; k < kUnroll; ++k)
        any = hn::Or(any, hn::Gt(load_as<float>(middle + index + k * kCount), low));
      // Most of most images is too flat for an edge.
      if (hn::AllFalse(Tag<float>{}, any)) {
        for (int at = 0; at < kUnroll * kCount; at += kLanes<Sample>)
          writer.put(splat<Sample>(0), index + at);
        return;
      }
#pragma GCC unroll 4
      for (int k = 0; k < kUnroll; ++k) {
        const std::ptrdiff_t at = index + k * kCount;
        const Floats own = load_as<float>(middle + at);
        const Floats gx = load_as<float>(here.x + step + at);
        const Floats gy = load_as<float>(here.y + step + at);
        const Floats x = hn::Abs(gx);
        const Floats y = hn::Abs(gy);
        const Floats sloped = hn::Mul(x, splat<float>(EdgeCandidates::kTangent));
        const auto is_across = hn::Lt(y, sloped);
        const auto is_down = hn::Gt(hn::Sub(y, hn::Add(x, x)), sloped);
        const auto is_rising = hn::Xor(hn::Lt(gx, splat<float>(0)), hn::Lt(gy, splat<float>(0)));
        const auto beside = [&](const float* row, std::ptrdiff_t sideways) IMGFILT_LOOP_BODY {
          const Floats diagonal = hn::IfThenElse(is_rising, load_as<float>(row + at - sideways),
                                                 load_as<float>(row + at + sideways));
          return hn::IfThenElse(is_across, load_as<float>(middle + at + sideways),
                                hn::IfThenElse(is_down, load_as<float>(row + at), diagonal));
        };
        const Floats after = beside(below, step);
        const auto beats_after =
            hn::Or(hn::Gt(own, after), hn::And(hn::Or(is_across, is_down), hn::Eq(own, after)));
        const auto peaks = hn::And(hn::And(hn::Gt(own, low), hn::Gt(own, beside(above, -step))), beats_after);
        marks[k] = hn::IfThenElseZero(peaks, hn::IfThenElse(hn::Gt(own, high), splat<float>(kWhite<Sample>),
                                                            splat<float>(EdgeCandidates::kWeak<Sample>)));
      }
      put_samples(writer, marks, index);
    });
  }

 private:
  /// Each of these rows starts one pixel left of the output.
  struct Slopes {
    float* x;
    float* y;
    float* strength;
  };

  Slopes slopes_of(int y) {
    const int first = 3 * map_border(Border::wrap, y, 3);
    return {rows_.row<float>(first), rows_.row<float>(first + 1), rows_.row<float>(first + 2)};
  }

  HWY_NOINLINE void measure_row(const RowCall& call, int dy) {
    // The sums of bytes are exact in 16 bits, which do twice as many at a time.
    using Lane = std::conditional_t<sizeof(Sample) == 1, int16_t, float>;
    const Tag<float> d;
    const std::ptrdiff_t step = channels_;
    const Slopes out = slopes_of(call.y + dy);
    const Sample* rows[] = {call.row<Sample>(dy - 1) - step, call.row<Sample>(dy) - step,
                            call.row<Sample>(dy + 1) - step};
    const std::ptrdiff_t count = (call.width + 2) * step;
    for (std::ptrdiff_t at = 0; at < count; at += kLanes<Lane>) {
      const auto s = [&](int x, int y)
                         IMGFILT_LOOP_BODY { return load_as<Lane>(rows[y + 1] + at + x * step); };
      const auto put = [&](Floats x, Floats y, std::ptrdiff_t place) IMGFILT_LOOP_BODY {
        hn::Store(x, d, out.x + place);
        hn::Store(y, d, out.y + place);
        hn::Store(hn::Add(hn::Mul(x, x), hn::Mul(y, y)), d, out.strength + place);
      };
      const auto falling = hn::Sub(s(1, 1), s(-1, -1));
      const auto rising = hn::Sub(s(1, -1), s(-1, 1));
      const auto across = hn::Sub(s(1, 0), s(-1, 0));
      const auto down = hn::Sub(s(0, 1), s(0, -1));
      const auto x = hn::Add(hn::Add(falling, rising), hn::Add(across, across));
      const auto y = hn::Add(hn::Sub(falling, rising), hn::Add(down, down));
      if constexpr (std::is_same_v<Lane, float>) {
        put(x, y, at);
      } else {
        const hn::Half<Tag<Lane>> half;
        put(widen(d, hn::LowerHalf(half, x)), widen(d, hn::LowerHalf(half, y)), at);
        put(widen(d, hn::UpperHalf(half, x)), widen(d, hn::UpperHalf(half, y)), at + kCount);
      }
    }
    if (!op_.image.rows.contains({call.y + dy, call.y + dy + 1})) std::fill_n(out.strength, count, 0.0F);
    if (call.x == op_.image.columns.begin) std::fill_n(out.strength, step, 0.0F);
    if (call.x + call.width == op_.image.columns.end) std::fill_n(out.strength + count - step, step, 0.0F);
  }

  const EdgeCandidates& op_;
  int channels_;
  RowBuffer rows_;  // the slopes of three rows
};

}  // namespace

std::unique_ptr<RowKernel> make_edge_candidates(const Node& node, int max_width) {
  return with_file_sample_type(node.input.type, [&]<class Sample>(Sample) -> std::unique_ptr<RowKernel> {
    return std::make_unique<EdgeKernel<Sample>>(node, max_width);
  });
}

Stage stage_for_edge_candidates(const Node& node, const EdgeCandidates& /*op*/) {
  const std::size_t state = 9 * sizeof(float) * static_cast<std::size_t>(node.input.channels());
  return Stage{make_edge_candidates, "three rows of slopes", 0.5}.with_state(
      state, RowBuffer::bytes_for(kRowAlignment, 9));
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(EdgeCandidates, stage_for_edge_candidates)
