#pragma once

#include "core/base/band.h"

namespace imgfilt {

/// One of the eight ways to lay an image down by mirroring and by quarter turns. The stored columns and rows
/// are reversed first.
struct Orientation {
  bool operator==(const Orientation&) const = default;

  /// What turns an image with this EXIF orientation upright.
  static constexpr Orientation of_exif(int tag) {
    return {tag == 2 || tag == 3 || tag == 7 || tag == 8, tag == 3 || tag == 4 || tag == 6 || tag == 7,
            tag >= 5};
  }
  static constexpr Orientation clockwise(int quarters) {
    constexpr int kTags[] = {1, 6, 3, 8};
    return of_exif(kTags[(quarters % 4 + 4) % 4]);
  }

  /// Whether each row of the result is made of the stored row with the same number.
  constexpr bool keeps_rows() const { return !reverses_rows && !transposes; }
  constexpr Size turned(Size size) const { return transposes ? Size{size.height, size.width} : size; }
  /// The pixels of a stored image of this size that make a region of the result.
  constexpr Region source_of(Region made, Size stored) const {
    const auto side = [](Span span, bool is_reversed, int length) {
      return is_reversed ? Span{length - span.end, length - span.begin} : span;
    };
    return {side(transposes ? made.rows : made.columns, reverses_columns, stored.width),
            side(transposes ? made.columns : made.rows, reverses_rows, stored.height)};
  }

  bool reverses_columns = false;
  bool reverses_rows = false;
  bool transposes = false;
};

/// Fills `target` with the pixels of `source`. Each band is taken as a whole image, and the two must not
/// overlap.
void turn_pixels(Orientation orientation, ConstBand source, Band target);

/// Swaps left and right.
void mirror_in_place(Band band);

}  // namespace imgfilt
