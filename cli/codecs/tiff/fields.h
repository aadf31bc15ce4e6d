#pragma once

#include "cli/codecs/header.h"
#include "cli/codecs/metadata/directory.h"

// A page's metadata, to and from the fields of its directory.
namespace imgfilt {

void adopt_fields(const InputFile& file, std::uint64_t page, Header& header);

Directory metadata_fields(const Metadata& metadata);

bool has_captions_or_map(const Metadata& metadata);

/// ImageJ and OME state a stack's pages and sample type in the description, and their readers trust that over
/// the fields. This drops such a description, and says whether there was one.
bool drop_stack_description(Metadata& metadata);

}  // namespace imgfilt
