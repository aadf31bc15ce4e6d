#pragma once

#include <vector>

#include "core/formats/metadata/directory.h"
#include "core/formats/series.h"
#include "core/meaning/placement.h"

// ImageJ, OME, tifffile and GDAL describe a page's samples in text, and their readers trust that over the
// fields.
namespace imgfilt {

struct Restatement {
  PixelFormat read;  // the header has the format that is written
  StoredType was_stored;
  bool changes_values = false;
  bool changes_units = false;
  bool remixes_channels = false;
  bool is_lone_page = false;
  bool strip_location = false;
  Size read_size;  // the header has the size that is written
  Placement placement;
  std::optional<std::size_t> projected_axis;  // among those of the series
  bool keeps_name = true;
};

/// Rewrites them to fit the page that is written. One that cannot be rewritten becomes a loss.
void restate_descriptions(Header& header, const Restatement& change);

/// Whether the value of a description field is of a kind that is restated, and so is no prose.
bool is_restated_description(std::string_view value);
bool is_imagej_stack(const Metadata& metadata);
/// Whether its description is ImageJ's or OME's.
bool is_from_microscope(const Metadata& metadata);

/// How many planes of so many samples the description of a file's only directory promises.
std::uint64_t promised_planes(std::string_view description, double samples);
/// Whether it is tifffile's, and tells nothing that the pages themselves do not.
bool states_only_shape(std::string_view description);

/// `first` is the header of the first page.
std::vector<Series> describe_series(const Header& first, std::size_t pages);

}  // namespace imgfilt
