#pragma once

#include "core/formats/color/cicp.h"
#include "core/formats/formats.h"

// A file states its colour space by an ICC profile, by code points, by a mark in EXIF or by its format's own
// means.
namespace imgfilt {

ColorSpace space_of(const Chromaticities& colors, const ToneCurve& curve, ColorSpace::Source source);
ColorSpace space_of(Cicp cicp);

/// The colour space of a page that was read from a format of this capacity.
ColorSpace stated_color_space(const Header& header, const Capacity& capacity);

/// Whether a format has only linear light for pictures of this colour.
bool holds_only_light(const Capacity& capacity, Color color);

/// Whether the page's space is that of TIFF's fields for primaries and a transfer function.
bool is_stated_by_tiff_tags(const Header& header);

/// Throws a RunError if no formula gives the light of this space of the page, and names what its file states.
void check_has_formula(const Header& header, const ColorSpace& space);

/// An ICC profile for a space that has a curve or is linear.
std::string profile_for(const ColorSpace& space, bool is_gray);

/// Whether a format holds the metadata by which the page's file stated its space.
bool holds_statement(const Capacity& capacity, const Header& header, ColorSpace::Source source);
/// Whether a format has any means to state the space.
bool can_state(const Capacity& capacity, const ColorSpace& space);
/// Replaces every statement of a colour space by one of the header's own, which the format must be able to
/// state.
void restate_color_space(Header& header, const Capacity& capacity);

}  // namespace imgfilt
