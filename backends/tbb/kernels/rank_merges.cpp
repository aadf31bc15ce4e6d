// Ranks in rectangles of middling size. It runs a MergePlan down each column of vectors.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/rank_merges.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/merge_plan.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <class V>
IMGFILT_BLOCK_INLINE void put_in_order(V& low, V& high) {
  const V least = hn::Min(low, high);
  high = hn::Max(low, high);
  low = least;
}

/// One round of Batcher's merge, for the places from kFirst up to kEnd.
template <int kDistance, int kFirst, int kEnd, class V>
HWY_INLINE void exchange_all(V* items) {
#pragma GCC unroll 16
  for (int place = kFirst; place < kEnd; ++place) {
    if ((place & kDistance) != 0) put_in_order(items[place], items[place + kDistance]);
  }
}

/// Merges the kBefore items before `items` with the kAfter from there on.
template <int kBefore, int kAfter, class V>
HWY_INLINE void merge_around(V* items) {
  exchange_all<8, -kBefore, kAfter - 8>(items);
  exchange_all<4, -kBefore, kAfter - 4>(items);
  exchange_all<2, -kBefore, kAfter - 2>(items);
  exchange_all<1, -kBefore, kAfter - 1>(items);
}

template <int kCount, class V>
HWY_INLINE void sort_all(V* items) {
  if constexpr (kCount > 1) {
    constexpr int kHalf = kCount / 2;
    sort_all<kHalf>(items);
    sort_all<kCount - kHalf>(items + kHalf);
    merge_around<kHalf, kCount - kHalf>(items + kHalf);
  }
}

template <class Sample>
class RankMerges final : public RowKernel {
 public:
  RankMerges(const Node& node, int /*max_width*/)
      : plan_(std::get<Rank>(node.operation)),
        halo_(node.halo()),
        channels_(node.input.channels()),
        slots_(static_cast<std::size_t>(plan_.slots) * kWide * sizeof(V), 1) {
    for (const MergeStep& step : plan_.steps) runs_.push_back(run_for(step));
  }

  void run(const RowCall& call) override {
    const std::size_t end = plan_.ends[static_cast<std::size_t>(call.rows - 1)];
    const MergeStep* steps = plan_.steps.data();
    const Run* runs = runs_.data();
    V* slots = slots_.row<V>(0);
    Column column{call.input - halo_.y, call, channels_, -halo_.x * channels_};
    for (; column.index < call.width * channels_; column.index += kWide * kLanes<Sample>) {
      for (std::size_t step = 0; step < end; ++step) runs[step](steps[step], slots, column);
    }
  }

 private:
  using V = Vector<Sample>;
  using Kind = MergeStep::Kind;
  /// The vectors in a slot: a cache line of them, which share the work of finding their places.
  static constexpr std::ptrdiff_t kWide = 64 / sizeof(V);
  /// The processor's own prefetching does not follow so many rows.
  static constexpr int kAhead = 128 / sizeof(Sample);

  struct Column {
    const std::byte* const* rows;  // from the first window's top
    RowCall call;
    int channels;
    int left;  // from a sample to its window's first
    int index = 0;
  };

  using Run = void (*)(const MergeStep&, V* slots, const Column&);

  template <int kCount>
  static void sort(const MergeStep& step, V* slots, const Column& column) {
    const std::ptrdiff_t channels = column.channels;
    const Sample* first =
        reinterpret_cast<const Sample*>(column.rows[step.a]) + column.index + column.left + step.b * channels;
    prefetch_bytes(first + kCount * channels + kAhead, 1);
#pragma GCC unroll 1
    for (V *out = slots + step.out * kWide, *end = out + kWide; out < end; ++out, first += kLanes<Sample>) {
      V items[kCount];
#pragma GCC unroll 16
      for (int i = 0; i < kCount; ++i) items[i] = keep_in_register(load_as<Sample>(first + i * channels));
      sort_all<kCount>(items);
#pragma GCC unroll 16
      for (int i = 0; i < kCount; ++i) out[i * kWide] = items[i];
    }
  }

  template <int kA, int kB>
  static void merge(const MergeStep& step, V* slots, const Column& /*column*/) {
    const std::ptrdiff_t stride = step.stride * kWide;
    const V* a = slots + step.a * kWide;
    const V* b = slots + step.b * kWide;
    V* out = slots + step.out * kWide;
    for (const V* end = out + step.count * kWide; out < end; ++a, ++b, ++out) {
      V items[kA + kB];
#pragma GCC unroll 16
      for (int i = 0; i < kA + kB; ++i)
        items[i] = keep_in_register(i < kA ? a[i * stride] : b[(i - kA) * stride]);
      merge_around<kA, kB>(items + kA);
#pragma GCC unroll 16
      for (int i = 0; i < kA + kB; ++i) out[i * stride] = items[i];
    }
  }

