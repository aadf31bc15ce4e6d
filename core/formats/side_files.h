#pragma once

#include "core/formats/accounting.h"
#include "core/formats/side_paths.h"

// A place that is read from a side file becomes GeoTIFF's tags, so it follows the filters as those do.
namespace imgfilt {

/// Adds what the side files say to a header that is not upright yet. As in GDAL, an .aux.xml overrides the
/// image's own tags, and those override a world file.
void adopt_side_files(const SideFiles& files, Header& header, MetadataMeter& meter);

/// States the coordinate system and the calibrations that were adopted from side files.
void state_side_file_meaning(Header& header);

struct SideFileResult {
  bool has_nodata = false;
};

/// Gives the output the same kinds of side file that the input had, made true of the output, and those that a
/// map needs in a format for viewing. What they hold is then no loss, even if the format cannot hold it.
SideFileResult keep_in_side_files(Header& header, const Edit& edit, const Format& format);

}  // namespace imgfilt
