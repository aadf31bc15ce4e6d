// The bilateral filter and non-local means.

#define HWY_TARGET_INCLUDE "backends/tbb/kernels/similarity.cpp"
#include "backends/tbb/kernels/each_target-inl.h"
#include "backends/tbb/kernels/similarity-inl.h"

HWY_BEFORE_NAMESPACE();
namespace imgfilt::cpu::HWY_NAMESPACE {
namespace {

template <int kChannels, bool kIsBytes>
class PixelDistance {
 public:
  PixelDistance(const Bilateral& op, SimilarityRows& rows) : op_(op), rows_(rows) {}

  static void took_row(int /*y*/, int /*width*/) {}

  void compare_rows(int y, int dy, Span /*piece*/, bool starts_row, bool /*is_first*/) {
    if (starts_row) current_ = {rows_.samples(y), rows_.samples(y + dy), rows_.pitch(), 0, op_.tonal};
    dy_ = dy;
  }

  struct Exponents {
    const float* upper;
    const float* lower;
    std::ptrdiff_t pitch;
    float spatial;
    float tonal;

    IMGFILT_BLOCK_INLINE void fill(Block<float>& values, std::ptrdiff_t x) const {
#pragma GCC unroll 4
      for (int c = 0; c < kChannels; ++c) {
        for (int k = 0; k < kUnroll; ++k) {
          const std::ptrdiff_t at = c * pitch + x + k * kLanes<float>;
          const Floats difference = hn::Sub(load_as<float>(lower + at), load_as<float>(upper + at));
          values[k] = keep_in_register(kChannels == 1 ? difference
                                       : c == 0       ? hn::Abs(difference)
                                                      : hn::Add(values[k], hn::Abs(difference)));
        }
      }
      for (Floats& value : values) value = keep_in_register(hn::Mul(value, value));
      for (Floats& value : values) value = keep_in_register(hn::Mul(value, splat<float>(tonal)));
      for (Floats& value : values) value = keep_in_register(hn::Add(value, splat<float>(spatial)));
    }
  };

  Exponents exponents(int dx) const {
    return {current_.upper, current_.lower + dx, current_.pitch, op_.spatial_exponent(dx, dy_),
            current_.tonal};
  }

 private:
  const Bilateral& op_;
  SimilarityRows& rows_;
  Exponents current_{};
  int dy_ = 0;
};

/// Counts the pairs of pixels that two patches leave out, by running sums like those of PatchDistance.
class PatchGaps {
 public:
  PatchGaps(const NlMeans& op, SimilarityRows& rows)
      : op_(op),
        rows_(rows),
        held_(op.radius + 2 * op.patch_radius + 2),
        columns_(rows.bytes_of(op.skips_voids ? (op.radius + 1) * (2 * op.radius + 1) : 0) / 2, 1),
        hidden_(rows.bytes_of(op.skips_voids ? held_ : 0) / 2, 1) {}

  HWY_NOINLINE void took_row(int y, int width) {
    const float* visible = rows_.samples(y) + op_.channels * rows_.pitch();
    uint16_t* to = hidden(y);
    for (int x = -op_.halo().x, end = width + op_.halo().x; x < end; ++x) to[x] = visible[x] == 0 ? 1 : 0;
  }

  uint16_t* columns(int dx, int dy) {
    return columns_.row<uint16_t>(0) + (dy * (2 * op_.radius + 1) + op_.radius + dx) * rows_.pitch() +
           rows_.margin();
  }

  HWY_NOINLINE void compare_rows(int y, int dy, Span piece, bool is_first) {
    const int bottom = y + op_.patch_radius;
    if (!is_first) return slide<true>(bottom, dy, piece);
    for (int dx = -op_.radius; dx <= op_.radius; ++dx)
      std::fill_n(columns(dx, dy) + piece.begin, round_up(piece.size(), kCount), 0);
    for (int row = y - op_.patch_radius; row <= bottom; ++row) slide<false>(row, dy, piece);
  }

