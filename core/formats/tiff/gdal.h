#pragma once

#include "core/formats/tiff/description.h"

// The XML in which GDAL keeps each band's statistics, scale and offset, and its copy of EXIF.
namespace imgfilt {

inline constexpr std::uint16_t kGdalMetadata = 42112;

/// Does nothing unless the record holds GDAL metadata with a scale, an offset or a unit.
void state_gdal_calibrations(const Record& record, Header& header);
/// Returns the XML for the page that is written. It is empty if the XML is damaged, and so cannot be made
/// true.
std::string restate_gdal(const std::string& xml, Header& header, const Restatement& change);

bool gdal_has_position(const Record& record);

}  // namespace imgfilt
