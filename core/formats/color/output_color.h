#pragma once

#include "core/formats/accounting.h"

namespace imgfilt {

/// What becomes of a result's colours in a format.
struct OutputColor {
  enum class Step : std::uint8_t {
    keep,     // both the samples and the file's statement
    restate,  // the samples stay, and their space is stated anew
    convert,  // the samples are converted to `space`, which is then stated
  };

  Step step = Step::keep;
  ColorSpace space;
  PixelFormat written;  // of the rows that the encoder gets

  bool makes_light() const { return step == Step::convert && space.is_linear; }
};

/// Decides so that the output's stated colour space is that of its pixels. Only pictures are ever converted.
/// `nearest` is the layout in which the format would best hold the result, whatever its colour space.
OutputColor output_color(const Header& input, const Edit& edit, PixelFormat nearest,
                         const Capacity& capacity);

/// The conversion of the result's rows for `Step::convert`. It makes grey or RGB, in floats if the space is
/// linear.
Recoloring output_recoloring(const Header& input, const Edit& edit, const ColorSpace& space);

}  // namespace imgfilt
