#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/options/options.h"

namespace imgfilt {

struct Input {
  std::string path;
  std::size_t tree_start = 0;  // where the part of the path starts that the output keeps
  std::string error;           // why this argument gave no file
  bool is_regular = false;     // and so not a pipe, whose opening can block

  std::string_view tree_name() const { return std::string_view(path).substr(tree_start); }
};

struct InputList {
  std::vector<Input> inputs;  // sorted, and each once
  /// False if the only input is a file that was named directly, and not by a folder, a glob or a list.
  bool is_batch = false;
};

/// Expands the arguments and the list of --files-from into the files to be read.
InputList find_inputs(const Options& options);

}  // namespace imgfilt
