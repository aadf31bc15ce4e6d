// Ranks of bytes in any window, by counting. A result is above a level if no more than `rank` of the window's
// samples are at or below it. Each sample becomes a byte whose bits compare it with eight levels, and the
// counts are kept a bit to a vector, so one logic instruction works on eight levels of a vector of pixels.
// As the window moves down, only the cells along its edges are counted in and out. A tile takes one such pass
// for every eight levels that its results span, and most tiles span few. Where they span many, as along the
// strokes of a scanned page, a rectangle is handed to a kernel whose cost is the same on any picture.

#include <cstring>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/rank_counts.cpp"
#include "backends/tbb/algorithms.h"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

using Bytes = Vector<uint8_t>;

constexpr int kWidth = kLanes<uint8_t>;

constexpr int kLevels = 8;
/// Cells are counted this many at a time. The last batch of a window's edge may be one or more quarters.
constexpr int kBatch = 16;

/// Adds two bits to `sum`, and returns the carry.
HWY_INLINE Bytes add_bits(Bytes& sum, Bytes a, Bytes b) {
#if IMGFILT_AVX512
  const Bytes carry{_mm512_ternarylogic_epi32(sum.raw, a.raw, b.raw, 0xE8)};
  sum = hn::Xor3(sum, a, b);
#else
  const Bytes either = hn::Xor(a, b);
  const Bytes carry = hn::Or(hn::And(a, b), hn::And(sum, either));
  sum = hn::Xor(sum, either);
#endif
  return carry;
}

/// A signed number of kBits for each bit of a vector.
template <int kBits>
class Counts {
 public:
  HWY_INLINE explicit Counts(int start) {
    for (int bit = 0; bit < kBits; ++bit) planes_[bit] = splat<uint8_t>((start >> bit & 1) * 255);
  }

  HWY_INLINE Bytes are_negative() const { return planes_[kBits - 1]; }

  /// A batch of cells from `origin`.
  HWY_INLINE void add(const uint8_t* origin, const int* cells) {
    carry_up(add_tree<3>(origin, cells), splat<uint8_t>(255));
  }

  /// Subtracting cells is adding them to the complement, whose carry is a borrow.
  HWY_INLINE void exchange(const uint8_t* origin, const int* entering, const int* leaving, int cells) {
    const Bytes carry = add_quarters(origin, entering, cells);
    for (int bit = 0; bit < 4; ++bit) planes_[bit] = hn::Not(planes_[bit]);
    const Bytes borrow = add_quarters(origin, leaving, cells);
    for (int bit = 0; bit < 4; ++bit) planes_[bit] = hn::Not(planes_[bit]);
    carry_up(hn::Xor(carry, borrow), carry);
  }

 private:
  /// Adds the quarters of a batch that hold `count` cells, and returns the carry out of the fourth bit.
  HWY_INLINE Bytes add_quarters(const uint8_t* origin, const int* cells, int count) {
    const Bytes none = splat<uint8_t>(0);
    const auto one_quarter = [&](const int* first) IMGFILT_LOOP_BODY {
      return add_bits(planes_[2], add_tree<1>(origin, first), none);
    };
    if (count <= 4) return add_bits(planes_[3], one_quarter(cells), none);
    const Bytes half = add_tree<2>(origin, cells);
    if (count <= 8) return add_bits(planes_[3], half, none);
    return add_bits(planes_[3], half, count <= 12 ? one_quarter(cells + 8) : add_tree<2>(origin, cells + 8));
  }

  /// Harley and Seal's tree of adders. It takes 2^(kBit + 1) cells, and returns the carry out of that bit.
  template <int kBit>
  HWY_INLINE Bytes add_tree(const uint8_t* origin, const int* cells) {
    if constexpr (kBit == 0) {
      return add_bits(planes_[0], keep_in_register(load_as<uint8_t>(origin + cells[0])),
                      keep_in_register(load_as<uint8_t>(origin + cells[1])));
    } else {
      const Bytes first = add_tree<kBit - 1>(origin, cells);
      return add_bits(planes_[kBit], first, add_tree<kBit - 1>(origin, cells + (1 << kBit)));
    }
  }

  /// Where `changes` is set, adds 16 if `rises` is too, and else takes 16 away.
  HWY_INLINE void carry_up(Bytes changes, Bytes rises) {
    for (int bit = 4; bit < kBits; ++bit) {
      planes_[bit] = hn::Xor(planes_[bit], changes);
      changes = hn::And(changes, hn::Xor(planes_[bit], rises));
    }
  }

  Bytes planes_[kBits];
};

/// The span from the first marked row among `rows` to the last.
Span hull_of(const bool* is_marked, Span rows) {
  const std::string_view marks(reinterpret_cast<const char*>(is_marked), static_cast<std::size_t>(rows.end));
  const std::size_t first = marks.find('\1', static_cast<std::size_t>(rows.begin));
  if (first == std::string_view::npos) return {};
  return {static_cast<int>(first), static_cast<int>(marks.rfind('\1')) + 1};
}

