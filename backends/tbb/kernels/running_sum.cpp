// Sums of a column or a row of samples, at a cost that does not depend on its length.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/running_sum.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/scan-inl.h"
#include "backends/tbb/kernels/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class Lane>
using FinishFor = std::conditional_t<std::is_same_v<Lane, double>, RealFinish, IntegerFinish>;

/// Between calls, `sums_` holds the next window less its bottom row.
template <class In, class Lane>
class RunningColumn final : public RowKernel {
 public:
  RunningColumn(const Node& node, int max_width)
      : finish_(node),
        radius_(node.halo().y),
        channels_(node.input.channels()),
        sums_(static_cast<std::size_t>(max_width * channels_) * sizeof(Lane), 1) {}

  void run(const RowCall& shared_call) override {
    const RowCall call = shared_call;
    const FinishFor<Lane> finish = finish_;
    const int count = call.width * channels_;
    Lane* kept = sums_.row<Lane>(0);
    if (call.restart) restart(call, round_up(count, kStep), kept);
    const In* top = call.row<In>(-radius_);
    const In* bottom = call.row<In>(radius_);
    for_each_step<In, kStep>(call, count, [&](int index) IMGFILT_LOOP_BODY {
      Block<Lane> sums;
      for (int k = 0; k < kUnroll; ++k) {
        const int at = index + k * kLanes<Lane>;
        sums[k] = hn::Add(load_as<Lane>(kept + at), load_as<Lane>(bottom + at));
        hn::Store(hn::Sub(sums[k], load_as<Lane>(top + at)), Tag<Lane>{}, kept + at);
      }
      finish.put(call, sums, index);
    });
  }

 private:
  static constexpr int kStep = kUnroll * kLanes<Lane>;

  void restart(const RowCall& call, int count, Lane* kept) const {
    Vector<Lane> start = splat<Lane>(0);
    if constexpr (std::is_integral_v<Lane>) start = finish_.start();
    for (int dy = -radius_; dy < radius_; ++dy) {
      const In* row = call.row<In>(dy);
      for (int at = 0; at < count; at += kLanes<Lane>) {
        const auto before = dy == -radius_ ? start : load_as<Lane>(kept + at);
        hn::Store(hn::Add(before, load_as<Lane>(row + at)), Tag<Lane>{}, kept + at);
      }
    }
  }

  FinishFor<Lane> finish_;
  int radius_;
  int channels_;
  RowBuffer sums_;
};

template <class In>
using ShortColumn = RunningColumn<In, int32_t>;
template <class In>
using LongColumn = RunningColumn<In, double>;

/// The common case: sums of u8 that fit u16, in lanes of that width.
class NarrowColumn final : public RowKernel {
 public:
  NarrowColumn(const Node& node, int max_width)
      : radius_(node.halo().y),
        channels_(node.input.channels()),
        sums_(static_cast<std::size_t>(max_width * channels_) * sizeof(uint16_t), 1) {}

  void run(const RowCall& call) override {
    const Tag<uint16_t> d;
    const RowWriter<uint16_t> writer(call, channels_);
    auto* kept = sums_.row<uint16_t>(0);
    for (int at = 0; call.restart && at < writer.count(); at += kLanes<uint16_t>) {
      auto sum = hn::Zero(d);
      for (int dy = -radius_; dy < radius_; ++dy)
        sum = hn::Add(sum, load_as<uint16_t>(call.row<uint8_t>(dy) + at));
      hn::Store(sum, d, kept + at);
    }
    const auto* top = call.row<uint8_t>(-radius_);
    const auto* bottom = call.row<uint8_t>(radius_);
    for_each_step<uint8_t, kLanes<uint8_t>>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
      for (const int at : {index, index + kLanes<uint16_t>}) {
        const auto sum = hn::Add(hn::Load(d, kept + at), load_as<uint16_t>(bottom + at));
        hn::Store(hn::Sub(sum, load_as<uint16_t>(top + at)), d, kept + at);
        writer.put(sum, at);
      }
    });
  }

 private:
  int radius_;
  int channels_;
  RowBuffer sums_;
};