  /// Turns the exponents of a block of patches into `NlMeans::exponent`.
  static IMGFILT_BLOCK_INLINE void make_up(const uint16_t* columns, int patch_radius, Block<float>& values) {
    static_assert(kUnroll * kLanes<float> == 2 * kCount);
    const Tag<uint16_t> d;
    Vector<uint16_t> gaps[] = {hn::Zero(d), hn::Zero(d)};
    for (const uint16_t* column = columns - patch_radius; column <= columns + patch_radius; ++column) {
      for (int k = 0; k < 2; ++k) gaps[k] = hn::Add(gaps[k], load_as<uint16_t>(column + k * kCount));
    }
    if (hn::AllTrue(d, hn::Eq(hn::Or(gaps[0], gaps[1]), hn::Zero(d)))) return;
    const int area = (2 * patch_radius + 1) * (2 * patch_radius + 1);
    for (int k = 0; k < kUnroll; ++k) {
      const hn::Half<Tag<uint16_t>> half;
      const auto pairs = hn::Max(hn::SaturatedSub(splat<uint16_t>(area), gaps[k / 2]), splat<uint16_t>(1));
      const Floats count =
          widen(Tag<float>{}, k % 2 == 0 ? hn::LowerHalf(half, pairs) : hn::UpperHalf(half, pairs));
      values[k] = hn::Mul(values[k], hn::Div(splat<float>(area), count));
    }
  }

 private:
  static constexpr int kCount = kLanes<uint16_t>;

  uint16_t* hidden(int y) {
    return hidden_.row<uint16_t>(0) + map_border(Border::wrap, y, held_) * rows_.pitch() + rows_.margin();
  }

  template <bool kDrops>
  HWY_INLINE void slide(int y, int dy, Span piece) {
    const std::ptrdiff_t pitch = rows_.pitch();
    const std::ptrdiff_t radius = op_.radius;
    const int first = first_step(op_.radius, dy);
    const int top = y - 2 * op_.patch_radius - 1;
    const uint16_t* rows[] = {hidden(y), hidden(y + dy), hidden(top), hidden(top + dy)};
    uint16_t* const first_column = columns(first, dy);
    for (std::ptrdiff_t x = piece.begin; x < piece.end; x += kCount) {
      const auto entering = load_as<uint16_t>(rows[0] + x);
      const auto leaving = load_as<uint16_t>(rows[2] + x);
      uint16_t* column = first_column + x;
      for (std::ptrdiff_t dx = first; dx <= radius; ++dx, column += pitch) {
        auto sum = hn::Add(load_as<uint16_t>(column), hn::Or(entering, load_as<uint16_t>(rows[1] + x + dx)));
        if constexpr (kDrops) sum = hn::Sub(sum, hn::Or(leaving, load_as<uint16_t>(rows[3] + x + dx)));
        hn::StoreU(sum, Tag<uint16_t>{}, column);
      }
    }
  }

  const NlMeans& op_;
  SimilarityRows& rows_;
  int held_;
  RowBuffer columns_;  // a plane for each offset
  RowBuffer hidden_;   // a ring of rows, which are 1 where a pixel has a void
};

/// For each offset, every column keeps the sum of its terms over a patch's height, which moves down with the
/// row.
template <int kChannels, bool kIsBytes>
class PatchDistance {
 public:
  PatchDistance(const NlMeans& op, SimilarityRows& rows)
      : op_(op),
        rows_(rows),
        side_(2 * op.radius + 1),
        held_(op.radius + 2 * op.patch_radius + 2),
        columns_(rows.bytes_of((op.radius + 1) * side_), 1),
        pairs_(rows.bytes_of(kIsBytes ? held_ * kPlanes : 0), 1),
        gaps_(op, rows) {}

  /// Bytes are also kept two channels to a lane, since one instruction then squares and adds both.
  HWY_NOINLINE void took_row(int y, int width) {
    const std::ptrdiff_t pitch = rows_.pitch();
    const int halo = op_.halo().x;
    if (op_.skips_voids) gaps_.took_row(y, width);
    for (int c = 0; kIsBytes && c < kChannels; c += 2) {
      const float* from = rows_.samples(y) + c * pitch;
      auto* to = reinterpret_cast<int32_t*>(row_to_compare(y)) + c / 2 * pitch;
      for (int x = -halo; x < width + halo; x += kCount) {
        auto both = truncate_in_range(load_as<float>(from + x));
        if (c + 1 < kChannels)
          both = hn::Or(both, hn::ShiftLeft<16>(truncate_in_range(load_as<float>(from + pitch + x))));
        hn::StoreU(both, Tag<int32_t>{}, to + x);
      }
    }
  }

