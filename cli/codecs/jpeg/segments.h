#pragma once

#include <string>
#include <vector>

#include "cli/codecs/header.h"

// The metadata in a JPEG file's marker segments. A segment's type is its marker's second byte.
namespace imgfilt {

/// The markers whose segments `adopt_segments` wants.
inline constexpr int kMetadataMarkers[] = {0xe1, 0xe2, 0xed, 0xfe};

void adopt_segments(const std::vector<Chunk>& segments, Header& header);

/// The segments for the metadata, markers and lengths included.
std::string metadata_segments(const Metadata& metadata, std::vector<std::string>& warnings);

}  // namespace imgfilt