/// Each sum is the one a pixel to its left, plus the sample that enters, less the one that leaves.
template <class In, class Lane>
class RunningRow final : public RowKernel {
 public:
  RunningRow(const Node& node, int /*max_width*/)
      : op_(std::get<Convolve>(node.operation)), finish_(node), channels_(node.input.channels()) {}

  void run(const RowCall& call) override {
    switch (channels_) {
      case 1: return run_with<1>(call);
      case 2: return run_with<2>(call);
      case 3: return run_with<3>(call);
      default: return run_with<4>(call);
    }
  }

 private:
  static constexpr int kCount = kLanes<int32_t>;

  /// Adds up `part(sample)` over the first window.
  template <int kChannels, class Part>
  static HWY_NOINLINE void first_sums(const In* left, int length, int32_t* HWY_RESTRICT sums,
                                      const Part& part) {
    for (int x = 0; x < length; ++x) {
      for (int c = 0; c < kChannels; ++c) sums[c] += part(left[x * kChannels + c]);
    }
  }

  template <int kChannels>
  HWY_NOINLINE void run_with(const RowCall call) const {
    const FinishFor<Lane> finish = finish_;
    const In* leaving = call.row<In>(0) - op_.anchor_x * kChannels;
    const In* entering = leaving + op_.width * kChannels;
    const int count = call.width * kChannels;
    // A scan includes its own lane's difference, which belongs to the next pixel, so that is taken off again.
    const auto difference_at = [&](int at) IMGFILT_LOOP_BODY {
      return hn::Sub(load_as<int32_t>(entering + at), load_as<int32_t>(leaving + at));
    };
    if constexpr (std::is_integral_v<Lane>) {
      int32_t first[kChannels];
      std::fill_n(first, kChannels, hn::GetLane(finish.start()));
      first_sums<kChannels>(leaving, op_.width, first, [](In sample) { return sample; });
      Scan<kChannels> scan(first);
      // Scanning and dividing are each a long chain of instructions. Apart, the processor overlaps more of
      // them.
      constexpr int kStretch = 512;
      Block<int32_t> sums[kStretch / kUnroll / kCount];
      for (int left = 0; left < count; left += kStretch) {
        const int blocks = divide_up(std::min(kStretch, count - left), kUnroll * kCount);
        for (int block = 0, at = left; block < blocks; ++block) {
#pragma GCC unroll 4
          for (int k = 0; k < kUnroll; ++k, at += kCount) {
            const auto difference = difference_at(at);
            sums[block][k] = hn::Sub(scan.next(difference), difference);
          }
        }
        for (int block = 0; block < blocks; ++block) {
          Block<int32_t> own = {sums[block][0], sums[block][1], sums[block][2], sums[block][3]};
          finish.put(call, own, left + block * kUnroll * kCount);
        }
      }
    } else {
      // Sums past 31 bits: the samples' lower and upper halves are scanned apart.
      int32_t first_low[kChannels] = {};
      int32_t first_high[kChannels] = {};
      first_sums<kChannels>(leaving, op_.width, first_low, [](In sample) { return sample & 0xFFFF; });
      first_sums<kChannels>(leaving, op_.width, first_high, [](In sample) { return sample >> 16; });
      Scan<kChannels> low_scan(first_low);
      Scan<kChannels> high_scan(first_high);
      for_each_step<In, 2 * kCount>(call, count, [&](int index) IMGFILT_LOOP_BODY {
        const hn::Half<Tag<int32_t>> half;
        Block<double> sums;
        for (int k = 0; k < 2; ++k) {
          const int at = index + k * kCount;
          const auto high_difference = hn::Sub(hn::ShiftRight<16>(load_as<int32_t>(entering + at)),
                                               hn::ShiftRight<16>(load_as<int32_t>(leaving + at)));
          const auto low_difference = hn::Sub(difference_at(at), hn::ShiftLeft<16>(high_difference));
          const auto high = hn::Sub(high_scan.next(high_difference), high_difference);
          const auto low = hn::Sub(low_scan.next(low_difference), low_difference);
          sums[2 * k] = join(hn::LowerHalf(half, high), hn::LowerHalf(half, low));
          sums[2 * k + 1] = join(hn::UpperHalf(half, high), hn::UpperHalf(half, low));
        }
        finish.put(call, sums, index);
      });
    }
  }

