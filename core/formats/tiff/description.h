#pragma once

#include <vector>

#include "core/formats/header.h"
#include "core/formats/metadata/directory.h"
#include "core/graph/graph.h"

// ImageJ, OME, tifffile and GDAL describe a page's samples in text, and their readers trust that over the
// fields.
namespace imgfilt {

struct Restatement {
  PixelFormat read;  // the header has the format that is written
  bool changes_values = false;
  bool is_lone_page = false;
  bool strips_location = false;
  Size read_size;  // the header has the size that is written
  Placement placement;
};

/// Rewrites them to fit the page that is written. One that cannot be rewritten becomes a loss.
void restate_descriptions(Header& header, const Restatement& change);

/// Whether its description is ImageJ's or OME's.
bool is_from_microscope(const Metadata& metadata);

/// Whether the description promises more planes than a file of one directory lists.
bool promises_more_planes(std::string_view description);
/// Whether it is tifffile's, and tells nothing that the pages themselves do not.
bool states_only_shape(std::string_view description);

struct StackAxis {
  char letter;  // Z, T, C, or I for pages of no stated meaning
  std::int64_t length;
};

/// The axes that the pages lie along, the slowest first. `first` is the header of the first page.
std::vector<StackAxis> stack_axes(const Header& first, std::size_t pages);

}  // namespace imgfilt
