// Dense kernels on u8, where one instruction weights and adds two or four bytes. Every four input rows are
// interleaved once into a row of quads, and each quad that is loaded then serves four output rows.

#include <algorithm>
#include <array>
#include <limits>
#include <span>
#include <vector>

#define HWY_WANT_AVX3_DL
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/quad_convolve.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

#ifdef IMGFILT_X86
namespace {

constexpr int kQuadStep = kLanes<uint8_t>;
/// With four rows, this many vectors of sums fit the registers.
constexpr int kVectors = IMGFILT_AVX512 ? 4 : 2;

// Without VNNI, each half of a quad has a 16-bit sum, which must be widened before it can overflow.
#if HWY_TARGET == HWY_AVX3_DL
using Partial = Vector<int32_t>;
constexpr int kMostWeight = std::numeric_limits<int>::max() / 2;
constexpr int kLowestPartial = 0;

HWY_INLINE Partial add_products(Partial sum, Vector<uint8_t> quads, Vector<int8_t> weights) {
  return add_multiplied_quads(sum, quads, weights);
}
HWY_INLINE Vector<int32_t> widened(Partial sum) { return sum; }
#else
using Partial = Vector<int16_t>;
constexpr int kMostWeight = 32767 / 255;
constexpr int kLowestPartial = -32768;

HWY_INLINE Partial add_products(Partial sum, Vector<uint8_t> quads, Vector<int8_t> weights) {
  return hn::Add(sum, multiply_byte_pairs(quads, weights));
}
HWY_INLINE Vector<int32_t> widened(Partial sum) { return multiply_pairs(sum, splat<int16_t>(1)); }
#endif

HWY_INLINE void interleave_rows(const uint8_t* const (&rows)[kQuadRows], int index, int32_t* quads) {
  const Tag<uint8_t> bytes;
  const Tag<uint16_t> pairs;
  Vector<uint8_t> in[kQuadRows];

  for (int y = 0; y < kQuadRows; ++y) in[y] = unshuffle_blocks<4, true>(load_as<uint8_t>(rows[y] + index));
  const auto put = [&](Vector<uint8_t> upper_rows, Vector<uint8_t> lower_rows,
                       int32_t* to) IMGFILT_LOOP_BODY {
    const auto a = hn::BitCast(pairs, upper_rows);
    const auto b = hn::BitCast(pairs, lower_rows);
    hn::Store(hn::BitCast(Tag<int32_t>{}, hn::InterleaveLower(pairs, a, b)), Tag<int32_t>{}, to);
    hn::Store(hn::BitCast(Tag<int32_t>{}, hn::InterleaveUpper(pairs, a, b)), Tag<int32_t>{},
              to + kLanes<int32_t>);
  };
  put(hn::InterleaveLower(bytes, in[0], in[1]), hn::InterleaveLower(bytes, in[2], in[3]), quads + index);
  put(hn::InterleaveUpper(bytes, in[0], in[1]), hn::InterleaveUpper(bytes, in[2], in[3]),
      quads + index + kQuadStep / 2);
}

class QuadConvolve final : public RowKernel {
 public:
  QuadConvolve(const Node& node, int max_width)
      : op_(std::get<Convolve>(node.operation)),
        finish_(node),
        channels_(node.input.channels()),
        groups_(quad_groups(op_.height)),
        top_(op_.height - op_.anchor_y + kQuadRows - 1 - kQuadRows * groups_),
        quads_(static_cast<std::size_t>((max_width + op_.width) * channels_) * sizeof(int32_t), groups_) {
    for (int group = 0; group < groups_; ++group) {
      for (int x = 0; x < op_.width; ++x) add_tap(group, x);
    }
    // Without negative weights, sums that start at the bottom of their range have room for twice as much.
    const bool only_rises = std::ranges::min(op_.weights) >= 0;
    first_partial_ = only_rises ? kLowestPartial : 0;
    cut_into_runs(only_rises ? 2 * kMostWeight : kMostWeight);
  }

  void run(const RowCall& shared_call) override {
    const RowCall call = shared_call;
    oldest_ = call.restart ? 0 : (oldest_ + 1) % groups_;
    for (int group = call.restart ? 0 : groups_ - 1; group < groups_; ++group) make_quads(call, group);
    for (Tap& tap : taps_) tap.quads = row_of(tap.group) + tap.offset;

    const IntegerFinish finish = finish_;
    const std::span<const std::span<const Tap>> runs = runs_;
    const int channels = channels_;
    const int first_partial = first_partial_;
    // The product may wrap, and then the sums wrap back.
    const auto start =
        hn::Sub(finish.start(), hn::Mul(splat<int32_t>(2 * first_partial), splat<int32_t>(runs.size())));
    for_each_step<uint8_t, kQuadStep, kQuadRows>(
        call, call.width * channels, [&](int index) IMGFILT_LOOP_BODY {
          Block<int32_t> sums[kQuadRows];
#pragma GCC unroll 16
          for (int i = 0; i < kQuadRows * kUnroll; ++i) sums[i / kUnroll][i % kUnroll] = start;
#pragma GCC unroll 2
          for (int first = 0; first < kUnroll; first += kVectors) {
            for (const std::span<const Tap> taps : runs) add_run(taps, index, first, first_partial, sums);
          }
#pragma GCC unroll 4
          for (int y = 0; y < kQuadRows; ++y) {
            if (y >= call.rows) break;
            finish.divide(sums[y]);
            put_clamped(RowWriter<uint8_t>(call, channels, y), sums[y], index);
          }
        });
  }

