#pragma once

#include <string>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/formats/stack.h"

namespace imgfilt {

/// What `info` tells of a file.
struct FileFacts {
  std::string_view format;
  Header first_page;
  std::size_t pages = 0;
  std::string axes;  // a letter each, the slowest first; S is the samples of a pixel
  std::vector<std::int64_t> lengths;
  std::vector<std::string> metadata;  // the names of what a copy in the same format would keep
  std::vector<std::string> side_files;
  Losses losses;  // what such a copy would lose
};

/// Pixels are decoded only where they can show a loss.
FileFacts inspect_file(const Document& document, MemoryLease& file_memory,
                       const Arrangement& arrangement = {});

}  // namespace imgfilt
