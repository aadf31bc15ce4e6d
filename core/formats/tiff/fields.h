#pragma once

#include "core/formats/metadata/directory.h"
#include "core/formats/metadata/meter.h"

// These functions convert between a page's metadata and the fields of its TIFF directory.
namespace imgfilt {

/// Reads into the header every field of the page, except the fields that say how the pixels are stored.
void adopt_fields(const InputFile& file, std::uint64_t page, Header& header, MetadataMeter& meter);

/// The encoder writes these fields itself: size, samples, strips, tiles, compression, free space, SubIFDs.
bool is_storage_field(std::uint16_t tag);

Directory metadata_fields(const Header& header);

/// MaxSampleValue states a depth of 9 to 15 bits in 16-bit samples, since few programs read packed ones.
void adopt_depth(Header& header);
void state_depth(const Header& header, Directory& fields);

// ImageJ's own two fields, which hold labels, colour tables, display ranges and overlays.
inline constexpr std::uint16_t kImageJSizes = 50838;
inline constexpr std::uint16_t kImageJData = 50839;

/// ImageJ's data has the TIFF type BYTE, but the numbers and text in it follow the file's byte order.
void make_imagej_little_endian(Directory& fields);
void scale_imagej_ranges(Directory& fields, double factor);

/// Drops ImageJ's entries of the given types, and records `loss` if there were any.
void drop_imagej_entries(Header& header, std::initializer_list<std::string_view> types,
                         const std::string& loss);

}  // namespace imgfilt
