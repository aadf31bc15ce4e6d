#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/codecs/header.h"
#include "cli/codecs/metadata/directory.h"

namespace imgfilt {

/// What JPEG, and some writers of other formats, put before EXIF's own header.
inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

/// Takes EXIF into the header, with its orientation and, if the header has none, its resolution. The
/// thumbnail is dropped. Damaged EXIF is left out with a warning.
void adopt_exif(std::string_view exif, Header& header);

/// Whether rows become columns as a picture of this orientation is turned upright.
constexpr bool transposes(int orientation) { return orientation >= 5; }

/// The header of the same page once it is turned upright.
Header upright(Header stored);

/// Keeps colour information only.
void strip(Metadata& metadata);

/// Drops an ICC profile that does not describe `color`, and says whether it did.
bool drop_unfitting_color(Metadata& metadata, Color color);

/// For a format that has no other place for it.
void state_resolution_in_exif(Metadata& metadata);

/// As PNG and BMP hold it. Without a unit, the numbers stay as they are.
std::array<std::uint32_t, 2> pixels_a_metre(const Resolution& resolution);
std::optional<Resolution> from_pixels_a_metre(double x, double y);

/// From the fields that TIFF and EXIF share.
int orientation_in(const Directory& directory);
std::optional<Resolution> resolution_in(const Directory& directory);
void set_resolution(Directory& directory, const Resolution& resolution);

}  // namespace imgfilt
