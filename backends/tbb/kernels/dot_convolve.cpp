// Dense kernels on integers, where one instruction weights and adds several rows: four of bytes, or two of
// 16 bits. Such a group of input rows is interleaved once into a row of words, and each word that is loaded
// then serves four output rows.

#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <vector>

#define HWY_WANT_AVX3_DL
#define HWY_TARGET_INCLUDE "backends/tbb/kernels/dot_convolve.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

constexpr int kDotStep = kLanes<uint8_t>;
/// With four rows, this many vectors of sums fit the registers.
constexpr int kDotVectors = IMGFILT_AVX512 ? 4 : 2;

/// Words of four bytes, with weights of a byte each.
struct Quads {
  using In = uint8_t;
  using Weight = int8_t;
  static constexpr int kCentre = 0;

#if HWY_TARGET == HWY_AVX3_DL
  using Partial = Vector<int32_t>;

  static HWY_INLINE Partial add_products(Partial sum, Vector<int32_t> words, Vector<int32_t> weights) {
    return add_multiplied_quads(sum, hn::BitCast(Tag<In>{}, words), hn::BitCast(Tag<Weight>{}, weights));
  }
  static HWY_INLINE Vector<int32_t> widened(Partial sum) { return sum; }
#else
  // Without VNNI, each half of a word has a 16-bit sum, which must be widened before it can overflow.
  using Partial = Vector<int16_t>;

  static HWY_INLINE Partial add_products(Partial sum, Vector<int32_t> words, Vector<int32_t> weights) {
    return hn::Add(sum,
                   multiply_byte_pairs(hn::BitCast(Tag<In>{}, words), hn::BitCast(Tag<Weight>{}, weights)));
  }
  static HWY_INLINE Vector<int32_t> widened(Partial sum) { return multiply_pairs(sum, splat<int16_t>(1)); }
#endif

  static HWY_INLINE void interleave(const In* const (&rows)[4], int index, int32_t* words) {
    const Tag<uint8_t> bytes;
    const Tag<uint16_t> pairs;
    Vector<uint8_t> in[4];
    for (int y = 0; y < 4; ++y) in[y] = unshuffle_blocks<4, true>(load_as<uint8_t>(rows[y] + index));
    const auto put = [&](Vector<uint8_t> upper_rows, Vector<uint8_t> lower_rows,
                         int32_t* to) IMGFILT_LOOP_BODY {
      const auto a = hn::BitCast(pairs, upper_rows);
      const auto b = hn::BitCast(pairs, lower_rows);
      hn::Store(hn::BitCast(Tag<int32_t>{}, hn::InterleaveLower(pairs, a, b)), Tag<int32_t>{}, to);
      hn::Store(hn::BitCast(Tag<int32_t>{}, hn::InterleaveUpper(pairs, a, b)), Tag<int32_t>{},
                to + kLanes<int32_t>);
    };
    put(hn::InterleaveLower(bytes, in[0], in[1]), hn::InterleaveLower(bytes, in[2], in[3]), words + index);
    put(hn::InterleaveUpper(bytes, in[0], in[1]), hn::InterleaveUpper(bytes, in[2], in[3]),
        words + index + kDotStep / 2);
  }
};

/// Words of two samples, with weights of 16 bits.
template <class Sample>
struct Pairs {
  using In = Sample;
  using Weight = int16_t;
  /// The instruction takes samples to be signed, so this is taken off each.
  static constexpr int kCentre = sizeof(In) == 2 ? 32768 : 0;
  using Partial = Vector<int32_t>;

  static HWY_INLINE Partial add_products(Partial sum, Vector<int32_t> words, Vector<int32_t> weights) {
    return add_multiplied_pairs(sum, hn::BitCast(Tag<Weight>{}, words), hn::BitCast(Tag<Weight>{}, weights));
  }
  static HWY_INLINE Vector<int32_t> widened(Partial sum) { return sum; }

  static HWY_INLINE void interleave(const In* const (&rows)[2], int index, int32_t* words) {
    for (int at = index; at < index + kDotStep; at += kLanes<int32_t>) {
      const auto both =
          hn::Or(load_as<int32_t>(rows[0] + at), hn::ShiftLeft<16>(load_as<int32_t>(rows[1] + at)));
      hn::Store(hn::Xor(both, splat<int32_t>(kCentre * 0x10001U)), Tag<int32_t>{}, words + at);
    }
  }
};

