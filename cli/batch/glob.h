#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace imgfilt {

bool is_glob(std::string_view pattern);

/// The length of the folders before the first wildcard, their last slash included.
std::size_t fixed_length(std::string_view pattern);

/// The patterns that `{a,b}` stands for. Throws a UsageError if they are too many.
std::vector<std::string> expand_braces(const std::string& pattern);

/// One part of a path against one part of a pattern. A wildcard never matches a leading dot.
bool name_matches(const std::string& pattern, const std::string& name);

}  // namespace imgfilt
