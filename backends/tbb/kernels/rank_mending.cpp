// A rank that leaves out voids, at nearly the speed of a plain one. Voids are given an extreme value, and a
// plain kernel ranks them with the rest. One of the two extremes makes that right for every window with a
// single void. Where a window has more, the result lies a few ranks away, and is found by stepping from
// sample to sample.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/rank_mending.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// Lanes hold a sample, and a count of the cells. If voids get the lowest value, the lanes hold complements
/// of the samples, so voids always come last and ranks are always mended downwards.
template <class Sample, class Lane>
class RankMending final : public RowKernel {
 public:
  RankMending(const Node& node, int max_width, Node rank_node, const Stage& plain)
      : rank_node_(std::move(rank_node)),
        plain_(plain.make_kernel(rank_node_, max_width)),
        halo_(node.halo()),
        channels_(node.input.channels()),
        batch_(plain.rows_per_call),
        held_(batch_ + 2 * halo_.y),
        margin_(round_up(halo_.x * channels_, static_cast<int>(kRowAlignment))),
        filled_(sizeof(Sample) * static_cast<std::size_t>(margin_ + (max_width + halo_.x) * channels_),
                held_),
        voids_(static_cast<std::size_t>(vectors_for(max_width)), held_),
        near_(static_cast<std::size_t>(vectors_for(max_width)), 1),
        rows_(static_cast<std::size_t>(held_)) {
    const auto& op = std::get<RankAcross>(node.operation);
    void_keys_ = void_keys_for<Sample>(op.nodata.value());
    for (const auto [dx, dy] : op.windows[0].cells()) cells_.push_back({dx * channels_, dy});
    const auto count = static_cast<int>(cells_.size());
    const auto rank_with = [&](int voids) { return RankAcross::rank_among(count - voids, op.percent); };
    is_flipped_ = rank_with(1) != rank_with(0);
    for (int voids = 0; voids <= count; ++voids)
      ranks_.push_back(static_cast<Lane>(is_flipped_ ? std::max(count - voids - 1, 0) - rank_with(voids)
                                                     : rank_with(voids)));
  }

  void run(const RowCall& call) override {
    for (int dy = -halo_.y; dy < batch_ + halo_.y; ++dy) {
      if (call.restart || dy >= halo_.y) fill_row(call, dy);
      rows_.begin()[dy + halo_.y] =
          filled_.row(place_of(call.y + dy)) + margin_ * std::ptrdiff_t{sizeof(Sample)};
    }
    RowCall filled = call;
    filled.input = rows_.data() + halo_.y;
    filled.inputs = &filled.input;
    filled.stream = false;
    plain_->run(filled);
    for (int row = 0; row < call.rows; ++row) mend_row(call, row);
  }

 private:
  using V = Vector<Lane>;
  using Samples = hn::Rebind<Sample, Tag<Lane>>;
  static constexpr int kCount = kLanes<Lane>;
  static constexpr Sample kLowest = std::numeric_limits<Sample>::min();
  static constexpr Sample kHighest = std::numeric_limits<Sample>::max();

  struct Cell {
    int offset;
    int dy;
  };

  int place_of(int y) const { return map_border(Border::wrap, y, held_); }
  /// How many vectors a window reaches to each side.
  int reach() const { return divide_up(halo_.x * channels_, kCount); }
  int vectors_for(int width) const { return divide_up(width * channels_, kCount) + 2 * reach(); }

  static HWY_INLINE auto voids_among(hn::Vec<Samples> samples, std::array<Sample, 2> keys) {
    const auto is_void = hn::Eq(samples, hn::Set(Samples{}, keys[0]));
    if constexpr (sizeof(Sample) == 4) return hn::Or(is_void, hn::Eq(samples, hn::Set(Samples{}, keys[1])));
    return is_void;
  }

