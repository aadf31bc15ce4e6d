#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "core/formats/header.h"
#include "core/formats/metadata/exif.h"
#include "core/formats/metadata/meter.h"

namespace imgfilt {

/// The header of the same page once it is turned upright.
Header upright(Header stored);

/// Gives the header its new size, and updates its resolutions and georeferencing from its meaning's
/// placement. Metadata that marks places in the old picture is dropped, and becomes a loss.
void follow_new_size(Header& header, Size size);

/// Drops the chosen records. Each one that matters becomes a loss that reads "<cause> its <record name>".
void drop_records(Header& header, const std::function<bool(const Record&)>& is_dropped,
                  std::string_view cause, Hint hint = Hint::none);

/// PNG, BMP and JPEG 2000 store a resolution in pixels per metre. One without a unit keeps its numbers.
std::array<double, 2> exact_pixels_per_metre(const Resolution& resolution);
std::array<std::uint32_t, 2> pixels_per_metre(const Resolution& resolution);
std::optional<Resolution> from_pixels_per_metre(double x, double y);

/// Whether the pixels are far enough from square for a viewer to need their aspect.
inline bool is_oblong(const Resolution& resolution) {
  return std::max(resolution.x, resolution.y) > 1.01 * std::min(resolution.x, resolution.y);
}

/// Whether both densities round to whole numbers of at most `largest`, with an error of at most 0.1%.
bool suits_whole_numbers(std::array<double, 2> densities, double largest);

// Each of Photoshop's image resources (captions, paths, guides, settings) becomes a record of this type.
inline constexpr char kPhotoshopResource[] = "8BIM resource";
inline constexpr std::uint32_t kIptcResource = 1028;
/// Resources pass between JPEG and TIFF. Resources that ImageMagick has put in a PNG stay in that container.
void adopt_photoshop_resources(std::string_view resources, Header& header, MetadataMeter& meter,
                               Container container = Container::photoshop);
std::string photoshop_resources(const Metadata& metadata);
std::string make_photoshop_resource(std::uint32_t number, std::string_view content);
std::string_view photoshop_resource_content(std::string_view resource);

/// IPTC's older format for captions (IIM) is stored in a Photoshop resource or in a TIFF field of its own.
/// This keeps only the datasets that `keeps` accepts, and drops stray bytes and records that become empty.
void filter_iptc(Metadata& metadata, const std::function<bool(Content, std::string_view value)>& keeps);
/// Moves the IPTC datasets into a resource in this container. A second copy stays where it is if it differs.
void move_iptc(Metadata& metadata, Container container);
Record iptc_record(std::string_view datasets, Container container);

}  // namespace imgfilt
