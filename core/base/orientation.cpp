#include "core/base/orientation.h"

#include <array>
#include <bit>
#include <utility>

#include "core/base/image.h"

namespace imgfilt {
namespace {

/// Finds the source of each pixel of the result, by its place there.
struct Walk {
  const std::byte* at(int x, int y) const { return first + x * across + y * down; }

  const std::byte* first;
  std::ptrdiff_t across;
  std::ptrdiff_t down;
};

Walk walk_of(Orientation orientation, ConstBand source) {
  Walk walk{source.data, static_cast<std::ptrdiff_t>(source.shape.format.pixel_bytes()),
            static_cast<std::ptrdiff_t>(source.stride)};
  if (orientation.reverses_columns) walk = {walk.at(source.shape.width - 1, 0), -walk.across, walk.down};
  if (orientation.reverses_rows) walk = {walk.at(0, source.rows.size() - 1), walk.across, -walk.down};
  if (orientation.transposes) std::swap(walk.across, walk.down);
  return walk;
}

void prefetch(const std::byte* first, std::size_t bytes) {
  for (std::size_t at = 0; at < bytes + kRowAlignment - 1; at += kRowAlignment)
    __builtin_prefetch(first + at, 0, 2);
}

/// A size that is known at compile time makes each copy a move or two instead of a call. 0 stands for any
/// size.
template <std::size_t kBytes>
void copy_pixels(const Walk& walk, Band target, Region part) {
  const std::size_t size = kBytes > 0 ? kBytes : target.shape.format.pixel_bytes();
  // One move of 4 bytes is faster than two for 3, and the next pixel overwrites the excess. The last pixel of
  // each of the source's rows may have nothing after it, so the outermost pixels are copied exactly.
  constexpr std::size_t kMoved = std::bit_ceil(kBytes);
  const std::ptrdiff_t step = walk.across;
  for (int y = part.rows.begin; y < part.rows.end; ++y) {
    const std::byte* from = walk.at(part.columns.begin, y);
    std::byte* to = target.row(target.rows.begin + y) + static_cast<std::size_t>(part.columns.begin) * size;
    int count = part.columns.size();
    if (kBytes > 0 && count > 2 && y > 0 && y + 1 < target.rows.size()) {
      std::memcpy(to, from, size);
#pragma GCC unroll 8
      for (int left = count - 2; left > 0; --left) std::memcpy(to += size, from += step, kMoved);
      count = 1, to += size, from += step;
    }
    for (int x = 0; x < count; ++x)
      std::memcpy(to + static_cast<std::size_t>(x) * size, from + x * step, size);
  }
}

template <class Pixel>
struct Vectors {
  using Vector [[gnu::vector_size(16)]] = Pixel;
  static constexpr int kSide = 16 / sizeof(Pixel);

  template <int kFirst, int... kLanes>
  static Vector interleave(Vector a, Vector b, std::integer_sequence<int, kLanes...> /*all*/) {
    return __builtin_shufflevector(a, b, (kFirst + kLanes / 2 + kLanes % 2 * kSide)...);
  }

