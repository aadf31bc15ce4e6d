#pragma once

#include "core/formats/tiff/description.h"

// The XML with which an OME-TIFF describes its images. It is edited in place, so that all else stays as it
// is.
namespace imgfilt {

/// One for each image, whose pages are taken to follow each other.
std::vector<Series> ome_series(std::string_view xml);

/// Empty if it cannot be made true.
std::string restate_ome(const std::string& xml, Header& header, const Restatement& change);

}  // namespace imgfilt