  template <class V>
  static HWY_INLINE Vector<double> join(V high, V low) {
    // Exact, so it does not matter whether the target fuses it.
    return hn::MulAdd(widen(Tag<double>{}, high), splat<double>(65536), widen(Tag<double>{}, low));
  }

  const Convolve& op_;
  FinishFor<Lane> finish_;
  int channels_;
};

/// For column sums that were already past 31 bits, or for many channels. Each channel is a chain of additions
/// of its own.
template <class In>
class RealRow final : public RowKernel {
 public:
  RealRow(const Node& node, int max_width)
      : op_(std::get<Convolve>(node.operation)),
        finish_(node),
        channels_(node.input.channels()),
        sums_(static_cast<std::size_t>(max_width * channels_) * sizeof(double), 1) {}

  void run(const RowCall& call) override {
    const int channels = channels_;
    const In* leaving = call.row<In>(0) - op_.anchor_x * channels;
    const In* entering = leaving + op_.width * channels;
    const int count = call.width * channels;
    auto* all = sums_.row<double>(0);
    for (int c = 0; c < channels; ++c) {
      double sum = 0;
      for (const In* sample = leaving + c; sample < entering; sample += channels) sum += *sample;
      all[c] = sum;
      for (int at = c; channels <= kMaxChannels && at + channels < count; at += channels)
        all[at + channels] = sum += static_cast<double>(entering[at]) - leaving[at];
    }
    // Many chains run side by side, in vectors.
    for (int at = 0; channels > kMaxChannels && at + channels < count; ++at)
      all[at + channels] = all[at] + (static_cast<double>(entering[at]) - leaving[at]);
    for (int index = 0; index < count; index += kUnroll * kLanes<double>) {
      Block<double> sums;
      for (int k = 0; k < kUnroll; ++k) sums[k] = load_as<double>(all + index + k * kLanes<double>);
      finish_.put(call, sums, index);
    }
  }

 private:
  const Convolve& op_;
  RealFinish finish_;
  int channels_;
  RowBuffer sums_;
};

}  // namespace

std::unique_ptr<RowKernel> make_running_column(const Node& node, int max_width) {
  const std::optional<IntegerSums> sums = integer_sums(node);
  if (!sums) return make_for_integer_input<LongColumn>(node, max_width);
  if (node.input.type == SampleType::u8 && node.output.type == SampleType::u16 && sums->divisor == 1 &&
      sums->start == 0 && sums->greatest() <= kWhite<uint16_t>) {
    return std::make_unique<NarrowColumn>(node, max_width);
  }
  return make_for_integer_input<ShortColumn>(node, max_width);
}

std::unique_ptr<RowKernel> make_running_row(const Node& node, int max_width) {
  if (node.input.type == SampleType::f64) return std::make_unique<RealRow<double>>(node, max_width);
  if (node.input.has_many_channels() && is_integer(node.input.type))
    return make_for_integer_input<RealRow>(node, max_width);
  const bool is_short = integer_sums(node).has_value();
  if (node.input.type == SampleType::u16) {
    if (is_short) return std::make_unique<RunningRow<uint16_t, int32_t>>(node, max_width);
    return std::make_unique<RunningRow<uint16_t, double>>(node, max_width);
  }
  if (is_short) return std::make_unique<RunningRow<int32_t, int32_t>>(node, max_width);
  return std::make_unique<RunningRow<int32_t, double>>(node, max_width);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_running_column)
IMGFILT_EXPORT_KERNEL(make_running_row)
