#pragma once

#include "core/formats/header.h"
#include "core/formats/metadata/directory.h"

// A page's metadata, to and from the fields of its directory.
namespace imgfilt {

/// Every field but those that say how the pixels are stored.
void adopt_fields(const InputFile& file, std::uint64_t page, Header& header);

Directory metadata_fields(const Header& header);

}  // namespace imgfilt
