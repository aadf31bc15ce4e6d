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
        pairs_(rows.bytes_of(kIsBytes ? held_ * kPlanes : 0), 1) {}

  /// Bytes are also kept two channels to a lane, since one instruction then squares and adds both.
  HWY_NOINLINE void took_row(int y, int width) {
    const std::ptrdiff_t pitch = rows_.pitch();
    const int halo = op_.halo().x;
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
    if (!is_first) return slide<true>(y + op_.patch_radius, dy, columns);
    for (int dx = -op_.radius; dx <= op_.radius; ++dx)
      std::fill_n(current_ + dx * rows_.pitch() + columns.begin, round_up(columns.size(), kCount), 0);
    for (int row = y - op_.patch_radius; row <= y + op_.patch_radius; ++row) slide<false>(row, dy, columns);
  }

  struct Exponents {
    const int32_t* columns;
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
    }
  };

  Exponents exponents(int dx) const {
    return {current_ + dx * rows_.pitch(), op_.patch_radius, op_.per_term};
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
  template <bool kDrops>
  HWY_NOINLINE void slide(int y, int dy, Span columns) {
    const std::ptrdiff_t pitch = rows_.pitch();
    const std::ptrdiff_t radius = op_.radius;
    const std::ptrdiff_t first = first_step(op_.radius, dy);
    const int top = y - 2 * op_.patch_radius - 1;
    const float* rows[] = {row_to_compare(y), row_to_compare(y + dy), row_to_compare(top),
                           row_to_compare(top + dy)};
    const Floats scale = splat<float>(op_.term_scale);
    const Floats largest = splat<float>(op_.largest_term);
    for (std::ptrdiff_t x = columns.begin; x < columns.end; x += kCount) {
      Pixels entering, leaving;
      for (int c = 0; c < kPlanes; ++c) {
        entering[c] = load_as<float>(rows[0] + c * pitch + x);
        leaving[c] = load_as<float>(rows[2] + c * pitch + x);
      }
      int32_t* column = current_ + first * pitch + x;
      for (std::ptrdiff_t dx = first; dx <= radius; ++dx, column += pitch) {
        auto sum =
            hn::Add(load_as<int32_t>(column), terms(entering, rows[1] + x + dx, pitch, scale, largest));
        if constexpr (kDrops) sum = hn::Sub(sum, terms(leaving, rows[3] + x + dx, pitch, scale, largest));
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
  return similarity_stage(make_similarity_kernel<NlMeans, PatchDistance>,
                          "each pair's weight once, from running sums of patches", op, op.halo().x, 0.7,
                          (op.radius + 1) * (2 * op.radius + 1) + 2 * (op.radius + 2 * op.patch_radius + 2));
}

}  // namespace imgfilt::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

IMGFILT_EXPORT_STAGE(Bilateral, stage_for_bilateral)
IMGFILT_EXPORT_STAGE(NlMeans, stage_for_nlmeans)
