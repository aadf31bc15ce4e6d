#pragma once

#include <string>
#include <vector>

#include "cli/codecs/header.h"

// The metadata in a JPEG file's marker segments. A segment's type is its marker's second byte.
namespace imgfilt {

/// The markers whose segments `adopt_segments` wants.
inline constexpr int kMetadataMarkers[] = {0xe1, 0xe2, 0xed, 0xfe};

void adopt_segments(const std::vector<Chunk>& segments, Header& header);

/// Cameras and phones put videos and more pictures after the end of the image. A preview is no loss.
void warn_of_trailer(const std::vector<Chunk>& segments, std::string_view trailer, Header& header);

/// The segments for the metadata, markers and lengths included.
std::string metadata_segments(const Metadata& metadata, std::vector<std::string>& warnings);

}  // namespace imgfilt
