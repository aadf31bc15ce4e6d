#pragma once

#include <string>
#include <vector>

#include "core/formats/conversion.h"
#include "core/formats/formats.h"

// A decoder lists all that it finds in a file (inventory.h). These functions decide what becomes of each
// item.
namespace imgfilt {

/// What a run does to a page on its way to the encoder.
struct Edit {
  Shape result;     // of the filters
  Meaning meaning;  // of that result
  bool stays_in_format = true;
  bool changes_nodata = false;
  bool leaves_other_pages = false;
  bool strip_metadata = false;
  bool strip_location = false;
  bool replaces_input = false;
  bool keeps_name = true;  // the output has the input's file name, in whatever folder
  bool adds_levels = false;
  bool wants_ome = false;
  std::optional<StoredType> type;   // in which the result is stored; the format must hold it
  std::optional<float> nodata;      // of the result
  std::optional<Paper> background;  // for a format without alpha, if the user chose one
  OutputFile* output = nullptr;     // null if the header is only inspected
};

/// The type whose bits the result's rows carry, if they are of i32 or f64.
inline StoredType carried_type(const Header& input, const Meaning& result) {
  return result.wide ? StoredType{result.wide->kind, StoredType::of(result.wide->carrier).bits}
                     : input.stored_type();
}

/// Makes the header to write from the input's header. Its shape has the type of the rows before they are
/// stored. It keeps the metadata that is still true and fits the format, and lists all the rest as losses.
Header output_header(Header header, const Edit& edit, const Format& format);

/// The losses to report: all but those that the user asked for by stripping metadata.
Losses unasked_losses(Losses losses, bool strip_metadata);

/// The conversion of the result's colours to the output's space, if one is needed. It makes grey or RGB, in
/// floats if that space is linear.
Recoloring recoloring_for(const Header& input, const Edit& edit, const Format& format);

/// The conversion from the result's rows to the numbers that the output stores. It is empty if none is
/// needed.
std::optional<SampleConverter> converter_for(const Header& input, const Edit& edit, const Header& output);

bool holds_palette(const Format& format, const Header& header);
AlphaChange alpha_change(const Header& input, const Header& output);

/// The names of all that the header carries.
std::vector<std::string> list_metadata(const Header& header);

}  // namespace imgfilt
