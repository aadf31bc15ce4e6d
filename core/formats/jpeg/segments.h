#pragma once

#include <string>
#include <vector>

#include "core/formats/metadata/meter.h"

// The metadata in a JPEG file's APPn and comment segments. A segment's type is its marker's second byte.
namespace imgfilt {

void adopt_segments(const std::vector<Chunk>& segments, Header& header, MetadataMeter& meter);

/// Cameras and phones put previews, videos and more pictures after the end of the image.
void note_jpeg_trailer(const std::vector<Chunk>& segments, const InputFile& file, std::uint64_t image_end,
                       Header& header);

/// Encodes the metadata as segments, with their markers and lengths.
std::string metadata_segments(const Metadata& metadata, Losses& losses);

/// XMP that does not fit one segment continues in further segments, as a second packet ("extended XMP").
bool is_xmp_extension(const Record& record);
std::string xmp_extension(const Metadata& metadata);

}  // namespace imgfilt
