// Ranks of u8 in large rectangles, after Perreault and Hébert, "Median Filtering in Constant Time" (2007).
// Every column keeps a histogram of its upper four bits, and for each of those one of the lower four. The
// window's coarse histogram slides with it; a fine one catches up only when the median falls in it. All are
// cumulative, so finding a rank is one comparison and a count.

#include <array>
#include <vector>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/rank_histogram.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

constexpr int kBins = 16;

/// A column has at most 255 samples.
struct alignas(kBins) ColumnCounts {
  uint8_t counts[kBins];
};

/// What one sample in each bin adds to a cumulative histogram.
constexpr auto kSteps = [] {
  std::array<ColumnCounts, kBins> steps{};
  for (std::size_t bin = 0; bin < kBins; ++bin)
    std::fill(steps[bin].counts + bin, steps[bin].counts + kBins, 1);
  return steps;
}();

using ColumnTag = hn::Full128<uint8_t>;

HWY_INLINE hn::Vec<ColumnTag> load(const ColumnCounts& column) {
  return hn::Load(ColumnTag{}, column.counts);
}

HWY_INLINE void add(ColumnCounts& column, hn::Vec<ColumnTag> change) {
  hn::Store(hn::Add(load(column), change), ColumnTag{}, column.counts);
}

HWY_INLINE void subtract(ColumnCounts& column, hn::Vec<ColumnTag> change) {
  hn::Store(hn::Sub(load(column), change), ColumnTag{}, column.counts);
}

/// A window has at most 255² samples. Counts are offset by -32768, since only signed comparison is cheap.
class WindowCounts {
 public:
  static constexpr int kZero = -32768;

  HWY_INLINE WindowCounts() = default;

  HWY_INLINE void clear() {
    for (auto& part : parts_) part = hn::Set(D{}, kZero);
  }

  HWY_INLINE void add(const ColumnCounts& column) {
    for (int part = 0; part < kParts; ++part) parts_[part] = hn::Add(parts_[part], widened(column, part));
  }

  HWY_INLINE void slide(const ColumnCounts& entering, const ColumnCounts& leaving) {
    for (int part = 0; part < kParts; ++part)
      parts_[part] = hn::Add(parts_[part], hn::Sub(widened(entering, part), widened(leaving, part)));
  }

  /// The bin of the sample that has `rank` samples before it.
  HWY_INLINE int bin_of(int rank) const {
    const auto limit = hn::Set(D{}, static_cast<int16_t>(rank + 1 + kZero));
    std::size_t bin = 0;
    for (const auto& part : parts_) bin += hn::CountTrue(D{}, hn::Lt(part, limit));
    return static_cast<int>(bin);
  }

  HWY_INLINE void store(int16_t* counts) const {
    for (int part = 0; part < kParts; ++part) hn::StoreU(parts_[part], D{}, counts + part * kPartBins);
  }

 private:
  using D = hn::CappedTag<int16_t, kBins>;
  static constexpr int kPartBins = static_cast<int>(hn::MaxLanes(D{}));
  static constexpr int kParts = kBins / kPartBins;

  static HWY_INLINE hn::Vec<D> widened(const ColumnCounts& column, int part) {
    return hn::PromoteTo(D{}, hn::Load(hn::Rebind<uint8_t, D>{}, column.counts + part * kPartBins));
  }

  hn::Vec<D> parts_[kParts];
};

class RankHistogram final : public RowKernel {
 public:
  RankHistogram(const Node& node, int max_width)
      : size_(2 * node.halo().x + 1),
        radius_y_(node.halo().y),
        rank_(std::get<Rank>(node.operation).rank),
        channels_(node.input.channels()),
        pitch_((max_width + size_) | 1),
        columns_(static_cast<std::size_t>(channels_ * (kBins + 1) * pitch_)),
        last_top_(static_cast<std::size_t>(channels_ * pitch_)) {}

