#pragma once

#include "core/formats/header.h"
#include "core/meaning/placement.h"

// A FITS header is made of cards of 80 characters, each of which starts with its keyword.
namespace imgfilt {

inline constexpr std::size_t kFitsCardBytes = 80;
inline constexpr std::size_t kFitsBlockBytes = 2880;
/// The type of the records of a primary header with no data, which comes before the first image.
inline constexpr char kFitsPrimary[] = "primary header";

/// Makes a record of each card, but for those that say how the data is stored.
void adopt_fits_cards(std::string_view cards, Metadata& metadata);

std::string fits_card(std::string_view keyword, std::string_view value);
std::string fits_card(std::string_view keyword, double value);
/// Ends the cards, and fills up their last block.
std::string end_fits_header(std::string cards);

/// Keeps the world coordinates true after a crop or a resize.
void move_fits_coordinates(Metadata& metadata, const Placement& placement);
/// For a plane that is written without the rest of its cube.
void move_fits_coordinates_to_plane(Header& header, std::int64_t plane);

/// FITS has unsigned bytes, and wider integers with a sign. The others are stored less this, and so with
/// their top bit flipped.
double fits_zero_of(StoredType type);
void flip_top_bits(std::byte* numbers, std::size_t size, std::size_t count);

}  // namespace imgfilt
