#pragma once

#include "core/formats/tiff/description.h"

// The XML with which an OME-TIFF describes its images. The files of a set share one description, which names
// them all.
namespace imgfilt {

bool is_ome(std::string_view description);

/// One for each image of this file, whose pages are taken to follow each other.
std::vector<Series> ome_series(std::string_view xml);

/// Empty if it cannot be made true.
std::string restate_ome(std::string_view xml, Header& header, const Restatement& change);

}  // namespace imgfilt