  void run(const RowCall& call) override {
    const int radius = radius_y_;
    const int count = call.width + size_ - 1;
    if (call.restart) std::ranges::fill(columns_, ColumnCounts{});
    if (call.upcoming != nullptr) prefetch_bytes(call.upcoming[0], count * channels_);
    const auto row = [&](int dy) { return call.row<uint8_t>(dy) - size_ / 2 * channels_; };
    for (int c = 0; c < channels_; ++c) {
      ColumnCounts* coarse = columns_.data() + c * (kBins + 1) * pitch_;
      for (int dy = -radius; call.restart && dy <= radius; ++dy)
        count_row<false>(row(dy) + c, nullptr, count, coarse);
      if (!call.restart) count_row<true>(row(radius) + c, last_top_.data() + c, count, coarse);
      find_ranks(coarse, call.width, reinterpret_cast<uint8_t*>(call.output[0]) + c);
    }
    std::copy_n(row(-radius), count * channels_, last_top_.begin());
  }

 private:
  /// The fine histograms of bin b follow the coarse ones, at (b + 1) * pitch.
  template <bool kSlides>
  HWY_INLINE void count_row(const uint8_t* entering, const uint8_t* leaving, int count,
                            ColumnCounts* column) const {
    const std::size_t pitch = static_cast<std::size_t>(pitch_);
    const std::ptrdiff_t channels = channels_;
    for (std::ptrdiff_t at = 0; at < count * channels; at += channels, ++column) {
      ColumnCounts* fine = column + pitch;
      const std::size_t in = entering[at];
      auto change = load(kSteps[in / kBins]);
      add(fine[in / kBins * pitch], load(kSteps[in % kBins]));
      if constexpr (kSlides) {
        const std::size_t out = leaving[at];
        change = hn::Sub(change, load(kSteps[out / kBins]));
        subtract(fine[out / kBins * pitch], load(kSteps[out % kBins]));
      }
      add(*column, change);
    }
  }

  HWY_NOINLINE void find_ranks(const ColumnCounts* columns, int width, uint8_t* output) const {
    const int size = size_;
    const std::ptrdiff_t pitch = pitch_;
    const std::ptrdiff_t channels = channels_;
    const int rank = rank_;
    WindowCounts coarse;
    coarse.clear();
    for (int x = 0; x < size; ++x) coarse.add(columns[x]);
    WindowCounts fine[kBins];
    int fine_x[kBins];  // where the window stood when each was last right
    std::fill_n(fine_x, kBins, -size);
    alignas(32) int16_t counted[2 * kBins];
    counted[kBins - 1] = WindowCounts::kZero;

    for (int x = 0; x < width;) {
      const int high = coarse.bin_of(rank);
      const ColumnCounts* fine_columns = columns + (high + 1) * pitch;
      WindowCounts current = fine[high];
      if (2 * (x - fine_x[high]) >= size) {
        current.clear();
        for (int column = x; column < x + size; ++column) current.add(fine_columns[column]);
      } else {
        for (int column = fine_x[high]; column < x; ++column)
          current.slide(fine_columns[column + size], fine_columns[column]);
      }
      // The median mostly stays in one coarse bin for a while, and then both histograms stay in registers.
      for (;; current.slide(fine_columns[x + size - 1], fine_columns[x - 1])) {
        coarse.store(counted + kBins);
        const int below = counted[kBins + high - 1] - WindowCounts::kZero;
        output[x * channels] = static_cast<uint8_t>(high * kBins + current.bin_of(rank - below));
        coarse.slide(columns[x + size], columns[x]);
        if (++x == width || coarse.bin_of(rank) != high) break;
      }
      fine[high] = current;
      fine_x[high] = x - 1;
    }
  }

  int size_;  // across
  int radius_y_;
  int rank_;
  int channels_;
  int pitch_;
  std::vector<ColumnCounts> columns_;  // of the last call's window
  std::vector<uint8_t> last_top_;      // its top row, which the next call no longer has
};

}  // namespace

std::unique_ptr<RowKernel> make_rank_histogram(const Node& node, int max_width) {
  return std::make_unique<RankHistogram>(node, max_width);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_rank_histogram)
