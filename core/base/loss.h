#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace imgfilt {

/// The setting that caused a message, or that would help. Only the command line knows what its settings are
/// called, so it adds the words (cli/terminal/wording.cpp).
enum class Hint : std::uint8_t {
  none,
  raise_memory_limit,
  raise_pixel_limit,
  pick_page,
  pick_page_or_write_tiff,
  write_tiff,
  name_axes,
  name_slice_axis,
  name_volume_or_slices,
  use_ranks,
  stack_inputs,
  caused_by_naming_axes,
  caused_by_stacking,
  choose_format,
  pick_frame,
  separate_filters,
  list_filters,
  name_an_image,
  normalize_first,
  give_nodata,
  ignore_nodata,
  drop_nodata,
  choose_wider_type,
  accept_floats,
  write_floats,
  measure_intensity,
  make_black_and_white,
  scale_heights,
  keep_indices,
  choose_indices_or_colors,
  accept_scaling,
  caused_by_keeping_indices,
  caused_by_stripping,
  caused_by_stripping_location,
};

/// How much it matters if something does not reach the output.
enum class Severity : std::uint8_t {
  harmless,     // the loss does not matter
  implied,      // readers assume the same value, so the loss does not matter; stripping keeps the item
  metadata,     // the loss gets a warning
  appearance,   // the picture looks different, so the loss gets a warning; stripping keeps the item
  calibration,  // samples lose their position or unit, so the input may not be replaced
  data,         // pictures or measurements are lost; the input may not be replaced, even when stripping
  wrong,        // the result would be wrong, so the file is refused unless the user has followed the hint
};

/// Something in the input that is not in the output.
struct Loss {
  std::string text;  // a clause, as in "its mask is left out"
  Severity severity = Severity::metadata;
  Hint hint = Hint::none;
  std::uint64_t samples = 0;  // how many samples are affected, if they were counted

  bool stops_in_place() const { return severity >= Severity::calibration; }
};

using Losses = std::vector<Loss>;

}  // namespace imgfilt
