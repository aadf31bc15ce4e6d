// Any rank of any cells, which are first copied side by side. A few go through Batcher's sorting network,
// less the steps that the rank does not depend on. Of many, the result is found a bit at a time, by counting.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/rank_network.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

struct Exchange {
  int low;
  int high;
};

/// Knuth's merge exchange (The Art of Computer Programming, 5.2.2, Algorithm M), for any count.
std::vector<Exchange> selecting(int count, Span ranks) {
  std::vector<Exchange> all;
  const int top = static_cast<int>(std::bit_ceil(static_cast<unsigned>(count))) / 2;
  for (int p = top; p > 0; p /= 2) {
    for (int q = top, r = 0, distance = p; distance > 0; distance = q - p, q /= 2, r = p) {
      for (int i = 0; i + distance < count; ++i) {
        if ((i & p) == r) all.push_back({i, i + distance});
      }
    }
  }
  std::vector<Exchange> needed;
  std::vector<bool> matters(static_cast<std::size_t>(count));
  const auto slot = matters.begin();
  std::fill(slot + ranks.begin, slot + ranks.end, true);
  for (auto step = all.rbegin(); step != all.rend(); ++step) {
    if (!slot[step->low] && !slot[step->high]) continue;
    slot[step->low] = slot[step->high] = true;
    needed.push_back(*step);
  }
  return {needed.rbegin(), needed.rend()};
}

/// Lanes hold a sample, and a count of the cells.
template <class Sample, class Lane>
class RankOfCells final : public RowKernel {
 public:
  RankOfCells(const Node& node, const RankAcross& op, int rank)
      : cells_(op.cells()),
        count_(static_cast<int>(cells_.size())),
        rank_(rank),
        channels_(node.input.channels()),
        slots_(cells_.size() * kStep * sizeof(Lane), 1) {
    if (op.nodata) {
      void_keys_ = void_keys_for<Sample>(*op.nodata);
      for (int voids = 0; voids <= count_; ++voids)
        ranks_.push_back(static_cast<Lane>(RankAcross::rank_among(count_ - voids, op.percent)));
    }
    if (count_ <= most_network_cells(node)) steps_ = selecting(count_, {op.nodata ? 0 : rank, rank + 1});
  }

  void run(const RowCall& call) override {
    const RowWriter<Sample> writer(call, channels_);
    for_each_step<Sample, kStep>(call, writer.count(), [&](int index) IMGFILT_LOOP_BODY {
      Block<Lane> ranks;
      Block<Lane> results;
      ranks_.empty() ? gather<false>(call, index, ranks) : gather<true>(call, index, ranks);
      steps_.empty() ? count_below(ranks, results) : sort(ranks, results);
      for (int k = 0; k < kUnroll; ++k) {
        if constexpr (std::is_same_v<Sample, Lane>)
          writer.put(results[k], index + k * kCount);
        else
          writer.put(hn::DemoteTo(hn::Rebind<Sample, Tag<Lane>>{}, hn::BitCast(Tag<int16_t>{}, results[k])),
                     index + k * kCount);
      }
    });
  }

 private:
  static constexpr int kCount = kLanes<Lane>;
  static constexpr int kStep = kUnroll * kCount;
  static constexpr auto kLargest = kLargestKey<std::conditional_t<sizeof(Sample) == 4, float, Sample>>;

  /// A void takes the largest key, and lowers the rank that is sought.
  template <bool kHasVoids>
  IMGFILT_BLOCK_INLINE void gather(const RowCall& call, int index, Block<Lane>& ranks) {
    const Tag<Lane> d;
    Lane* slot = slots_.row<Lane>(0);
    for (int k = 0; k < kUnroll; ++k) ranks[k] = splat<Lane>(kHasVoids ? 0 : rank_);
    for (const auto [input, dx, dy] : cells_) {
      const auto* from = reinterpret_cast<const Sample*>(call.inputs[input][dy]) + index + dx * channels_;
      for (int k = 0; k < kUnroll; ++k, slot += kCount) {
        auto keys = load_as<Lane>(from + k * kCount);
        if constexpr (kHasVoids) {
          auto is_void = hn::Eq(keys, splat<Lane>(void_keys_[0]));
          if constexpr (sizeof(Sample) == 4)
            is_void = hn::Or(is_void, hn::Eq(keys, splat<Lane>(void_keys_[1])));
          ranks[k] = hn::IfThenElse(is_void, hn::Add(ranks[k], splat<Lane>(1)), ranks[k]);
          keys = hn::IfThenElse(is_void, splat<Lane>(kLargest), keys);
        }
        hn::Store(keys, d, slot);
      }
    }
    if constexpr (kHasVoids) {
      alignas(kRowAlignment) Lane lanes[kStep];
      for (int k = 0; k < kUnroll; ++k) hn::Store(ranks[k], d, lanes + k * kCount);
      for (Lane& lane : lanes) lane = ranks_.begin()[lane];
      for (int k = 0; k < kUnroll; ++k) ranks[k] = hn::Load(d, lanes + k * kCount);
    }
  }

