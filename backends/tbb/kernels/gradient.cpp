// The magnitude of a 3x3 gradient.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/gradient.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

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
      const ByteWindow bytes(window);
      for_each_step<In, kLanes<Out>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
        writer.put(bytes.magnitudes(index), index);
      });
    } else {
      for_each_step<In, kUnroll * kLanes<double>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
        Block<double> squares;
        if constexpr (std::is_integral_v<In>) {
          const hn::Half<Tag<int32_t>> half;
          for (int k = 0; k < kUnroll; k += 2) {
            Vector<int32_t> gx;
            Vector<int32_t> gy;
            window.template gradients<int32_t>(index + k * kLanes<double>, gx, gy);
            squares[k] = squared(hn::LowerHalf(half, gx), hn::LowerHalf(half, gy));
            squares[k + 1] = squared(hn::UpperHalf(half, gx), hn::UpperHalf(half, gy));
          }
        } else {
          for (int k = 0; k < kUnroll; ++k) {
            Vector<double> gx;
            Vector<double> gy;
            window.template gradients<double>(index + k * kLanes<double>, gx, gy);
            squares[k] = squared(gx, gy);
          }
        }
        for (auto& square : squares) square = hn::Sqrt(square);
        put_samples(writer, squares, index);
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

  template <class V>
  static HWY_INLINE Vector<double> squared(V gx, V gy) {
    const auto x = widen(Tag<double>{}, gx);
    const auto y = widen(Tag<double>{}, gy);
    return hn::Add(hn::Mul(x, x), hn::Mul(y, y));
  }

  /// Opposite neighbours are interleaved, so that one instruction weights and subtracts them.
  struct ByteWindow {
    explicit ByteWindow(const Window& window)
        : at(window),
          side_difference(pair(-window.op.side, window.op.side)),
          middle_difference(pair(-window.op.middle, window.op.middle)),
          side_sum(pair(window.op.side, window.op.side)) {}

    static HWY_INLINE Vector<int8_t> pair(int first, int second) {
      return hn::OddEven(splat<int8_t>(second), splat<int8_t>(first));
    }

    HWY_INLINE Vector<uint8_t> magnitudes(int index) const {
      const Tag<uint8_t> d;
      const auto load = [&](int dx, int dy) IMGFILT_LOOP_BODY {
        return keep_in_register(load_as<uint8_t>(at.rows[dy + 1] + index + dx * at.channels));
      };
      const Vector<uint8_t> firsts[] = {load(-1, -1), load(-1, 0), load(-1, 1), load(0, -1)};
      const Vector<uint8_t> seconds[] = {load(1, -1), load(1, 0), load(1, 1), load(0, 1)};
      Vector<uint8_t> lower[4];
      Vector<uint8_t> upper[4];
      for (int k = 0; k < 4; ++k) {
        lower[k] = hn::InterleaveLower(d, firsts[k], seconds[k]);
        upper[k] = hn::InterleaveUpper(d, firsts[k], seconds[k]);
      }
      return pack_blocks<uint8_t>(of_pairs(lower), of_pairs(upper));
    }

    /// From the ends of the three rows, and those of the middle column. f32 is enough: up to 255, no root of
    /// a whole number is close enough to a tie to round wrongly.
    HWY_INLINE Vector<int16_t> of_pairs(const Vector<uint8_t> (&ends)[4]) const {
      const Tag<int16_t> d;
      const auto gx = hn::Add(hn::Add(multiply_byte_pairs(ends[0], side_difference),
                                      multiply_byte_pairs(ends[2], side_difference)),
                              multiply_byte_pairs(ends[1], middle_difference));
      const auto gy =
          hn::Add(hn::Sub(multiply_byte_pairs(ends[2], side_sum), multiply_byte_pairs(ends[0], side_sum)),
                  multiply_byte_pairs(ends[3], middle_difference));
      const auto root = [](Vector<int16_t> pairs) IMGFILT_LOOP_BODY {
        return truncate_in_range(
            hn::Add(hn::Sqrt(widen(Tag<float>{}, multiply_pairs(pairs, pairs))), splat<float>(0.5)));
      };
      return pack_blocks<int16_t>(root(hn::InterleaveLower(d, gx, gy)), root(hn::InterleaveUpper(d, gx, gy)));
    }

    Window at;
    Vector<int8_t> side_difference;
    Vector<int8_t> middle_difference;
    Vector<int8_t> side_sum;
  };

  Gradient op_;
  int channels_;
};

}  // namespace

Stage stage_for_gradient(const Node& node, const Gradient& /*op*/) {
  return {make_typed_kernel<Gradient, GradientKernel>, "both directions at once", per_byte(node, 0.15)};
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Gradient, stage_for_gradient)
