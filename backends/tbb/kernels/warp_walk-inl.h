// Highway includes this once for each instruction set.
#if defined(IMGFILT_WARP_WALK_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef IMGFILT_WARP_WALK_INL_H
#undef IMGFILT_WARP_WALK_INL_H
#else
#define IMGFILT_WARP_WALK_INL_H
#endif

#include <utility>

#include "backends/tbb/kernels/rows-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {

/// Finds where the pixels of one tile of a Warp lie in the source, a row at a time. The places count from the
/// corner of the source's band, and are those of the first tap. The few pixels at the input's edge are left
/// to the definition.
class WarpWalk {
 public:
  static constexpr int kCount = kLanes<int32_t>;

  /// A vector of pixels to make.
  struct Pixels {
    Vector<int32_t> across;
    Vector<int32_t> down;
    const std::uint32_t* offsets;  // in bytes, of the first tap; 0 for a pixel that is left to the definition
    std::byte* out;                // room for all, and for 16 bytes more
  };

  HWY_NOINLINE WarpWalk(const Warp& op, const Sources& sources, Band target)
      : op_(op),
        sampler_(op.sampler),
        sources_(sources),
        source_(sources.bands[0]),
        target_(target),
        pixel_bytes_(static_cast<int>(source_.shape.format.pixel_bytes())),
        padded_(round_up(target.shape.width, kCount)),
        places_(static_cast<std::size_t>(2 * padded_)),
        found_(static_cast<std::size_t>(padded_ / kCount)),
        reaches_(static_cast<std::size_t>(padded_ / kCount)),
        room_(static_cast<std::size_t>((padded_ - direct_ + spare_pixels()) * pixel_bytes_)) {}

  /// Whether 32 bits hold the tile's places and offsets.
  bool fits() const {
    return (padded_ + 1) * op_.longest_step * Warp::kPixel < kFar &&
           std::max(source_.shape.width, source_.rows.size()) < (kFar >> Warp::kFractionBits) / 2 &&
           source_.stride * static_cast<std::size_t>(source_.rows.size() + 1) < INT32_MAX;
  }

  /// All offsets of a row are found before any is used. Otherwise each vector would wait for its own.
  template <class Make>
  HWY_INLINE void run(const Make& make) {
    const Tag<int32_t> d;
    for (int y = target_.rows.begin; y < target_.rows.end; ++y) {
      const bool has_edge = find_offsets(y);
      for (int x = 0; x < padded_;) {
        // The loop over a few vectors has the registers to itself.
        const int end = has_edge ? x + kCount : std::min(x + kChunk, x < direct_ ? direct_ : padded_);
        const std::ptrdiff_t step = std::ptrdiff_t{kCount} * pixel_bytes_;
        std::byte* out =
            x < direct_ ? target_.row(y) + x * pixel_bytes_ : room_.data() + (x - direct_) * pixel_bytes_;
        prefetch(x, end, y);
        const Place* place = &found_.begin()[x / kCount];
        const Place* const last =
            has_edge && reaches_.begin()[x / kCount] >= Reach::edge ? place : place + (end - x) / kCount;
        for (; place != last; ++place, out += step)
          make(Pixels{hn::Load(d, place->across), hn::Load(d, place->down), place->offsets, out});
        x = end;
      }
      std::memcpy(target_.row(y) + direct_ * pixel_bytes_, room_.data(),
                  static_cast<std::size_t>(std::ptrdiff_t{target_.shape.width - direct_} * pixel_bytes_));
      if (has_edge) finish_edge(y);
    }
  }

 private:
  static constexpr int kChunk = 128;
  static constexpr int kFar = 1 << 29;  // places are held within twice this

  /// Of a vector of pixels.
  struct alignas(64) Place {
    int32_t across[kCount];
    int32_t down[kCount];
    std::uint32_t offsets[kCount];
  };

  /// Where the taps of a vector's pixels lie: all in the input, some there, none there, or far from it.
  enum class Reach : std::uint8_t { inner, partly_inner, edge, outside };

  int spare_pixels() const { return kCount + divide_up(16, pixel_bytes_); }

  std::int64_t origin(int axis) const {
    return std::int64_t{axis == 0 ? sources_.source_left : source_.rows.begin} * Warp::kPixel +
           sampler_.lead();
  }