  static void exchange(const MergeStep& step, V* slots, const Column& /*column*/) {
    const std::ptrdiff_t stride = step.stride * kWide;
    for (V *low = slots + step.out * kWide, *end = low + step.count * kWide; low < end; ++low)
      put_in_order(*low, low[stride]);
  }

  /// Each slot is read and written once. Those of the next group that a round has touched stay in registers.
  template <int kGroup>
  static void finish(const MergeStep& step, V* slots, const Column& /*column*/) {
    constexpr int kHalf = kGroup / 2;
    const V lowest = splat<Sample>(std::numeric_limits<Sample>::min());
    const V highest = splat<Sample>(std::numeric_limits<Sample>::max());
    for (V *slot = slots + step.a * kWide, *end = slot - step.a_count * kWide; slot > end;)
      *--slot = keep_in_register(lowest);
    for (V *slot = slots + step.b * kWide, *end = slot + step.b_count * kWide; slot < end;)
      *slot++ = keep_in_register(highest);
    const std::ptrdiff_t length = step.count * kGroup * kWide;
#pragma GCC unroll 1
    for (V *first = slots + step.out * kWide, *last = first + kWide; first < last; ++first) {
      V items[kGroup + kHalf];
#pragma GCC unroll 8
      for (int i = 1; i < kHalf; ++i) items[i] = lowest;
      for (V* group = first; group < first + length; group += kGroup * kWide) {
#pragma GCC unroll 8
        for (int i = kHalf; i < kGroup + kHalf; ++i) items[i] = keep_in_register(group[i * kWide]);
        if constexpr (kGroup > 4) exchange_all<4, 4, kGroup>(items);
        if constexpr (kGroup > 2) exchange_all<2, 2, kGroup>(items);
        exchange_all<1, 1, kGroup>(items);
#pragma GCC unroll 8
        for (int i = 1; i <= kGroup; ++i) group[i * kWide] = items[i];
#pragma GCC unroll 8
        for (int i = 1; i < kHalf; ++i) items[i] = items[kGroup + i];
      }
    }
  }

  static void select(const MergeStep& step, V* slots, const Column& column) {
    const V* a = slots + step.a * kWide;
    const V* b = slots + step.b * kWide;
    V least[kWide];
    for (int k = 0; k < kWide; ++k) {
      least[k] =
          step.a_count != 0 ? a[step.count * kWide + k] : splat<Sample>(std::numeric_limits<Sample>::max());
      if (step.b_count != 0) least[k] = hn::Min(least[k], b[kWide + k]);
    }
    for (const V* end = a + step.count * kWide; a < end; a += kWide, b -= kWide) {
      for (int k = 0; k < kWide; ++k) least[k] = hn::Min(least[k], hn::Max(a[k], b[k]));
    }
    if (!column.call.stream)
      prefetch_bytes(reinterpret_cast<Sample*>(column.call.output[step.out]) + column.index + kAhead, 1);
    RowWriter<Sample>(column.call, column.channels, step.out).put_all(least, column.index);
  }

  template <int kCount = MergePlan::kLongestSort>
  static Run sort_for(int count) {
    if constexpr (kCount > 1) {
      if (count < kCount) return sort_for<kCount - 1>(count);
    }
    return sort<kCount>;
  }

  /// The first list is the longer one.
  template <int kA = MergePlan::kLongestList, int kB = kA>
  static Run merge_for(int a, int b) {
    if constexpr (kA == kB && kA > 1) {
      if (a < kA) return merge_for<kA - 1>(a, b);
    }
    if constexpr (kB > 0) {
      if (b < kB) return merge_for<kA, kB - 1>(a, b);
    }
    return merge<kA, kB>;
  }

  static Run run_for(const MergeStep& step) {
    if (step.kind == Kind::sort) return sort_for(step.a_count);
    if (step.kind == Kind::merge) return merge_for(step.a_count, step.b_count);
    if (step.kind == Kind::finish)
      return step.stride == 2 ? finish<2> : step.stride == 4 ? finish<4> : finish<8>;
    return step.kind == Kind::exchange ? exchange : select;
  }

  MergePlan plan_;
  std::vector<Run> runs_;  // for each step
  Halo halo_;
  int channels_;
  RowBuffer slots_;
};

}  // namespace

std::unique_ptr<RowKernel> make_rank_merges(const Node& node, int max_width) {
  return make_for_integer_input<RankMerges>(node, max_width);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_rank_merges)