template <int kBits>
class RankCounts final : public RowKernel {
 public:
  explicit RankCounts(const Node& node)
      : op_(std::get<Rank>(node.operation)),
        halo_(op_.halo()),
        channels_(node.input.channels()),
        read_(round_up(kWidth + 2 * halo_.x, kWidth)),
        pitch_(read_ + kWidth),
        planes_(static_cast<std::size_t>(pitch_) * static_cast<std::size_t>(kRankCountsRows + 2 * halo_.y),
                1 + channels_) {
    // Batches are filled up with the vector of zeros that ends each row of bits.
    const auto places = [&](const std::vector<Offset>& cells) {
      std::vector<int> all(round_up<std::size_t>(cells.size(), kBatch), read_);
      std::ranges::transform(cells, all.begin(),
                             [&](Offset cell) { return (cell.dy + halo_.y) * pitch_ + cell.dx + halo_.x; });
      return all;
    };
    const auto [entering, leaving] = op_.window.entering_and_leaving();
    cells_ = places(op_.window.cells());
    entering_ = places(entering);
    leaving_ = places(leaving);
    changes_ = static_cast<int>(entering.size());
    if (op_.window.is_rectangle())
      steady_ = (merges_ ? cpu::make_rank_merges : cpu::make_rank_histogram)(node, kRankHistogramColumns);
  }

  void run(const RowCall& call) override {
    // The rows of passes that take as long as the steady kernel does for one tile. Cheap tiles save some up.
    const int allowance =
        call.rows * channels_ * (merges_ ? op_.window.area() / 2 : 5 * kWidth) / (12 + halo_.x + halo_.y);
    rows_allowed_ = allowance;
    // Each failure in a row hands over more columns, so that a busy picture wastes few passes.
    int handed = 0;
    for (int left = 0; left < call.width;) {
      rows_allowed_ = steady_ ? std::min(rows_allowed_ + allowance, 3 * allowance) : INT32_MAX;
      const bool is_done = count_tile(call, left, std::min(kWidth, call.width - left));
      handed = is_done ? 0 : std::clamp(3 * handed, 128, kRankHistogramColumns);
      if (!is_done) hand_over(call, left, std::min(handed, call.width - left));
      left += is_done ? kWidth : handed;
    }
  }

 private:
  /// The rows in which some result may lie past the levels of a pass.
  struct Unsettled {
    Span below;
    Span above;
  };

  void hand_over(const RowCall& call, int left, int width) {
    std::vector<const std::byte*> input(call.input - halo_.y, call.input + call.rows + halo_.y);
    std::vector<std::byte*> output(call.output, call.output + call.rows);
    for (const std::byte*& row : input) row += left * channels_;
    for (std::byte*& row : output) row += left * channels_;
    // Merges work on whole tiles of rows.
    input.resize(input.size() + kRankCountsRows, input.back());
    for (int y = 0, rows = merges_ ? call.rows : 1; y < call.rows; y += rows) {
      steady_->run({.input = input.data() + halo_.y + y,
                    .output = output.data() + y,
                    .y = call.y + y,
                    .rows = rows,
                    .width = width,
                    .restart = y == 0});
    }
    rows_allowed_ = 0;
  }

  /// Returns false if the tile needs more passes than are allowed, and so is left unfinished.
  bool count_tile(const RowCall& call, int left, int width) {
    copy_tile(call, left, width);
    const bool joins = channels_ <= kMaxChannels;
    for (int c = 0; c < channels_; ++c) {
      samples_ = planes_.row<uint8_t>(1 + c);
      results_ = all_results_[joins ? c : 0];
      rank_tile(call.rows, width);
      if (rows_allowed_ < 0) return false;
      for (int y = 0; y < call.rows && !joins; ++y)
        copy_spaced(results_[y], 1, width, output_at(call, left, y) + c, channels_);
    }
    for (int y = 0; y < call.rows && joins; ++y) {
      join_channels(all_results_[0][y], sizeof all_results_[0], channels_, width, output_at(call, left, y));
      prefetch_bytes(output_at(call, left + kWidth, y), kWidth * channels_ + 63);
    }
    return true;
  }

  uint8_t* output_at(const RowCall& call, int x, int y) const {
    return reinterpret_cast<uint8_t*>(call.output[y]) + x * channels_;
  }

  /// Copied together, a tile's rows also share memory pages.
  void copy_tile(const RowCall& call, int left, int width) {
    for (int y = 0; y < call.rows + 2 * halo_.y; ++y) {
      split_channels(call.row<uint8_t>(y - halo_.y) + (left - halo_.x) * channels_, channels_,
                     width + 2 * halo_.x, planes_.row<uint8_t>(1) + y * pitch_,
                     planes_.row(1) - planes_.row(0));
      prefetch_bytes(call.row<uint8_t>(y - halo_.y) + (left - halo_.x + read_) * channels_,
                     kWidth * std::min(channels_, kMaxChannels) + 63);
    }
  }

