// Ranks of wide samples in large windows. The samples under a tile of outputs are sorted once. The result
// then walks up and down that order as the window slides: it is enough to know how many of the window's
// samples lie before the current place, and which of the next 64 lie in the window. Both are vector
// comparisons.

#include <numeric>
#include <vector>

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/rank_sorted_tile.cpp"
#include "backends/tbb/kernels/each_target-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

/// Places in the sorted order are looked at in groups of this many.
constexpr int kGroup = 64;

template <class Sample>
class SortedTile final : public RowKernel {
 public:
  SortedTile(const Node& node, int /*max_width*/)
      : op_(std::get<Rank>(node.operation)),
        halo_(op_.halo()),
        channels_(node.input.channels()),
        tile_(sorted_tile_side(halo_)),
        side_(tile_ + 2 * halo_.x),
        is_rectangle_(op_.window.is_rectangle()) {
    const auto [entering, leaving] = op_.window.entering_and_leaving();
    for (std::size_t i = 0; i < entering.size(); ++i) {
      changes_.push_back({(entering[i].dy + halo_.y) * side_ + entering[i].dx + halo_.x,
                          (leaving[i].dy + halo_.y) * side_ + leaving[i].dx + halo_.x});
    }
    for (const int reach : op_.window.reaches()) limits_.push_back(static_cast<uint8_t>(reach + 1));
    limits_.resize(round_up<std::size_t>(limits_.size(), 16));
    if (limits_.empty()) {
      cells_.resize(std::size_t{2} * static_cast<std::size_t>(halo_.y + 1) * kCellsPitch);
      for (const auto [dx, dy] : op_.window.cells())
        cells_.begin()[(dy + halo_.y) * kCellsPitch + dx + halo_.x] = 1;
    }
    const std::size_t room = static_cast<std::size_t>(side_ * (tile_ + 2 * halo_.y)) + 2 * kGroup;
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
        sort_tile(call, first, width + 2 * halo_.x, call.rows + 2 * halo_.y);
        is_rectangle_ ? walk_tile<true>(call, first, width) : walk_tile<false>(call, first, width);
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

  static constexpr int kCellsPitch = 512;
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
      const Sample* row = call.row<Sample>(y - halo_.y) + first - halo_.x * channels_;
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

  /// One bit for each sample of a group: whether it is in the window whose top left corner is (x, y).
  template <bool kIsRectangle>
  HWY_INLINE std::uint64_t members(int group, int x, int y) const {
    const Tag<int16_t> d;
    const int16_t* xs = xs_.data() + group * kGroup;
    const int16_t* ys = ys_.data() + group * kGroup;
    std::uint64_t bits = 0;
    if (!kIsRectangle && limits_.empty()) {
      for (int lane = 0; lane < kGroup; ++lane) {
        // Left of or above the window, the unsigned distance is huge.
        const int dx = std::min<int>(static_cast<uint16_t>(xs[lane] - x), 2 * halo_.x + 1);
        const int dy = std::min<int>(static_cast<uint16_t>(ys[lane] - y), 2 * halo_.y + 1);
        bits |= std::uint64_t{cells_.begin()[dy * kCellsPitch + dx]} << lane;
      }
      return bits;
    }
    // Distances from the centre that matter fit bytes, so two vectors of places are tested as one.
    const auto distances = [&](const int16_t* places, int centre) IMGFILT_LOOP_BODY {
      const auto half = [&](int lane) IMGFILT_LOOP_BODY {
        return hn::Abs(hn::Sub(hn::LoadU(d, places + lane), splat<int16_t>(centre)));
      };
      return pack_blocks<uint8_t>(half(0), half(kLanes<int16_t>));
    };
    for (int lane = 0; lane < kGroup; lane += kLanes<uint8_t>) {
      const auto dx = distances(xs + lane, x + halo_.x);
      auto dy = distances(ys + lane, y + halo_.y);
      auto limit = splat<uint8_t>(0);
      if constexpr (kIsRectangle) {
        limit =
            hn::IfThenElseZero(hn::Eq(dy, hn::Min(dy, splat<uint8_t>(halo_.y))), splat<uint8_t>(halo_.x + 1));
      } else {
        for (std::size_t first = 0; first < limits_.size(); first += 16, dy = hn::Sub(dy, splat<uint8_t>(16)))
          limit = hn::Or(limit, look_up_first_16(&limits_[first], dy));
      }
      std::uint64_t outside = 0;
      hn::StoreMaskBits(Tag<uint8_t>{},
                        hn::Eq(unshuffle_blocks<2>(hn::SaturatedSub(limit, dx)), splat<uint8_t>(0)),
                        reinterpret_cast<uint8_t*>(&outside));
      bits |= outside << lane;
    }
    return ~bits;
  }

  template <bool kIsRectangle>
  HWY_INLINE Sample find_rank(Cursor& cursor, int x, int y) const {
    const int rank = op_.rank;
    std::uint64_t bits = 0;
    if (cursor.before > rank) {
      while (cursor.before > rank) {
        bits = members<kIsRectangle>(--cursor.group, x, y);
        cursor.before -= std::popcount(bits);
      }
    } else {
      while (bits = members<kIsRectangle>(cursor.group, x, y), cursor.before + std::popcount(bits) <= rank) {
        cursor.before += std::popcount(bits);
        ++cursor.group;
      }
    }
    return sorted_.data()[cursor.group * kGroup + select_bit(bits, rank - cursor.before)].value;
  }

  /// Each column has a cursor. A vector of them is brought up to date at once as the windows move down.
  template <bool kIsRectangle>
  HWY_NOINLINE void walk_tile(const RowCall& call, int first, int width) {
    const Tag<int16_t> d;
    for (int left = 0; left < width; left += kLanes<int16_t>) {
      int16_t at_group[kLanes<int16_t>] = {};
      int16_t before[kLanes<int16_t>] = {};
      for (int y = 0; y < call.rows; ++y) {
        if (y > 0) {
          const int16_t* groups = groups_.data() + y * side_ + left;
          const auto cursors = hn::LoadU(d, at_group);
          auto counts = hn::LoadU(d, before);
          for (const auto& [entering, leaving] : changes_) {
            counts = hn::Add(counts,
                             hn::Sub(hn::VecFromMask(d, hn::Lt(hn::LoadU(d, groups + leaving), cursors)),
                                     hn::VecFromMask(d, hn::Lt(hn::LoadU(d, groups + entering), cursors))));
          }
          hn::StoreU(counts, d, before);
        }
        auto* out = reinterpret_cast<Sample*>(call.output[y]) + first + left * channels_;
        for (int lane = 0; lane < std::min(kLanes<int16_t>, width - left); ++lane) {
          Cursor cursor{at_group[lane], static_cast<uint16_t>(before[lane])};
          out[lane * channels_] = find_rank<kIsRectangle>(cursor, left + lane, y);
          at_group[lane] = static_cast<int16_t>(cursor.group);
          before[lane] = static_cast<int16_t>(cursor.before);
        }
      }
    }
  }

  const Rank& op_;
  Halo halo_;
  int channels_;
  int tile_;
  int side_;  // across the input under a tile
  bool is_rectangle_;
  std::vector<std::pair<int, int>> changes_;  // positions that enter and leave the window as it moves down
  std::vector<uint8_t> limits_;               // one more than each of the window's reaches, if it has them
  std::vector<uint8_t> cells_;                // else 1 for each cell, with zeros to the right and below
  std::vector<Entry> sorted_;
  std::vector<Entry> spare_;
  std::vector<int16_t> xs_;      // by place
  std::vector<int16_t> ys_;      // by place
  std::vector<int16_t> groups_;  // by position in the tile
};

}  // namespace

std::unique_ptr<RowKernel> make_rank_sorted_tile(const Node& node, int max_width) {
  if (node.input.type == SampleType::u16) return std::make_unique<SortedTile<uint16_t>>(node, max_width);
  return std::make_unique<SortedTile<int32_t>>(node, max_width);
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_KERNEL(make_rank_sorted_tile)