  void compare_rows(int y, int dy, Span piece, bool starts_row, bool is_first) {
    current_ = columns_.row<int32_t>(0) + (dy * side_ + op_.radius) * rows_.pitch() + rows_.margin();
    // The columns run ahead of the weights by half a patch.
    const int lead = round_up(op_.patch_radius, kCount);
    const Span columns{piece.begin + (starts_row ? -lead : lead), piece.end + lead};
    if (op_.skips_voids) {
      gaps_.compare_rows(y, dy, columns, is_first);
      current_gaps_ = gaps_.columns(0, dy);
    }
    const int bottom = y + op_.patch_radius;
    if (!is_first)
      return op_.skips_voids ? slide<true, true>(bottom, dy, columns)
                             : slide<true, false>(bottom, dy, columns);
    for (int dx = -op_.radius; dx <= op_.radius; ++dx)
      std::fill_n(current_ + dx * rows_.pitch() + columns.begin, round_up(columns.size(), kCount), 0);
    for (int row = y - op_.patch_radius; row <= bottom; ++row)
      op_.skips_voids ? slide<false, true>(row, dy, columns) : slide<false, false>(row, dy, columns);
  }

  struct Exponents {
    const int32_t* columns;
    const uint16_t* gaps;  // null if there can be no voids
    int patch_radius;
    float per_term;

    IMGFILT_BLOCK_INLINE void fill(Block<float>& values, std::ptrdiff_t x) const {
      Block<int32_t> terms;
      for (int k = 0; k < kUnroll; ++k) terms[k] = load_as<int32_t>(columns + x + k * kCount);
      for (const int32_t *left = columns + x - patch_radius, *right = columns + x + patch_radius;
           left < right; ++left, --right) {
        for (int k = 0; k < kUnroll; ++k)
          terms[k] = hn::Add(
              terms[k], hn::Add(load_as<int32_t>(left + k * kCount), load_as<int32_t>(right + k * kCount)));
      }
      for (int k = 0; k < kUnroll; ++k)
        values[k] = hn::Mul(hn::ConvertTo(Tag<float>{}, terms[k]), splat<float>(per_term));
      if (gaps != nullptr) PatchGaps::make_up(gaps + x, patch_radius, values);
    }
  };

  Exponents exponents(int dx) const {
    return {current_ + dx * rows_.pitch(), op_.skips_voids ? current_gaps_ + dx * rows_.pitch() : nullptr,
            op_.patch_radius, op_.per_term};
  }

 private:
  static constexpr int kCount = kLanes<float>;
  static constexpr int kPlanes = kIsBytes ? (kChannels + 1) / 2 : kChannels;
  using Pixels = Floats[kPlanes];

  float* row_to_compare(int y) {
    if (!kIsBytes) return rows_.samples(y);
    return pairs_.row<float>(0) + map_border(Border::wrap, y, held_) * kPlanes * rows_.pitch() +
           rows_.margin();
  }

  /// `NlMeans::term` on every lane.
  static HWY_INLINE Vector<int32_t> terms(const Pixels& own, const float* other, std::ptrdiff_t pitch,
                                          Floats scale, Floats largest) {
    if constexpr (kIsBytes) {
      const Tag<int16_t> d;
      Vector<int32_t> squares = splat<int32_t>(0);
      for (int c = 0; c < kPlanes; ++c) {
        const auto difference =
            hn::Sub(hn::BitCast(d, own[c]), hn::BitCast(d, load_as<float>(other + c * pitch)));
        squares = hn::Add(squares, multiply_pairs(difference, difference));
      }
      return squares;
    } else {
      Floats squares;
      for (int c = 0; c < kPlanes; ++c) {
        const Floats difference = hn::Sub(own[c], load_as<float>(other + c * pitch));
        squares =
            c == 0 ? hn::Mul(difference, difference) : hn::Add(squares, hn::Mul(difference, difference));
      }
      const Floats raised = hn::Add(hn::Mul(squares, scale), splat<float>(0.5));
      return truncate_in_range(hn::IfThenElse(hn::Lt(raised, largest), raised, largest));
    }
  }