  /// Starts at a sample in the tile's middle, and goes up and down from there.
  void rank_tile(int rows, int width) {
    const int start = std::clamp(samples_[(rows / 2 + halo_.y) * pitch_ + width / 2 + halo_.x] - kLevels / 2,
                                 0, 256 - kLevels);
    std::memset(results_, start, sizeof all_results_[0]);
    Unsettled left = pass(start, 0, {0, rows}, width);
    for (int level = start + kLevels; !left.above.empty() && rows_allowed_ >= 0; level += kLevels)
      left.above = pass(level, 0, left.above, width).above;
    for (int level = start - kLevels; !left.below.empty() && level > -kLevels && rows_allowed_ >= 0;
         level -= kLevels)
      left.below = pass(level, kLevels, left.below, width).below;
  }

  /// Adds to each result how many of eight levels it is above, less `taken`. Levels may lie outside 0..255.
  HWY_NOINLINE Unsettled pass(int level, int taken, Span rows, int width) {
    rows_allowed_ -= rows.size() + halo_.y;
    const Tag<uint8_t> d;
    // Bit k says that the sample is at or below `level + k`.
    alignas(16) uint8_t codes[16] = {};
    for (int above = 0; above < kLevels; ++above)
      codes[above] = static_cast<uint8_t>(255 << (above - std::min(level, 0)));
    const Bytes table = hn::LoadDup128(d, codes);
    const Bytes lowest = splat<uint8_t>(std::max(level, 0));
    const uint8_t* samples = samples_;
    uint8_t* bits = planes_.row<uint8_t>(0);
    const int pitch = pitch_;
    for (int row = rows.begin * pitch, end = (rows.end + 2 * halo_.y) * pitch, read = read_; row < end;
         row += pitch) {
      for (int at = row; at < row + read; at += kWidth) {
        const Bytes above =
            hn::Min(hn::SaturatedSub(hn::Load(d, samples + at), lowest), splat<uint8_t>(kLevels));
        hn::Store(hn::TableLookupBytes(table, above), d, bits + at);
      }
    }

    Counts<kBits> counts(-op_.rank - 1);
    const uint8_t* origin = bits + rows.begin * pitch;
    for (std::size_t cell = 0; cell < cells_.size(); cell += kBatch) counts.add(origin, &cells_[cell]);
    const auto inside = hn::FirstN(d, static_cast<std::size_t>(width));
    const int* entering = entering_.data();
    const int* leaving = leaving_.data();
    const int changes = changes_;
    // A branch on these, row by row, would often be mispredicted.
    bool goes_below[kRankCountsRows];
    bool goes_above[kRankCountsRows];
    uint8_t(*const results)[kWidth] = results_;
    for (int y = rows.begin;;) {
      const Bytes passed = hn::PopulationCount(counts.are_negative());
      hn::StoreU(hn::Add(hn::LoadU(d, results[y]), hn::Sub(passed, splat<uint8_t>(taken))), d, results[y]);
      goes_below[y] = !hn::AllFalse(d, hn::And(inside, hn::Eq(passed, hn::Zero(d))));
      goes_above[y] = !hn::AllFalse(d, hn::And(inside, hn::Eq(passed, splat<uint8_t>(kLevels))));
      if (++y == rows.end) return {hull_of(goes_below, rows), hull_of(goes_above, rows)};
      origin += pitch;
      for (int cell = 0; cell < changes; cell += kBatch)
        counts.exchange(origin, entering + cell, leaving + cell, changes - cell);
    }
  }

  const Rank& op_;
  Halo halo_;
  int channels_;
  int read_;  // of each row of the tile
  int pitch_;
  RowBuffer planes_;  // the bits for this pass, and then the tile's channels
  const uint8_t* samples_ = nullptr;
  bool merges_ = op_.window.area() <= kMostSteadyMergeCells && suits_rank_merges(op_);
  std::unique_ptr<RowKernel> steady_;  // merges, or else histograms
  int rows_allowed_ = 0;               // rows of passes left before `steady_` takes over
  std::vector<int> cells_;
  std::vector<int> entering_;
  std::vector<int> leaving_;
  int changes_ = 0;  // the cells in `entering_` and in `leaving_`, without the padding
  uint8_t all_results_[kMaxChannels][kRankCountsRows][kWidth] = {};
  uint8_t (*results_)[kWidth] = nullptr;  // of the current channel
};

}  // namespace

std::unique_ptr<RowKernel> make_rank_counts(const Node& node, int /*max_width*/) {
  if (std::get<Rank>(node.operation).window.area() < 1024) return std::make_unique<RankCounts<11>>(node);
  return std::make_unique<RankCounts<17>>(node);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_rank_counts)