  /// Fills `places_` so that a pixel's place is its entry plus what this returns.
  int32_t start_row(int axis, int y) {
    int32_t* const places = places_.data() + axis * padded_;
    const int left = sources_.target_left;
    if (sampler_.is_affine()) {
      const std::int64_t first = sampler_.coordinate(axis, left, y);
      if (y == target_.rows.begin) {
        const double step = sampler_.matrix[axis][0];
        fill_places(places, Warp::Sampler::fixed(step * left),
                    [&](Vector<double> x) IMGFILT_LOOP_BODY { return hn::Mul(splat<double>(step), x); });
      }
      return static_cast<int32_t>(std::clamp<std::int64_t>(first - origin(axis), -2 * kFar, 2 * kFar));
    }
    const auto at = [&](int row, Vector<double> x) IMGFILT_LOOP_BODY {
      return hn::Add(hn::Mul(splat<double>(sampler_.matrix[row][0]), x),
                     splat<double>(sampler_.at_row(row, y)));
    };
    fill_places(places, origin(axis),
                [&](Vector<double> x) IMGFILT_LOOP_BODY { return hn::Div(at(axis, x), at(2, x)); });
    return 0;
  }

  /// Rounds `place_of` each column, and counts it from `zero`. Past the tile's end, its last column is
  /// repeated.
  template <class PlaceOf>
  HWY_INLINE void fill_places(int32_t* places, std::int64_t zero, const PlaceOf& place_of) const {
    const int left = sources_.target_left;
    const auto last = splat<double>(left + target_.shape.width - 1);
    const hn::Rebind<int32_t, Tag<double>> narrow;
    auto columns = hn::Iota(Tag<double>{}, left);
    for (int x = 0, count = padded_; x < count;
         x += kLanes<double>, columns = hn::Add(columns, splat<double>(kLanes<double>))) {
      const auto place = hn::Sub(hn::Floor(hn::Add(place_of(hn::Min(columns, last)), splat<double>(0.5))),
                                 splat<double>(zero));
      hn::StoreU(hn::DemoteTo(narrow, hn::Clamp(place, splat<double>(-kFar), splat<double>(kFar))), narrow,
                 places + x);
    }
  }

  /// How far on in the source's memory the next tile to the right starts.
  std::ptrdiff_t bytes_ahead() const {
    const auto step = [&](int axis) {
      const int x = sources_.target_left;
      const int y = target_.rows.begin;
      const std::int64_t other =
          sampler_.coordinate(axis, std::min(x + target_.shape.width, op_.size.width - 1), y);
      return (other - sampler_.coordinate(axis, x, y)) >> Warp::kFractionBits;
    };
    return step(0) * pixel_bytes_ + step(1) * static_cast<std::ptrdiff_t>(source_.stride);
  }

  /// The processor cannot follow a slanted path through memory. So while this tile is made, what the next one
  /// to the right will read is fetched, row after row.
  HWY_INLINE void prefetch(int x, int end, int y) {
    const std::size_t row_bytes = source_.shape.row_bytes() + 64;
    for (owed_ += bytes_a_vector_ * static_cast<std::size_t>((end - x) / kCount); owed_ >= 64; owed_ -= 64) {
      __builtin_prefetch(ahead_ + fetched_, 0, 2);
      if ((fetched_ += 64) >= row_bytes) fetched_ = 0, ahead_ += source_.stride;
    }
    const std::byte* const below = target_.row(y) + 2 * target_.stride;
    for (int at = x * pixel_bytes_; at < end * pixel_bytes_; at += 64) __builtin_prefetch(below + at, 1);
  }

  static HWY_INLINE Vector<int32_t> first_taps(const int32_t* places) {
    return hn::ShiftRight<Warp::kFractionBits>(hn::Load(Tag<int32_t>{}, places));
  }

  /// The columns and rows at which the first tap of an inner pixel may lie. Taps are read in pieces of up to
  /// 16 bytes, for which a caller's array has no room after its last rows.
  Size inner_size() const {
    const int unsafe = source_.is_borrowed ? static_cast<int>(divide_up<std::size_t>(32, source_.stride)) : 0;
    return {source_.shape.width - sampler_.taps + 1, source_.rows.size() - unsafe - sampler_.taps + 1};
  }

  static HWY_INLINE auto lies_in(Vector<int32_t> left, Vector<int32_t> top, int least, Size end) {
    return hn::And(hn::Gt(hn::Min(left, top), splat<int32_t>(least - 1)),
                   hn::And(hn::Lt(left, splat<int32_t>(end.width)), hn::Lt(top, splat<int32_t>(end.height))));
  }

