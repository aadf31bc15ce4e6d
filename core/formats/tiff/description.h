#pragma once

#include <vector>

#include "core/formats/metadata/directory.h"
#include "core/formats/series.h"

// ImageJ, OME, tifffile and GDAL describe a page's samples in text, and their readers trust that text more
// than the TIFF fields.
namespace imgfilt {

/// How the page that is written differs from the page that was read.
struct Restatement {
  Shape read;  // the header has the shape that is written
  StoredType was_stored;
  bool changes_values = false;
  bool changes_units = false;
  bool is_lone_page = false;
  bool strip_location = false;
  std::optional<std::size_t> projected_axis;  // its place among the axes of the series
  bool keeps_name = true;
};

/// Rewrites the descriptions to fit the page that is written. One that cannot be rewritten becomes a loss.
void restate_descriptions(Header& header, const Restatement& change);

/// Whether a description field holds one of these programs' descriptions, and not a person's prose.
bool is_restated_description(std::string_view value);
/// States whether a description is a microscope's, and the calibration that it gives.
void state_described_meaning(Header& header);
/// Gives a page what the description on its file's first page says of it.
void adopt_described_meaning(Header& header, const Meaning& described);

std::string description_in(const Metadata& metadata);
/// An empty text removes the description.
void set_description(Header& header, const std::string& text);
bool is_imagej(std::string_view description);
/// What lies between `key` and the next `end`.
std::string_view value_after(std::string_view text, std::string_view key, char end);

bool is_from_tifffile(const Metadata& metadata);
bool is_imagej_stack(const Metadata& metadata);
/// Whether its description is ImageJ's or OME's.
bool is_from_microscope(const Metadata& metadata);

/// A large stack may have a single directory, whose description says how many planes follow it. Returns that
/// number. `samples` is the size of one plane.
std::uint64_t promised_planes(std::string_view description, double samples);
/// Whether the description is tifffile's, and tells nothing that the pages themselves do not.
bool states_only_shape(std::string_view description);

/// Whether the description is tifffile's, and has nothing but a shape and the names of its axes.
bool states_only_axes(std::string_view description);

/// How a TIFF's pages lie, if that is not how its input's did.
struct NewAxes {
  std::vector<StackAxes> results;  // of each series
  bool is_rearranged = false;      // the user named the axes, or stacked files
  bool is_remixed = false;         // the channels are not the file's
};

/// Gives the first page that is written a description that states the new axes. `text` is that of the input's
/// first page. The header has the axes as they are before any projection, which `restate_descriptions`
/// follows.
void state_axes(Header& header, const std::string& text, const NewAxes& change);

/// `first` is the header of the first page.
std::vector<Series> describe_series(const Header& first, std::size_t pages);

}  // namespace imgfilt
