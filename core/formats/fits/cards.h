#pragma once

#include "core/formats/header.h"

// A FITS header is made of cards of 80 characters, each of which starts with its keyword.
namespace imgfilt {

inline constexpr std::size_t kFitsCardBytes = 80;
inline constexpr std::size_t kFitsBlockBytes = 2880;
/// The type of the records of a primary header with no data, which comes before the first image.
inline constexpr char kFitsPrimary[] = "primary header";

/// Makes a record of each card, except the cards that say how the data is stored.
void adopt_fits_cards(std::string_view cards, Metadata& metadata);

std::string fits_card(std::string_view keyword, std::string_view value);
std::string fits_card(std::string_view keyword, double value);
/// Adds the END card, and pads the last block.
std::string end_fits_header(std::string cards);

/// Keeps the world coordinates true after a crop or a resize.
void move_fits_coordinates(Metadata& metadata, const Placement& placement);
/// Drops the cards that cannot follow a crop or a resize to this size. The header still has the old size.
void drop_stale_fits_cards(Header& header, Size size);
/// The text of a card, or nothing.
std::string fits_text_in(const Metadata& metadata, std::string_view keyword);
inline std::string fits_unit_in(const Metadata& metadata) { return fits_text_in(metadata, "BUNIT"); }
/// Drops BUNIT unless the numbers are still in that unit.
void restate_fits_unit(Header& header);
/// Updates the world coordinates of a plane that is written without the rest of its cube.
void move_fits_coordinates_to_plane(Header& header, std::int64_t plane);

/// FITS has only unsigned bytes and wider signed integers. Any other integer is stored with this BZERO
/// subtracted, which is the same as flipping its top bit.
double fits_zero_of(StoredType type);
void flip_top_bits(std::byte* numbers, std::size_t size, std::size_t count);

std::optional<double> fits_number_in(std::string_view card);
/// Matches a keyword against a pattern in which # is a digit. A letter for an alternate system may follow.
bool matches_fits_keyword(std::string_view keyword, std::string_view pattern, std::array<int, 2>& digits);

}  // namespace imgfilt
