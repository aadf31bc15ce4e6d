#pragma once

#include "core/formats/metadata/directory.h"
#include "core/formats/metadata/meter.h"

// A page's metadata, to and from the fields of its directory.
namespace imgfilt {

/// Every field but those that say how the pixels are stored.
void adopt_fields(const InputFile& file, std::uint64_t page, Header& header, MetadataMeter& meter);

/// Size, sample layout, strips, tiles, compression, free space and subdirectories: the encoder writes these.
bool is_storage_field(std::uint16_t tag);

Directory metadata_fields(const Header& header);

// ImageJ's own two fields, which hold labels, colour tables, display ranges and overlays.
inline constexpr std::uint16_t kImageJSizes = 50838;
inline constexpr std::uint16_t kImageJData = 50839;

/// Though TIFF calls them bytes, they follow the byte order of their file.
void make_imagej_little_endian(Directory& fields);
void scale_imagej_ranges(Directory& fields, double factor);

/// Drops the entries of these types, and notes the loss if there were any.
void drop_imagej_entries(Header& header, std::initializer_list<std::string_view> types,
                         const std::string& loss);

}  // namespace imgfilt
