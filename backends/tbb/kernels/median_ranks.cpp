// Large medians of wide samples. The samples under a tile of outputs are sorted once. The median then walks
// up and down that order as the window slides: it is enough to know how many of the window's samples lie
// before the current place, and which of the next 64 lie in the window. Both are vector comparisons.

#include <numeric>
#include <vector>

#include "backends/tbb/kernels/targets.h"

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/median_ranks.cpp"
#include <hwy/foreach_target.h>

#include "backends/tbb/kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// Places in the sorted order are looked at in groups of this many.
constexpr int kGroup = 64;

template <class Sample>
class MedianRanks final : public RowKernel {
 public:
  MedianRanks(const Node& node, int /*max_width*/)
      : size_(std::get<Median>(node.operation).size),
        channels_(node.input.channels()),
        tile_(median_rank_tile(size_)),
        side_(tile_ + size_ - 1) {
    const std::size_t room = static_cast<std::size_t>(side_ * side_) + 2 * kGroup;
    sorted_.resize(room);
    spare_.resize(room);
    xs_.resize(room);
    ys_.resize(room);
    groups_.resize(room);
  }

  void run(const RowCall& call) override {
    for (int left = 0; left < call.width; left += tile_) {
      const int width = std::min(tile_, call.width - left);
      for (int c = 0; c < channels_; ++c) {
        const int first = left * channels_ + c;
        sort_tile(call, first, width + size_ - 1, call.rows + size_ - 1);
        walk_tile(call, first, width);
      }
    }
  }

 private:
  struct Entry {
    Sample value;
    int16_t x;
    int16_t y;
  };

  /// A place in the sorted order, and how many of the window's samples come before it.
  struct Cursor {
    int group = 0;
    int before = 0;
  };

  static constexpr int kDigits = sizeof(Sample);

  static HWY_INLINE std::size_t digit_of(Sample value, int digit) {
    const auto rising = static_cast<std::uint32_t>(value) ^ (std::is_signed_v<Sample> ? 0x80000000 : 0);
    return (rising >> (8 * digit)) & 255;
  }

  void sort_tile(const RowCall& call, int first, int width, int height) {
    const int count = width * height;
    int starts[kDigits][256] = {};
    Entry* entry = sorted_.data();
    for (int y = 0; y < height; ++y) {
      const Sample* row = call.row<Sample>(y - size_ / 2) + first - size_ / 2 * channels_;
      for (int x = 0; x < width; ++x) {
        const Sample value = row[x * channels_];
        *entry++ = {value, static_cast<int16_t>(x), static_cast<int16_t>(y)};
        for (int digit = 0; digit < kDigits; ++digit) ++starts[digit][digit_of(value, digit)];
      }
    }
    for (int digit = 0; digit < kDigits; ++digit) {
      int* start = starts[digit];
      if (start[digit_of(sorted_[0].value, digit)] == count) continue;
      std::exclusive_scan(start, start + 256, start, 0);
      Entry* to = spare_.data();
      for (const Entry *from = sorted_.data(), *end = from + count; from < end; ++from)
        to[start[digit_of(from->value, digit)]++] = *from;
      sorted_.swap(spare_);
    }
    const Entry* sorted = sorted_.data();
    int16_t* xs = xs_.data();
    int16_t* ys = ys_.data();
    int16_t* groups = groups_.data();
    for (int place = 0, side = side_; place < count; ++place) {
      xs[place] = sorted[place].x;
      ys[place] = sorted[place].y;
      groups[sorted[place].y * side + sorted[place].x] = static_cast<int16_t>(place / kGroup);
    }
    std::fill_n(xs + count, kGroup, -1);
  }

  /// One bit for each sample of a group: whether it is in the window at (x, y).
  HWY_INLINE std::uint64_t members(int group, int x, int y) const {
    const Tag<uint16_t> du;
    std::uint64_t bits = 0;
    for (int lane = 0; lane < kGroup; lane += kLanes<int16_t>) {
      // Left of or above the window, the unsigned distance is huge.
      const auto dx = hn::Sub(load_as<uint16_t>(xs_.data() + group * kGroup + lane), splat<uint16_t>(x));
      const auto dy = hn::Sub(load_as<uint16_t>(ys_.data() + group * kGroup + lane), splat<uint16_t>(y));
      const auto farther = hn::Max(dx, dy);
      std::uint64_t part = 0;
      hn::StoreMaskBits(du, hn::Eq(farther, hn::Min(farther, splat<uint16_t>(size_ - 1))),
                        reinterpret_cast<uint8_t*>(&part));
      bits |= part << lane;
    }
    return bits;
  }

  /// How many of a window's row of samples come before the group.
  HWY_INLINE int count_before(const int16_t* groups, int group) const {
    const Tag<int16_t> d;
    std::size_t count = 0;
    for (int x = 0; x < size_; x += kLanes<int16_t>) {
      const auto before = hn::Lt(hn::LoadU(d, groups + x), splat<int16_t>(group));
      count += hn::CountTrue(d, hn::And(before, hn::Lt(hn::Iota(d, 0), splat<int16_t>(size_ - x))));
    }
    return static_cast<int>(count);
  }

  HWY_INLINE Sample find_median(Cursor& cursor, int x, int y) const {
    const int rank = size_ * size_ / 2;
    std::uint64_t bits = 0;
    if (cursor.before > rank) {
      while (cursor.before > rank) {
        bits = members(--cursor.group, x, y);
        cursor.before -= std::popcount(bits);
      }
    } else {
      while (bits = members(cursor.group, x, y), cursor.before + std::popcount(bits) <= rank) {
        cursor.before += std::popcount(bits);
        ++cursor.group;
      }
    }
    return sorted_.data()[cursor.group * kGroup + select_bit(bits, rank - cursor.before)].value;
  }

  void walk_tile(const RowCall& call, int first, int width) {
    const int16_t* groups = groups_.data();
    Cursor top;
    for (int x = 0; x < width; ++x) {
      for (int y = 0; x > 0 && y < size_; ++y) {
        const int16_t* row = groups + y * side_ + x - 1;
        top.before += static_cast<int>(row[size_] < top.group) - static_cast<int>(row[0] < top.group);
      }
      const int at = first + x * channels_;
      reinterpret_cast<Sample*>(call.output[0])[at] = find_median(top, x, 0);
      Cursor cursor = top;
      for (int y = 1; y < call.rows; ++y) {
        const int16_t* leaving = groups + (y - 1) * side_ + x;
        cursor.before +=
            count_before(leaving + size_ * side_, cursor.group) - count_before(leaving, cursor.group);
        reinterpret_cast<Sample*>(call.output[y])[at] = find_median(cursor, x, y);
      }
    }
  }

  int size_;
  int channels_;
  int tile_;
  int side_;  // of the input under a tile
  std::vector<Entry> sorted_;
  std::vector<Entry> spare_;
  std::vector<int16_t> xs_;      // by place
  std::vector<int16_t> ys_;      // by place
  std::vector<int16_t> groups_;  // by position in the tile
};

}  // namespace

std::unique_ptr<RowKernel> make_median_ranks(const Node& node, int max_width) {
  if (node.input.type == SampleType::u16) return std::make_unique<MedianRanks<uint16_t>>(node, max_width);
  return std::make_unique<MedianRanks<int32_t>>(node, max_width);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace imgfilt::cpu {
IMGFILT_EXPORT_KERNEL(make_median_ranks)
}  // namespace imgfilt::cpu
#endif