  /// Copies a row with its voids filled, and counts them in each vector.
  HWY_NOINLINE void fill_row(const RowCall& call, int dy) {
    const Samples d;
    const Sample* const from = call.row<Sample>(dy);
    Sample* const to = filled_.row<Sample>(place_of(call.y + dy)) + margin_;
    uint8_t* counts = voids_.row<uint8_t>(place_of(call.y + dy));
    const auto filling = hn::Set(d, is_flipped_ ? kLowest : kHighest);
    const std::array<Sample, 2> keys = void_keys_;
    const auto fill_vector = [&](int at) IMGFILT_LOOP_BODY {
      const auto samples = hn::LoadU(d, from + at);
      const auto is_void = voids_among(samples, keys);
      hn::StoreU(hn::IfThenElse(is_void, filling, samples), d, to + at);
      *counts++ = static_cast<uint8_t>(hn::CountTrue(d, is_void));
    };
    // The first vector starts where the halo does, so it may overlap the second. Counts may be too high.
    const int first = -halo_.x * channels_;
    const int end = (call.width + halo_.x) * channels_;
    fill_vector(first);
    for (int at = (1 - reach()) * kCount; at < end; at += kCount) fill_vector(at);
  }

  /// Mends each vector whose windows together may hold two voids.
  HWY_NOINLINE void mend_row(const RowCall& call, int row) {
    const Tag<uint8_t> d;
    const int count = call.width * channels_;
    const int vectors = divide_up(count, kCount);
    const int side = 2 * reach() + 1;
    uint8_t* const columns = near_.row<uint8_t>(0);
    std::fill_n(columns, vectors + side, 0);
    for (int dy = -halo_.y; dy <= halo_.y; ++dy) {
      const uint8_t* counts = voids_.row<uint8_t>(place_of(call.y + row + dy));
      for (int at = 0; at < vectors + side; at += kLanes<uint8_t>)
        hn::Store(hn::SaturatedAdd(hn::Load(d, columns + at), hn::Load(d, counts + at)), d, columns + at);
    }
    for (int at = 0; at < vectors; at += kLanes<uint8_t>) {
      auto sum = hn::Zero(d);
      for (int across = 0; across < side; ++across)
        sum = hn::SaturatedAdd(sum, hn::LoadU(d, columns + at + across));
      std::uint64_t crowded = 0;
      hn::StoreMaskBits(d, hn::Gt(sum, hn::Set(d, 1)), reinterpret_cast<uint8_t*>(&crowded));
      for (; crowded != 0; crowded &= crowded - 1) {
        const int index = (at + std::countr_zero(crowded)) * kCount;
        if (index < count) mend_vector(call, row, index);
      }
    }
  }

  HWY_INLINE void mend_vector(const RowCall& call, int row, int index) {
    const Tag<Lane> d;
    const int valid = std::min(kCount, call.width * channels_ - index);
    V voids = hn::Zero(d);
    for (const Cell cell : cells_) {
      const V samples = load_as<Lane>(call.row<Sample>(row + cell.dy) + index + cell.offset);
      auto is_void = hn::Eq(samples, splat<Lane>(void_keys_[0]));
      if constexpr (sizeof(Sample) == 4)
        is_void = hn::Or(is_void, hn::Eq(samples, splat<Lane>(void_keys_[1])));
      voids = hn::IfThenElse(is_void, hn::Add(voids, splat<Lane>(1)), voids);
    }
    voids = hn::IfThenElseZero(hn::FirstN(d, static_cast<std::size_t>(valid)), voids);
    if (hn::AllFalse(d, hn::Gt(voids, splat<Lane>(1)))) return;
    alignas(kRowAlignment) Lane lanes[kCount];
    hn::Store(voids, d, lanes);
    for (Lane& lane : lanes) lane = ranks_.begin()[lane];
    const V ranks = hn::Load(d, lanes);

    Sample* const out = reinterpret_cast<Sample*>(call.output[row]) + index;
    Sample results[kCount] = {};
    std::copy_n(out, valid, results);
    // A step costs as much as a bit of a search does.
    const V steps = hn::Sub(splat<Lane>(ranks_[0]), ranks);
    const V found =
        hn::AllFalse(d, hn::Gt(steps, splat<Lane>(8 * sizeof(Sample))))
            ? step_down(row, index, flipped(load_as<Lane>(results)), ranks, hn::Gt(steps, hn::Zero(d)))
            : search(row, index, ranks);
    constexpr auto kNoSample = kLargestKey<std::conditional_t<sizeof(Sample) == 4, float, Sample>>;
    hn::Store(
        hn::IfThenElse(hn::Eq(voids, splat<Lane>(cells_.size())), splat<Lane>(kNoSample), flipped(found)), d,
        lanes);
    for (int lane = 0; lane < valid; ++lane) out[lane] = static_cast<Sample>(lanes[lane]);
  }

