#pragma once

#include "cli/codecs/header.h"
#include "cli/codecs/metadata/directory.h"

// A page's metadata, to and from the fields of its directory.
namespace imgfilt {

void adopt_fields(const InputFile& file, std::uint64_t page, Header& header);

Directory metadata_fields(const Metadata& metadata);

}  // namespace imgfilt