 private:
  /// One column of the kernel, where it meets one row of quads.
  struct Tap {
    alignas(
        int32_t) int8_t weights[kQuadRows][kQuadRows];  // for each output row, those of the four input rows
    int group;
    int offset;
    const int32_t* quads;
  };

  /// Adds to kVectors of each row's sums, from the `first`.
  static HWY_INLINE void add_run(std::span<const Tap> taps, int index, int first, int first_partial,
                                 Block<int32_t> (&sums)[kQuadRows]) {
    Partial partials[kQuadRows * kVectors];
#pragma GCC unroll 16
    for (Partial& partial : partials) partial = splat<hn::TFromV<Partial>>(first_partial);
    for (const Tap& tap : taps) {
      Vector<uint8_t> quads[kVectors];
      for (int k = 0; k < kVectors; ++k)
        quads[k] =
            hn::BitCast(Tag<uint8_t>{}, load_as<int32_t>(tap.quads + index + (first + k) * kLanes<int32_t>));
#pragma GCC unroll 16
      for (int i = 0; i < kQuadRows * kVectors; ++i) {
        const auto weights =
            hn::BitCast(Tag<int8_t>{}, splat<int32_t>(std::bit_cast<int32_t>(tap.weights[i / kVectors])));
        partials[i] = add_products(partials[i], quads[i % kVectors], weights);
      }
    }
#pragma GCC unroll 16
    for (int i = 0; i < kQuadRows * kVectors; ++i) {
      auto& sum = sums[i / kVectors][first + i % kVectors];
      sum = hn::Add(sum, widened(partials[i]));
    }
  }

  void add_tap(int group, int x) {
    Tap tap{.group = group, .offset = x * channels_};
    bool is_used = false;
    for (int output = 0; output < kQuadRows; ++output) {
      for (int input = 0; input < kQuadRows; ++input) {
        const int y = top_ + kQuadRows * group + input - output + op_.anchor_y;
        if (y < 0 || y >= op_.height) continue;
        tap.weights[output][input] = static_cast<int8_t>(op_.weights.begin()[y * op_.width + x]);
        is_used = is_used || tap.weights[output][input] != 0;
      }
    }
    if (is_used) taps_.push_back(tap);
  }

  /// In a run, neither the positive nor the negative weights of any half of a quad add up past the most.
  void cut_into_runs(int most_weight) {
    using Totals = std::array<int, kQuadRows * 2 * 2>;
    const auto with = [](Totals totals, const Tap& tap) {
      for (std::size_t i = 0; i < std::size_t{kQuadRows} * kQuadRows; ++i) {
        const int8_t weight = tap.weights[i / kQuadRows][i % kQuadRows];
        totals[i / 2 * 2 + (weight < 0 ? 1 : 0)] += std::abs(weight);
      }
      return totals;
    };
    Totals totals{};
    for (const Tap& tap : taps_) {
      totals = with(totals, tap);
      if (runs_.empty() || std::ranges::max(totals) > most_weight) {
        runs_.emplace_back(&tap, 0);
        totals = with({}, tap);
      }
      runs_.back() = {runs_.back().data(), runs_.back().size() + 1};
    }
  }

  int32_t* row_of(int group) { return quads_.row<int32_t>((oldest_ + group) % groups_); }

  void make_quads(const RowCall& call, int group) {
    const uint8_t* rows[kQuadRows];
    // The first group may start above the window, where every weight is 0.
    for (int y = 0; y < kQuadRows; ++y)
      rows[y] =
          call.row<uint8_t>(std::max(top_ + kQuadRows * group + y, -op_.anchor_y)) - op_.anchor_x * channels_;
    int32_t* quads = row_of(group);
    const int count = (call.width + op_.width - 1) * channels_;
    for (int index = 0; index < count; index += kQuadStep) interleave_rows(rows, index, quads);
  }

  const Convolve& op_;
  IntegerFinish finish_;
  int channels_;
  int groups_;
  int top_;  // the first group's first row; the last group ends with the last output's window
  int oldest_ = 0;
  int first_partial_ = 0;
  RowBuffer quads_;
  std::vector<Tap> taps_;
  std::vector<std::span<const Tap>> runs_;
};

}  // namespace

bool has_byte_products() { return true; }

std::unique_ptr<RowKernel> make_quad_convolve(const Node& node, int max_width) {
  return std::make_unique<QuadConvolve>(node, max_width);
}
#else
bool has_byte_products() { return false; }

std::unique_ptr<RowKernel> make_quad_convolve(const Node& /*node*/, int /*max_width*/) {
  throw std::logic_error("this instruction set has no dot product of bytes");
}
#endif

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_quad_convolve)

#if HWY_ONCE
namespace imgfilt::cpu {
HWY_EXPORT(has_byte_products);

bool suits_quad_convolve(const Node& node) {
  constexpr double kLargestWeight = 64;  // two of them times white fit 16 bits
  const std::vector<double>& weights = std::get<Convolve>(node.operation).weights;
  return node.input.type == SampleType::u8 && node.output.type == SampleType::u8 &&
         std::ranges::all_of(weights, [](double weight) { return std::fabs(weight) <= kLargestWeight; }) &&
         HWY_DYNAMIC_DISPATCH(has_byte_products)();
}
}  // namespace imgfilt::cpu
#endif
