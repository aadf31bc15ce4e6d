#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/options/option_table.h"

namespace imgfilt {

/// The words of a command line, sorted into options and the rest.
struct Arguments {
  std::vector<std::pair<const OptionEntry*, std::string>> options;  // in the order given
  std::vector<std::string> positional;
  std::string first;

  bool has(std::string_view name) const;
};

/// Throws a UsageError.
Arguments split_arguments(int argc, const char* const* argv);

}  // namespace imgfilt