template <class Words>
class DotConvolve final : public RowKernel {
 public:
  DotConvolve(const Node& node, int max_width)
      : op_(std::get<Convolve>(node.operation)),
        finish_(node),
        channels_(node.input.channels()),
        groups_(dot_groups(op_.height, kDepth)),
        top_(op_.height - op_.anchor_y + kDotRows - 1 - kDepth * groups_),
        words_(static_cast<std::size_t>((max_width + op_.width) * channels_) * sizeof(int32_t), groups_) {
    for (int group = 0; group < groups_; ++group) {
      for (int x = 0; x < op_.width; ++x) add_tap(group, x);
    }
    if constexpr (sizeof(hn::TFromV<Partial>) == sizeof(int32_t)) {
      runs_.emplace_back(taps_);
    } else {
      // Without negative weights, sums that start at the bottom of their range have room for twice as much.
      const bool only_rises = std::ranges::min(op_.weights) >= 0;
      first_partial_ = only_rises ? INT16_MIN : 0;
      cut_into_runs((only_rises ? 2 : 1) * (INT16_MAX / 255));
    }
    // This may wrap, and then the sums wrap back.
    shortfall_ = static_cast<int32_t>(
        Words::kCentre * static_cast<std::int64_t>(std::reduce(op_.weights.begin(), op_.weights.end())) -
        2 * first_partial_ * std::ssize(runs_));
  }

  void run(const RowCall& shared_call) override {
    constexpr int kNewGroups = kDotRows / kDepth;
    const RowCall call = shared_call;
    oldest_ = call.restart ? 0 : (oldest_ + kNewGroups) % groups_;
    for (int group = call.restart ? 0 : groups_ - kNewGroups; group < groups_; ++group)
      make_words(call, group);
    for (Tap& tap : taps_) tap.words = row_of(tap.group) + tap.offset;

    const IntegerFinish finish = finish_;
    const std::span<const std::span<const Tap>> runs = runs_;
    const int first_partial = first_partial_;
    // Of pairs, which are one run, the first group reaches only the upper two output rows, and the last only
    // the lower two.
    const auto taps_of = [&](int group) {
      return kDepth == 2 ? static_cast<int>(std::ranges::count(taps_, group, &Tap::group)) : 0;
    };
    const std::pair outer_taps{taps_of(0), taps_of(groups_ - 1)};
    const auto start = hn::Add(finish.start(), splat<int32_t>(shortfall_));
    for_each_step<In, kDotStep, kDotRows>(call, call.width * channels_, [&](int index) IMGFILT_LOOP_BODY {
      Block<int32_t> sums[kDotRows];
#pragma GCC unroll 16
      for (int i = 0; i < kDotRows * kUnroll; ++i) sums[i / kUnroll][i % kUnroll] = start;
#pragma GCC unroll 2
      for (int first = 0; first < kUnroll; first += kDotVectors) {
        for (const std::span<const Tap> taps : runs)
          add_run(taps, outer_taps, index, first, first_partial, sums);
      }
#pragma GCC unroll 4
      for (int y = 0; y < kDotRows; ++y) {
        if (y >= call.rows) break;
        finish.put(call, sums[y], index, y);
      }
    });
  }

 private:
  using In = typename Words::In;
  using Weight = typename Words::Weight;
  using Partial = typename Words::Partial;
  static constexpr int kDepth = sizeof(int32_t) / sizeof(Weight);

  /// One column of the kernel, where it meets one row of words.
  struct Tap {
    alignas(int32_t) Weight weights[kDotRows][kDepth];  // for each output row, those of the group's rows
    int group;
    int offset;
    const int32_t* words;
  };

