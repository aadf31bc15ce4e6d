// The magnitude of a 3x3 gradient.

#include "backends/tbb/kernels/targets.h"

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/gradient.cpp"
#include <hwy/foreach_target.h>

#include "backends/tbb/kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class In, class Out>
class GradientKernel final : public RowKernel {
 public:
  explicit GradientKernel(const Node& node)
      : op_(std::get<Gradient>(node.operation)), channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    const Window window{{call.row<In>(-1), call.row<In>(0), call.row<In>(1)}, channels_, op_};
    const RowWriter<Out> writer(call, channels_);
    if constexpr (std::is_same_v<Out, uint8_t>) {
      for_each_step<In, kLanes<Out>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
        const auto packed = pack_blocks<Out>(small_magnitudes(window, index),
                                             small_magnitudes(window, index + kLanes<int16_t>));
        writer.put(unshuffle_blocks<2>(packed), index);
      });
    } else {
      for_each_step<In, kUnroll * kLanes<double>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
        for (int at = index; at < index + kUnroll * kLanes<double>; at += kLanes<double>) {
          Vector<double> gx;
          Vector<double> gy;
          window.template gradients<double>(at, gx, gy);
          writer.put(to_samples<Out>(hn::Sqrt(hn::Add(hn::Mul(gx, gx), hn::Mul(gy, gy)))), at);
        }
      });
    }
  }

 private:
  struct Window {
    const In* rows[3];
    int channels;
    Gradient op;

    template <class Lane>
    HWY_INLINE void gradients(int index, Vector<Lane>& gx, Vector<Lane>& gy) const {
      Vector<Lane> at[3][3];
      for (int y = 0; y < 3; ++y) {
        for (int x = 0; x < 3; ++x) at[y][x] = load_as<Lane>(rows[y] + index + (x - 1) * channels);
      }
      gx = weigh<Lane>(hn::Sub(at[0][2], at[0][0]), hn::Sub(at[1][2], at[1][0]), hn::Sub(at[2][2], at[2][0]));
      gy = weigh<Lane>(hn::Sub(at[2][0], at[0][0]), hn::Sub(at[2][1], at[0][1]), hn::Sub(at[2][2], at[0][2]));
    }

    template <class Lane>
    HWY_INLINE Vector<Lane> weigh(Vector<Lane> first, Vector<Lane> middle, Vector<Lane> last) const {
      return hn::Add(hn::Mul(splat<Lane>(op.side), hn::Add(first, last)),
                     hn::Mul(splat<Lane>(op.middle), middle));
    }
  };

  /// f32 is enough: up to 255, no root of a whole number is close enough to a tie to round wrongly.
  static HWY_INLINE Vector<int16_t> small_magnitudes(const Window& window, int index) {
    const Tag<int16_t> d;
    Vector<int16_t> gx;
    Vector<int16_t> gy;
    window.template gradients<int16_t>(index, gx, gy);
    const auto root = [](Vector<int16_t> pairs) IMGFILT_LOOP_BODY {
      return truncate_in_range(
          hn::Add(hn::Sqrt(widen(Tag<float>{}, multiply_pairs(pairs, pairs))), splat<float>(0.5)));
    };
    return pack_blocks<int16_t>(root(hn::InterleaveLower(d, gx, gy)), root(hn::InterleaveUpper(d, gx, gy)));
  }

  Gradient op_;
  int channels_;
};

}  // namespace

std::unique_ptr<RowKernel> make_gradient(const Node& node, int /*max_width*/) {
  return make_typed_kernel<Gradient, GradientKernel>(node);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt::cpu {
IMGFILT_EXPORT_KERNEL(make_gradient)

template <>
Stage stage_for(const Node& node, const Gradient& /*op*/) {
  return {make_gradient, "both directions at once", per_byte(node, 0.15)};
}
}  // namespace imgfilt::cpu
#endif
