#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/options/options.h"

namespace imgfilt {

struct InputList {
  std::vector<Input> inputs;  // sorted, and each once
  /// False if the only input is a file that was named directly, and not by a folder, a glob or a list.
  bool is_batch = false;
};

/// Expands the arguments and the list of --files-from into the files to be read.
InputList find_inputs(const Options& options);

}  // namespace imgfilt
