#pragma once

#include <string>
#include <string_view>

#include "core/formats/header.h"

// Photoshop's image resources, which JPEG and TIFF both hold: captions, paths, guides and settings.
namespace imgfilt {

void adopt_photoshop_resources(std::string_view resources, Header& header);
std::string photoshop_resources(const Metadata& metadata);

}  // namespace imgfilt