  /// Adds the terms of a row to the columns, and perhaps takes away those of the row a patch above it.
  template <bool kDrops, bool kSkipsVoids>
  HWY_NOINLINE void slide(int y, int dy, Span columns) {
    const std::ptrdiff_t pitch = rows_.pitch();
    const std::ptrdiff_t radius = op_.radius;
    const std::ptrdiff_t first = first_step(op_.radius, dy);
    const int top = y - 2 * op_.patch_radius - 1;
    const float* rows[] = {row_to_compare(y), row_to_compare(y + dy), row_to_compare(top),
                           row_to_compare(top + dy)};
    const float* visible[] = {rows_.samples(y), rows_.samples(y + dy), rows_.samples(top),
                              rows_.samples(top + dy)};
    for (const float*& plane : visible) plane += kChannels * pitch;
    const Floats scale = splat<float>(op_.term_scale);
    const Floats largest = splat<float>(op_.largest_term);
    for (std::ptrdiff_t x = columns.begin; x < columns.end; x += kCount) {
      Pixels entering, leaving;
      for (int c = 0; c < kPlanes; ++c) {
        entering[c] = load_as<float>(rows[0] + c * pitch + x);
        leaving[c] = load_as<float>(rows[2] + c * pitch + x);
      }
      const auto visible_bits = [&](int row, std::ptrdiff_t dx) IMGFILT_LOOP_BODY {
        return hn::BitCast(Tag<int32_t>{}, load_as<float>(visible[row] + x + dx));
      };
      const Vector<int32_t> own_visible[] = {visible_bits(0, 0), visible_bits(2, 0)};
      const auto terms_of = [&](const Pixels& own, int row, std::ptrdiff_t dx) IMGFILT_LOOP_BODY {
        const auto all = terms(own, rows[row] + x + dx, pitch, scale, largest);
        if constexpr (!kSkipsVoids) return all;
        // A pair of two voids has a term of 0 anyway, since both are black.
        return hn::IfThenElseZero(hn::Eq(own_visible[row / 2], visible_bits(row, dx)), all);
      };
      int32_t* column = current_ + first * pitch + x;
      for (std::ptrdiff_t dx = first; dx <= radius; ++dx, column += pitch) {
        auto sum = hn::Add(load_as<int32_t>(column), terms_of(entering, 1, dx));
        if constexpr (kDrops) sum = hn::Sub(sum, terms_of(leaving, 3, dx));
        hn::Store(sum, Tag<int32_t>{}, column);
      }
    }
  }

  const NlMeans& op_;
  SimilarityRows& rows_;
  int side_;  // of the search square
  int held_;
  RowBuffer columns_;           // a plane for each offset
  RowBuffer pairs_;             // a ring of rows
  int32_t* current_ = nullptr;  // the plane straight below, for the rows being compared
  PatchGaps gaps_;
  const uint16_t* current_gaps_ = nullptr;
};

/// `more_planes` are those that the measure keeps.
Stage similarity_stage(MakeKernel* make_kernel, const char* algorithm, const SimilarityMean& op, int halo,
                       double nanoseconds_a_pair, int more_planes) {
  const int planes = (2 * halo + 3) * (op.channels + 1) + 2 * op.radius + 1 + kMaxChannels + more_planes;
  const std::size_t state = sizeof(float) * static_cast<std::size_t>(planes);
  const double pairs = 2.0 * op.radius * (op.radius + 1);
  return Stage{make_kernel, algorithm, nanoseconds_a_pair * pairs / op.channels}.with_state(
      state, state * static_cast<std::size_t>(2 * similarity_margin(halo) + 48));
}

}  // namespace

Stage stage_for_bilateral(const Node& /*node*/, const Bilateral& op) {
  return similarity_stage(make_similarity_kernel<Bilateral, PixelDistance>, "each pair's weight once", op,
                          op.radius, 0.4, 0);
}

Stage stage_for_nlmeans(const Node& /*node*/, const NlMeans& op) {
  const int offsets = (op.radius + 1) * (2 * op.radius + 1);
  const int held = op.radius + 2 * op.patch_radius + 2;
  return similarity_stage(make_similarity_kernel<NlMeans, PatchDistance>,
                          "each pair's weight once, from running sums of patches", op, op.halo().x, 0.7,
                          offsets + 2 * held + (op.skips_voids ? divide_up(offsets + held, 2) : 0));
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Bilateral, stage_for_bilateral)
IMGFILT_EXPORT_STAGE(NlMeans, stage_for_nlmeans)
