#pragma once

#include <string>
#include <string_view>

#include "core/base/orientation.h"
#include "core/formats/header.h"
#include "core/formats/metadata/tag_copy.h"

// Values keep their offsets in the EXIF data wherever possible, because maker notes point into that data.
namespace imgfilt {

/// JPEG, and some writers of other formats, put this prefix before EXIF's own header.
inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

inline constexpr std::uint16_t kOrientation = 274;

/// Rewrites EXIF data from the fields that `keeps` accepts, without a thumbnail or any byte that no tag
/// points to. Throws a RunError if the data is damaged.
std::string rewrite_exif(std::string_view exif, const std::function<bool(TagCopy::Entry&)>& keeps);

/// Puts the rewritten EXIF and its orientation in the header, and its resolution if the header has none.
void adopt_exif(std::string_view exif, Header& header);

void turn_exif_upright(std::string& exif, int orientation, const Shape& stored);
/// Also moves the subject area, and scales the focal-plane resolution and, if asked, the print resolution.
void state_size_in_exif(std::string& exif, Size size, const Placement& placement, bool scales_resolution,
                        Losses& losses);

/// Returns the fields that name a colour space. There are none for sRGB, which readers assume anyway.
Directory exif_color_space(std::string_view exif);
/// Cameras mark Adobe RGB with an "uncalibrated" colour space and the index R03, and embed no profile.
bool names_adobe_rgb(std::string_view exif);
/// Also drops the gamma, white point and primaries of the former space.
void state_srgb_in_exif(std::string& exif);

/// Encodes the fields as new EXIF data. A maker note that cannot be moved is dropped, and noted as a loss.
std::string encode_exif(Directory main, Losses& losses);

/// Stores the resolution in EXIF, for a format that has no other field for it, or none exact enough.
void state_resolution_in_exif(Metadata& metadata, Losses& losses);

/// These functions use the fields that TIFF and EXIF share.
int orientation_in(const Directory& directory);
std::optional<Resolution> resolution_in(const Directory& directory);
void set_resolution(Directory& directory, const Resolution& resolution);

/// The text of a field in the first directory, or nothing.
std::string text_field_in(const Metadata& metadata, std::uint16_t tag);
/// An empty text removes the field.
void set_text_field(Header& header, std::uint16_t tag, const std::string& text);

}  // namespace imgfilt