  HWY_INLINE V flipped(V samples) const {
    return hn::Xor(samples, splat<Lane>(is_flipped_ ? kLowest ^ kHighest : 0));
  }

  /// Counts the samples of each window that are below `limit`, and finds the greatest of those.
  HWY_INLINE V count_below(int row, int index, V limit, V& greatest) const {
    const std::byte* const* rows = rows_.data() + halo_.y + row;
    V count = splat<Lane>(0);
    greatest = splat<Lane>(kLowest);
    for (const Cell cell : cells_) {
      const V samples =
          flipped(load_as<Lane>(reinterpret_cast<const Sample*>(rows[cell.dy]) + index + cell.offset));
      const auto is_below = hn::Lt(samples, limit);
      count = hn::IfThenElse(is_below, hn::Add(count, splat<Lane>(1)), count);
      greatest = hn::IfThenElse(is_below, hn::Max(greatest, samples), greatest);
    }
    return count;
  }

  /// Lowers the results of the lanes that are `too_high`, until at most `ranks` samples are below them.
  HWY_INLINE V step_down(int row, int index, V results, V ranks, hn::Mask<Tag<Lane>> too_high) const {
    while (!hn::AllFalse(Tag<Lane>{}, too_high)) {
      V next;
      const V below = count_below(row, index, results, next);
      results = hn::IfThenElse(hn::And(too_high, hn::Gt(below, ranks)), next, results);
      // At least one of the samples that were counted is not below the next.
      too_high = hn::And(too_high, hn::Gt(below, hn::Add(ranks, splat<Lane>(1))));
    }
    return results;
  }

  /// Finds the results a bit at a time.
  HWY_INLINE V search(int row, int index, V ranks) const {
    V results = splat<Lane>(kLowest);
    for (std::uint32_t bit = 1U << (8 * sizeof(Sample) - 1); bit != 0; bit >>= 1) {
      V unused;
      const V guesses = hn::Xor(results, splat<Lane>(bit));
      results = hn::IfThenElse(hn::Gt(count_below(row, index, guesses, unused), ranks), results, guesses);
    }
    return results;
  }

  Node rank_node_;
  std::unique_ptr<RowKernel> plain_;
  Halo halo_;
  int channels_;
  int batch_;
  int held_;
  int margin_;        // samples before a filled row's first column
  RowBuffer filled_;  // a ring of rows
  RowBuffer voids_;   // for each of those, a count for each vector
  RowBuffer near_;    // sums of those counts over a window's height
  std::vector<const std::byte*> rows_;
  std::vector<Cell> cells_;
  std::vector<Lane> ranks_;  // by the count of voids
  std::array<Sample, 2> void_keys_{};
  bool is_flipped_ = false;
};

}  // namespace

std::unique_ptr<RowKernel> make_rank_mending(const Node& node, int max_width, const Node& rank_node,
                                             const Stage& plain) {
  if (node.input.type == SampleType::i32)
    return std::make_unique<RankMending<int32_t, int32_t>>(node, max_width, rank_node, plain);
  if (node.input.type == SampleType::u16)
    return std::make_unique<RankMending<uint16_t, uint16_t>>(node, max_width, rank_node, plain);
  if (std::get<Rank>(rank_node.operation).window.area() <= UINT8_MAX)
    return std::make_unique<RankMending<uint8_t, uint8_t>>(node, max_width, rank_node, plain);
  return std::make_unique<RankMending<uint8_t, uint16_t>>(node, max_width, rank_node, plain);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt::cpu {
HWY_EXPORT(make_rank_mending);
std::unique_ptr<RowKernel> make_rank_mending(const Node& node, int max_width, const Node& rank_node,
                                             const Stage& plain) {
  return HWY_DYNAMIC_DISPATCH(make_rank_mending)(node, max_width, rank_node, plain);
}
}  // namespace imgfilt::cpu
#endif
