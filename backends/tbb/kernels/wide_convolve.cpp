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

/// With kExactProducts, fusing a multiplication with its addition changes nothing.
template <class In, bool kExactProducts>
class RealConvolve final : public RowKernel {
 public:
  explicit RealConvolve(const Node& node) : taps_(node, 1), finish_(node), channels_(node.input.channels()) {}

  void run(const RowCall& shared_call) override {
    constexpr int kCount = kLanes<double>;
    const RowCall call = shared_call;
    const RealFinish finish = finish_;
    const std::span<const Taps::Group> weights = taps_.groups();
    const In* const* taps = taps_.locate<In>(call);
    // Each addition waits for the last, so it takes two blocks to keep the adders busy.
    constexpr int kVectors = 2 * kUnroll;
    for_each_step<In, kVectors * kCount>(call, call.width * channels_, [&](int index) IMGFILT_LOOP_BODY {
      Vector<double> sums[kVectors];
#pragma GCC unroll 8
      for (auto& sum : sums) sum = splat<double>(0);
      for (std::size_t i = 0; i < weights.size(); ++i) {
        const auto weight = splat<double>(weights[i].weight);
#pragma GCC unroll 8
        for (int k = 0; k < kVectors; ++k) {
          const auto samples = load_as<double>(taps[i] + index + k * kCount);
          sums[k] = kExactProducts ? hn::MulAdd(weight, samples, sums[k])
                                   : hn::Add(sums[k], hn::Mul(weight, samples));
        }
      }
#pragma GCC unroll 2
      for (int k = 0; k < kVectors; k += kUnroll) {
        Block<double> block = {sums[k], sums[k + 1], sums[k + 2], sums[k + 3]};
        finish.put(call, block, index + k * kCount);
      }
    });
  }

 private:
  Taps taps_;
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
