#pragma once

#include <string>
#include <vector>

#include "core/formats/conversion.h"
#include "core/formats/formats.h"

// The other half of the inventory: what becomes of each thing that a reader found.
namespace imgfilt {

/// What a run does to a page on its way to the encoder.
struct Edit {
  Shape result;  // of the filters
  Placement placement;
  bool stays_in_format = true;
  bool changes_values = false;
  bool changes_units = false;
  bool changes_nodata = false;
  bool remixes_channels = false;
  bool makes_srgb = false;
  bool is_mask = false;  // its values are 0 and 1, whatever white is
  bool leaves_other_pages = false;
  bool strip_metadata = false;
  bool strip_location = false;
  bool replaces_input = false;
  bool keeps_name = true;          // of the input, in its own folder or another
  std::optional<StoredType> type;  // to store the result's values in, which the format must hold
  std::optional<float> nodata;     // of the result
  std::optional<std::size_t> projected_axis;
};

/// The header to write, with the type that the rows have before they are stored. Its metadata is what is
/// still true and fits the format; all else is among its losses.
Header output_header(Header header, const Edit& edit, const Format& format);

/// The losses to report: all but those that the user asked for by stripping metadata.
Losses unasked_losses(Losses losses, bool strip_metadata);

/// How the rows of the result, once they have the output's channels, become what it stores. Empty if they are
/// that.
std::optional<Storer> storer_for(const Header& input, const Edit& edit, const Header& output);

bool profile_describes_pixels(const Header& header);
bool holds_palette(const Format& format, const Header& header);
AlphaChange alpha_change(const Header& input, const Header& output);

/// The names of all that the header carries.
std::vector<std::string> list_metadata(const Header& header);

}  // namespace imgfilt
