// Any Convolve: in i32 lanes where that is exact, else in f64 lanes in the defined order.

#include <limits>
#include <span>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/wide_convolve.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/sums-inl.h"
#include "backends/tbb/taps.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class In>
class WideConvolve final : public RowKernel {
 public:
  WideConvolve(const Node& node, int /*max_width*/)
      : taps_(node, std::numeric_limits<int>::max()), finish_(node), channels_(node.input.channels()) {
    for (const Taps::Group& group : taps_.groups())
      groups_.push_back({static_cast<int32_t>(group.weight), group.size});
  }

  void run(const RowCall& shared_call) override {
    constexpr int kCount = kLanes<int32_t>;
    const RowCall call = shared_call;
    const IntegerFinish finish = finish_;
    const std::span<const Group> groups = groups_;
    const In* const* taps = taps_.locate<In>(call);
    for_each_step<In, kUnroll * kCount>(call, call.width * channels_, [&](int index) IMGFILT_LOOP_BODY {
      Block<int32_t> sums = {finish.start(), finish.start(), finish.start(), finish.start()};
      const In* const* tap = taps;
      for (const Group group : groups) {
        Block<int32_t> members;
        for (int k = 0; k < kUnroll; ++k) members[k] = load_as<int32_t>(tap[0] + index + k * kCount);
        for (int i = 1; i < group.size; ++i) {
          for (int k = 0; k < kUnroll; ++k)
            members[k] = hn::Add(members[k], load_as<int32_t>(tap[i] + index + k * kCount));
        }
        for (int k = 0; k < kUnroll; ++k)
          sums[k] = hn::Add(sums[k], hn::Mul(members[k], splat<int32_t>(group.weight)));
        tap += group.size;
      }
      finish.put(call, sums, index);
    });
  }

 private:
  struct Group {
    int32_t weight;
    int size;
  };

  Taps taps_;
  std::vector<Group> groups_;
  IntegerFinish finish_;
  int channels_;
};

/// Each sample is converted to f64 once for several output rows. With kExactProducts, fusing a multiplication
/// with its addition changes nothing.
template <class In, bool kExactProducts>
class RealConvolve final : public RowKernel {
 public:
  explicit RealConvolve(const Node& node) : finish_(node), channels_(node.input.channels()) {
    const auto& op = std::get<Convolve>(node.operation);
    for (int row = 0; row < op.height + kRows - 1; ++row) {
      for (int column = 0; column < op.width; ++column) {
        Tap tap{.dy = row - op.anchor_y, .offset = (column - op.anchor_x) * channels_};
        for (int y = std::max(row + 1 - op.height, 0); y < std::min(row + 1, kRows); ++y) {
          tap.weights[y] = op.weights.begin()[(row - y) * op.width + column];
          tap.rows |= tap.weights[y] != 0 ? 1 << y : 0;
        }
        if (tap.rows != 0) taps_.push_back(tap);
      }
    }
  }

  void run(const RowCall& shared_call) override {
    constexpr int kCount = kLanes<double>;
    const RowCall call = shared_call;
    const RealFinish finish = finish_;
    const std::span<const Tap> taps = taps_;
    for_each_step<In, kUnroll * kCount, kColumnRows>(
        call, call.width * channels_, [&](int index) IMGFILT_LOOP_BODY {
#pragma GCC unroll 1
          for (int top = 0; top < call.rows; top += kRows) {
            Block<double> sums[kRows];
#pragma GCC unroll 16
            for (int i = 0; i < kRows * kUnroll; ++i) sums[i / kUnroll][i % kUnroll] = splat<double>(0);
            for (const Tap& tap : taps) {
              const In* first = call.row<In>(top + tap.dy) + tap.offset + index;
              Block<double> samples;
              for (int k = 0; k < kUnroll; ++k) samples[k] = load_as<double>(first + k * kCount);
#pragma GCC unroll 4
              for (int y = 0; y < kRows; ++y) {
                if ((tap.rows & 1 << y) == 0) continue;
                const auto weight = splat<double>(tap.weights[y]);
                for (int k = 0; k < kUnroll; ++k)
                  sums[y][k] = kExactProducts ? hn::MulAdd(weight, samples[k], sums[y][k])
                                              : hn::Add(sums[y][k], hn::Mul(weight, samples[k]));
              }
            }
#pragma GCC unroll 4
            for (int y = 0; y < kRows; ++y) {
              if (top + y < call.rows) finish.put(call, sums[y], index, top + y);
            }
          }
        });
  }

 private:
  /// The rows whose sums fit the registers.
  static constexpr int kRows = IMGFILT_AVX512 ? kColumnRows : kColumnRows / 2;

  /// A sample, and its weight for each output row. The taps are in reading order.
  struct Tap {
    double weights[kRows];
    int rows;  // a bit for each weight that is not 0
    int dy;
    int offset;
  };

  std::vector<Tap> taps_;
  RealFinish finish_;
  int channels_;
};

}  // namespace

std::unique_ptr<RowKernel> make_wide_convolve(const Node& node, int max_width) {
  return make_for_integer_input<WideConvolve>(node, max_width);
}

std::unique_ptr<RowKernel> make_real_convolve(const Node& node, int /*max_width*/) {
  return with_sample_type(node.input.type, [&]<class In>(In) -> std::unique_ptr<RowKernel> {
    // Up to 32 bits of a sample and 21 of a whole weight fit an f64.
    if constexpr (HWY_NATIVE_FMA && sizeof(In) == 4) {
      const auto is_short = [](double weight) {
        return std::fmod(weight, 1) == 0 && std::fabs(weight) <= 0x1p21;
      };
      if (std::ranges::all_of(std::get<Convolve>(node.operation).weights, is_short))
        return std::make_unique<RealConvolve<In, true>>(node);
    }
    return std::make_unique<RealConvolve<In, false>>(node);
  });
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_wide_convolve)
IMGFILT_EXPORT_KERNEL(make_real_convolve)