  /// Transposes the square whose corner in the result is at x and y. Interleaving the upper half of the rows
  /// with the lower half moves one bit of a lane's number into its row's, so a few such rounds swap the two.
  static void transpose(const Walk& walk, Band target, int x, int y) {
    constexpr std::make_integer_sequence<int, kSide> kAll;
    const bool is_reversed = walk.down < 0;
    Vector rows[kSide];
    for (int k = 0; Vector & row : rows)
      std::memcpy(&row, walk.at(x + k++, is_reversed ? y + kSide - 1 : y), sizeof(row));
#pragma GCC unroll 4
    for (int round = 1; round < kSide; round *= 2) {
      Vector before[kSide];
      std::memcpy(before, rows, sizeof(rows));
#pragma GCC unroll 8
      for (std::size_t k = 0; k < kSide / 2; ++k) {
        rows[2 * k] = interleave<0>(before[k], before[k + kSide / 2], kAll);
        rows[2 * k + 1] = interleave<kSide / 2>(before[k], before[k + kSide / 2], kAll);
      }
    }
    for (int k = 0; const Vector& row : rows) {
      std::memcpy(target.row<Pixel>(target.rows.begin + y + (is_reversed ? kSide - 1 - k : k)) + x, &row,
                  sizeof(row));
      ++k;
    }
  }
};

template <class Pixel>
void transpose_pixels(const Walk& walk, Band target, Region part) {
  constexpr int kSide = Vectors<Pixel>::kSide;
  const int right = part.columns.end - part.columns.size() % kSide;
  const int bottom = part.rows.end - part.rows.size() % kSide;
  for (int y = part.rows.begin; y < bottom; y += kSide) {
    for (int x = part.columns.begin; x < right; x += kSide) Vectors<Pixel>::transpose(walk, target, x, y);
  }
  copy_pixels<sizeof(Pixel)>(walk, target, {{right, part.columns.end}, {part.rows.begin, bottom}});
  copy_pixels<sizeof(Pixel)>(walk, target, {part.columns, {bottom, part.rows.end}});
}

void reverse_bytes(const Walk& walk, Band target, Region part) {
  const int right = part.columns.end - part.columns.size() % 8;
  for (int y = part.rows.begin; y < part.rows.end; ++y) {
    const std::byte* const from = walk.at(0, y);
    std::byte* const to = target.row(target.rows.begin + y);
    for (int x = part.columns.begin; x < right; x += 8) {
      std::uint64_t bytes = 0;
      std::memcpy(&bytes, from - x - 7, sizeof(bytes));
      bytes = __builtin_bswap64(bytes);
      std::memcpy(to + x, &bytes, sizeof(bytes));
    }
  }
  copy_pixels<1>(walk, target, {{right, part.columns.end}, part.rows});
}

auto copier_for(std::size_t pixel_bytes, bool transposes) {
  switch (pixel_bytes) {
    case 1: return transposes ? transpose_pixels<std::uint8_t> : reverse_bytes;
    case 2: return transposes ? transpose_pixels<std::uint16_t> : copy_pixels<2>;
    case 3: return copy_pixels<3>;
    case 4: return transposes ? transpose_pixels<std::uint32_t> : copy_pixels<4>;
    case 6: return copy_pixels<6>;
    case 8: return copy_pixels<8>;
    case 12: return copy_pixels<12>;
    case 16: return copy_pixels<16>;
    default: return copy_pixels<0>;
  }
}

}  // namespace

void turn_pixels(Orientation orientation, ConstBand source, Band target) {
  const Walk walk = walk_of(orientation, source);
  const Region all = all_of({target.shape.width, target.rows.size()});
  if (!orientation.transposes && !orientation.reverses_columns) {
    for (int y = 0; y < all.rows.end; ++y)
      std::memcpy(target.row(target.rows.begin + y), walk.at(0, y), target.shape.row_bytes());
    return;
  }
  const std::size_t size = target.shape.format.pixel_bytes();
  const auto copy = copier_for(size, orientation.transposes);
  if (!orientation.transposes) return copy(walk, target, all);
  // A few of the source's rows are taken at a time. The processor cannot foresee the next ones, nor so many
  // rows of the target, so each block fetches a part of both.
  constexpr int kColumns = 32;
  constexpr int kRows = 16;
  for (int left = 0; left < all.columns.end; left += kColumns) {
    const Span columns = Span{0, kColumns}.moved(left).within(all.columns);
    const Span next = columns.moved(kColumns).within(all.columns);
    for (int top = 0; top < all.rows.end; top += kRows) {
      const Span rows = Span{0, kRows}.moved(top).within(all.rows);
      for (int x = next.size() * rows.begin / all.rows.end; x < next.size() * rows.end / all.rows.end; ++x)
        prefetch(std::min(walk.at(next.begin + x, 0), walk.at(next.begin + x, all.rows.end - 1)),
                 source.shape.row_bytes());
      for (int y = rows.end; y < std::min(rows.end + kRows, all.rows.end); ++y)
        prefetch(target.only(columns).row(target.rows.begin + y),
                 static_cast<std::size_t>(columns.size()) * size);
      copy(walk, target, {columns, rows});
    }
  }
}

void mirror_in_place(Band band) {
  constexpr int kRows = 16;
  Image room(band.shape, std::min(kRows, band.rows.size()));
  for (int top = band.rows.begin; top < band.rows.end; top += kRows) {
    const Band copy = room.as_rows(Span{0, kRows}.moved(top).within(band.rows));
    copy_rows(band, copy);
    turn_pixels({.reverses_columns = true}, copy, band.part(copy.rows));
  }
}

}  // namespace imgfilt
