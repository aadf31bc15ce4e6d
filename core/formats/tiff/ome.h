#pragma once

#include "core/formats/tiff/description.h"

// The XML with which an OME-TIFF describes its images. The files of a set share one description, which names
// them all.
namespace imgfilt {

bool is_ome(std::string_view description);

/// Returns a series for each image in this file. The images' pages are assumed to be consecutive.
std::vector<Series> ome_series(std::string_view xml);

/// Rewrites the description to match the output. Returns an empty string if that is impossible.
std::string restate_ome(std::string_view xml, Header& header, const Restatement& change);

}  // namespace imgfilt