  IMGFILT_BLOCK_INLINE void sort(const Block<Lane>& ranks, Block<Lane>& results) {
    const Tag<Lane> d;
    Lane* const slots = slots_.row<Lane>(0);
    for (const Exchange step : steps_) {
      Lane* low = slots + step.low * kStep;
      Lane* high = slots + step.high * kStep;
      for (int at = 0; at < kStep; at += kCount) {
        const auto a = hn::Load(d, low + at);
        const auto b = hn::Load(d, high + at);
        hn::Store(hn::Min(a, b), d, low + at);
        hn::Store(hn::Max(a, b), d, high + at);
      }
    }
    for (int k = 0; k < kUnroll; ++k) results[k] = hn::Load(d, slots + rank_ * kStep + k * kCount);
    for (int rank = 0; !ranks_.empty() && rank < rank_; ++rank) {
      for (int k = 0; k < kUnroll; ++k) {
        results[k] = hn::IfThenElse(hn::Eq(ranks[k], splat<Lane>(rank)),
                                    hn::Load(d, slots + rank * kStep + k * kCount), results[k]);
      }
    }
  }

  IMGFILT_BLOCK_INLINE void count_below(const Block<Lane>& ranks, Block<Lane>& results) {
    for (int k = 0; k < kUnroll; ++k) results[k] = splat<Lane>(std::numeric_limits<Sample>::min());
    for (std::uint32_t bit = 1U << (8 * sizeof(Sample) - 1); bit != 0; bit >>= 1) {
      Block<Lane> guesses;
      Block<Lane> below;
      for (int k = 0; k < kUnroll; ++k)
        guesses[k] = hn::Xor(results[k], splat<Lane>(bit)), below[k] = splat<Lane>(0);
      const Lane* slot = slots_.row<Lane>(0);
      for (int cell = 0; cell < count_; ++cell) {
        for (int k = 0; k < kUnroll; ++k, slot += kCount) {
          below[k] = hn::IfThenElse(hn::Lt(hn::Load(Tag<Lane>{}, slot), guesses[k]),
                                    hn::Add(below[k], splat<Lane>(1)), below[k]);
        }
      }
      for (int k = 0; k < kUnroll; ++k)
        results[k] = hn::IfThenElse(hn::Gt(below[k], ranks[k]), results[k], guesses[k]);
    }
  }

  std::vector<Cell> cells_;
  int count_;
  int rank_;  // where there are no voids
  int channels_;
  std::array<Sample, 2> void_keys_{};
  std::vector<Lane> ranks_;  // by the count of voids; empty if there can be none
  std::vector<Exchange> steps_;
  RowBuffer slots_;
};

}  // namespace

std::unique_ptr<RowKernel> make_rank_network(const Node& node, int /*max_width*/) {
  const auto* flat = std::get_if<Rank>(&node.operation);
  const RankAcross op = flat != nullptr ? RankAcross{{flat->window}} : std::get<RankAcross>(node.operation);
  const auto cells = static_cast<int>(op.cells().size());
  const int rank = flat != nullptr ? flat->rank : RankAcross::rank_among(cells, op.percent);
  if (node.input.type == SampleType::i32)
    return std::make_unique<RankOfCells<int32_t, int32_t>>(node, op, rank);
  if (node.input.type == SampleType::u16)
    return std::make_unique<RankOfCells<uint16_t, uint16_t>>(node, op, rank);
  if (cells <= UINT8_MAX) return std::make_unique<RankOfCells<uint8_t, uint8_t>>(node, op, rank);
  return std::make_unique<RankOfCells<uint8_t, uint16_t>>(node, op, rank);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_rank_network)
