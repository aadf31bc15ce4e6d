#pragma once

#include <string>
#include <string_view>

#include "core/formats/header.h"
#include "core/formats/metadata/tag_copy.h"
#include "core/meaning/placement.h"

// Values keep their places in the EXIF data wherever that will do, because maker notes hold offsets into it.
namespace imgfilt {

/// What JPEG, and some writers of other formats, put before EXIF's own header.
inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

// EXIF's orientations, as what must be done to the stored image to turn it upright.
constexpr bool transposes(int orientation) { return orientation >= 5; }
constexpr bool reverses_stored_rows(int orientation) {
  return orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
}
constexpr bool reverses_stored_columns(int orientation) {
  return orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
}

inline constexpr std::uint16_t kOrientation = 274;

/// Writes it anew from the fields that `keeps` accepts, without a thumbnail or any byte that no tag points
/// to. Throws a RunError if it is damaged.
std::string rewrite_exif(std::string_view exif, const std::function<bool(TagCopy::Entry&)>& keeps);

/// Takes EXIF into the header, written anew, with its orientation and, if the header has none, its
/// resolution.
void adopt_exif(std::string_view exif, Header& header);

void turn_exif_upright(std::string& exif, int orientation, const Shape& stored);
/// Also moves the subject, and scales the sensor's resolution and, if asked, that for printing.
void state_size_in_exif(std::string& exif, Size size, const Placement& placement, bool scales_resolution);

/// Only the fields that name a colour space. Empty if that is sRGB, which readers assume anyway.
Directory exif_color_space(std::string_view exif);
/// Cameras mark Adobe RGB with an "uncalibrated" colour space and the index R03, and embed no profile.
bool names_adobe_rgb(std::string_view exif);
void state_srgb_in_exif(std::string& exif);

/// The fields as new EXIF data. A maker note that cannot be moved is lost.
std::string lay_out_exif(Directory main, Losses& losses);

/// For a format that has no other place for it, or none that is exact enough.
void state_resolution_in_exif(Metadata& metadata, Losses& losses);

/// From the fields that TIFF and EXIF share.
int orientation_in(const Directory& directory);
std::optional<Resolution> resolution_in(const Directory& directory);
void set_resolution(Directory& directory, const Resolution& resolution);

}  // namespace imgfilt