  /// Returns whether any pixel of the row is left to the definition.
  HWY_NOINLINE bool find_offsets(int y) {
    const Tag<int32_t> d;
    const int32_t starts[] = {start_row(0, y), start_row(1, y)};
    const int32_t* across = places_.data();
    const int32_t* down = across + padded_;
    // A row is a straight line in the source too, so its ends tell whether all of it is inner. Rounding may
    // take a pixel one unit past them.
    const auto holds = [last = padded_ - 1](const int32_t* places, int32_t start, int end) {
      const auto [least, greatest] = std::minmax(places[0], places[last]);
      return least + start > 0 && (greatest + start + 1) >> Warp::kFractionBits < end;
    };
    const bool is_inner_row = holds(across, starts[0], inner_.width) && holds(down, starts[1], inner_.height);
    const auto stride = splat<int32_t>(source_.stride);
    const auto sizes = hn::BitCast(Tag<int16_t>{}, splat<int32_t>(pixel_bytes_ << 16));
    for (Place& place : found_) {
      const auto x_places =
          hn::Add(hn::LoadU(d, std::exchange(across, across + kCount)), splat<int32_t>(starts[0]));
      const auto y_places =
          hn::Add(hn::LoadU(d, std::exchange(down, down + kCount)), splat<int32_t>(starts[1]));
      hn::Store(x_places, d, place.across);
      hn::Store(y_places, d, place.down);
      // The upper half of a place is its column.
      hn::Store(add_multiplied_pairs(hn::Mul(hn::ShiftRight<Warp::kFractionBits>(y_places), stride),
                                     hn::BitCast(Tag<int16_t>{}, x_places), sizes),
                d, reinterpret_cast<int32_t*>(place.offsets));
    }
    if (is_inner_row) return false;
    for (auto reach = reaches_.begin(); Place & place : found_) {
      const auto left = first_taps(place.across);
      const auto top = first_taps(place.down);
      const auto is_inner = lies_in(left, top, 0, inner_);
      // The band holds all that the tile reads of the image, so what lies well outside the band lies outside
      // the image.
      const auto is_near =
          lies_in(left, top, -sampler_.taps - 1, {source_.shape.width + 1, source_.rows.size() + 1});
      auto* const offsets = reinterpret_cast<int32_t*>(place.offsets);
      hn::Store(hn::IfThenElseZero(is_inner, hn::Load(d, offsets)), d, offsets);
      *reach++ = hn::AllTrue(d, is_inner)     ? Reach::inner
                 : !hn::AllFalse(d, is_inner) ? Reach::partly_inner
                 : hn::AllFalse(d, is_near)   ? Reach::outside
                                              : Reach::edge;
    }
    return true;
  }

  HWY_NOINLINE void finish_edge(int y) const {
    const Tag<int32_t> d;
    const int width = target_.shape.width;
    for (int x = 0; x < width; x += kCount) {
      const int start = x;
      const Reach reach = reaches_.begin()[x / kCount];
      if (reach == Reach::inner) continue;
      if (reach == Reach::outside) {
        while (x + kCount < width && reaches_.begin()[x / kCount + 1] == Reach::outside) x += kCount;
        fill_pixels(target_.part({y, y + 1}).only({start, std::min(x + kCount, width)}), op_.fill.data());
        continue;
      }
      const Place& place = found_.begin()[x / kCount];
      alignas(64) int32_t is_done[kCount];
      hn::Store(hn::VecFromMask(d, lies_in(first_taps(place.across), first_taps(place.down), 0, inner_)), d,
                is_done);
      const int last = std::min(x + kCount, width);
      for (int first = x, end = first; first < last; first = ++end) {
        while (end < last && is_done[end - x] == 0) ++end;
        if (end > first) warp_by_definition(op_, sources_, target_, y, {first, end});
      }
    }
  }

  const Warp& op_;
  const Warp::Sampler& sampler_;
  const Sources& sources_;
  const ConstBand source_;
  const Band target_;
  const int pixel_bytes_;
  const int padded_;  // the tile's width, in whole vectors
  const Size inner_ = inner_size();
  const std::byte* ahead_ = source_.data + bytes_ahead();  // the row that is being fetched
  std::size_t fetched_ = 0;                                // of its bytes
  std::size_t owed_ = 0;                                   // bytes to fetch
  const std::size_t bytes_a_vector_ = (source_.shape.row_bytes() + 64) *
                                      static_cast<std::size_t>(source_.rows.size()) /
                                      static_cast<std::size_t>(padded_ / kCount * target_.rows.size());
  /// A vector of pixels may spill over, so those of a row from this one on go through `room_`.
  const int direct_ = std::max(target_.shape.width - spare_pixels() + kCount, 0) / kCount * kCount;
  std::vector<int32_t> places_;  // x of each column, and then y
  std::vector<Place> found_;     // for the current row
  std::vector<Reach> reaches_;
  std::vector<std::byte> room_;
};

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