  /// Adds to kDotVectors of each row's sums, from the `first`.
  static HWY_INLINE void add_run(std::span<const Tap> taps, std::pair<int, int> outer_taps, int index,
                                 int first, int first_partial, Block<int32_t> (&sums)[kDotRows]) {
    Partial partials[kDotRows * kDotVectors];
#pragma GCC unroll 16
    for (Partial& partial : partials) partial = splat<hn::TFromV<Partial>>(first_partial);
    const auto add_taps = [&](auto tap, auto end, int top, int bottom) IMGFILT_LOOP_BODY {
      for (; tap != end; ++tap) {
        Vector<int32_t> words[kDotVectors];
        for (int k = 0; k < kDotVectors; ++k)
          words[k] = load_as<int32_t>(tap->words + index + (first + k) * kLanes<int32_t>);
#pragma GCC unroll 16
        for (int i = top * kDotVectors; i < bottom * kDotVectors; ++i) {
          const auto weights = splat<int32_t>(std::bit_cast<int32_t>(tap->weights[i / kDotVectors]));
          partials[i] = Words::add_products(partials[i], words[i % kDotVectors], weights);
        }
      }
    };
    add_taps(taps.begin(), taps.begin() + outer_taps.first, 0, kDotRows / 2);
    add_taps(taps.begin() + outer_taps.first, taps.end() - outer_taps.second, 0, kDotRows);
    add_taps(taps.end() - outer_taps.second, taps.end(), kDotRows / 2, kDotRows);
#pragma GCC unroll 16
    for (int i = 0; i < kDotRows * kDotVectors; ++i) {
      auto& sum = sums[i / kDotVectors][first + i % kDotVectors];
      sum = hn::Add(sum, Words::widened(partials[i]));
    }
  }

  void add_tap(int group, int x) {
    Tap tap{.group = group, .offset = x * channels_};
    bool is_used = false;
    for (int output = 0; output < kDotRows; ++output) {
      for (int input = 0; input < kDepth; ++input) {
        const int y = top_ + kDepth * group + input - output + op_.anchor_y;
        if (y < 0 || y >= op_.height) continue;
        tap.weights[output][input] = static_cast<Weight>(op_.weights.begin()[y * op_.width + x]);
        is_used = is_used || tap.weights[output][input] != 0;
      }
    }
    if (is_used) taps_.push_back(tap);
  }

  /// In a run, neither the positive nor the negative weights of any two rows add up past the most.
  void cut_into_runs(int most_weight) {
    using Totals = std::array<int, kDotRows * kDepth>;
    const auto with = [](Totals totals, const Tap& tap) {
      for (std::size_t i = 0; i < totals.size(); ++i) {
        const Weight weight = tap.weights[i / kDepth][i % kDepth];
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

  int32_t* row_of(int group) { return words_.row<int32_t>((oldest_ + group) % groups_); }

  void make_words(const RowCall& call, int group) {
    const In* rows[kDepth];
    // The first group may start above the window, where every weight is 0.
    for (int y = 0; y < kDepth; ++y)
      rows[y] = call.row<In>(std::max(top_ + kDepth * group + y, -op_.anchor_y)) - op_.anchor_x * channels_;
    int32_t* words = row_of(group);
    const int count = (call.width + op_.width - 1) * channels_;
    for (int index = 0; index < count; index += kDotStep) Words::interleave(rows, index, words);
  }

  const Convolve& op_;
  IntegerFinish finish_;
  int channels_;
  int groups_;
  int top_;  // the first group's first row; the last group ends with the last output's window
  int oldest_ = 0;
  int first_partial_ = 0;
  int32_t shortfall_ = 0;  // of every sum, from the centre of the samples and the start of the runs
  RowBuffer words_;
  std::vector<Tap> taps_;
  std::vector<std::span<const Tap>> runs_;
};

#ifdef IMGFILT_X86
constexpr bool kHasByteProducts = true;
#else
constexpr bool kHasByteProducts = false;
#endif

}  // namespace

int dot_depth(const Node& node) {
  constexpr double kLargestByteWeight = 64;  // two of them times white fit 16 bits
  const auto [least, greatest] = std::ranges::minmax(std::get<Convolve>(node.operation).weights);
  const double largest = std::max(-least, greatest);
  if (kHasByteProducts && node.input.type == SampleType::u8 && largest <= kLargestByteWeight) return 4;
  return size_of(node.input.type) <= 2 && largest <= INT16_MAX ? 2 : 0;
}

std::unique_ptr<RowKernel> make_dot_convolve(const Node& node, int max_width) {
  if constexpr (kHasByteProducts) {
    if (dot_depth(node) == 4) return std::make_unique<DotConvolve<Quads>>(node, max_width);
  }
  if (node.input.type == SampleType::u8)
    return std::make_unique<DotConvolve<Pairs<uint8_t>>>(node, max_width);
  return std::make_unique<DotConvolve<Pairs<uint16_t>>>(node, max_width);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_dot_convolve)

#if HWY_ONCE
namespace imgfilt::cpu {
HWY_EXPORT(dot_depth);
int dot_depth(const Node& node) { return HWY_DYNAMIC_DISPATCH(dot_depth)(node); }
}  // namespace imgfilt::cpu
#endif
