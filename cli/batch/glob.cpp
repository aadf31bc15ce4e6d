#include "cli/batch/paths.h"

#include <fnmatch.h>

#include "cli/system/utf8_locale.h"
#include "core/base/error.h"
#include "core/base/spelling.h"

namespace imgfilt {
namespace {

constexpr std::string_view kWildcards = "*?[{\\";

/// The places of the braces and commas of the first group that has a comma. Empty if there is none.
std::vector<std::size_t> first_group(const std::string& pattern) {
  std::vector<std::vector<std::size_t>> open;
  for (std::size_t at = 0; at < pattern.size(); ++at) {
    if (pattern[at] == '\\') {
      ++at;
    } else if (pattern[at] == '{') {
      open.push_back({at});
    } else if (!open.empty() && (pattern[at] == ',' || pattern[at] == '}')) {
      open.back().push_back(at);
      if (pattern[at] == ',') continue;
      if (open.back().size() > 2) return open.back();
      open.pop_back();
    }
  }
  return {};
}

}  // namespace

bool is_glob(std::string_view pattern) { return pattern.find_first_of(kWildcards) != std::string_view::npos; }

std::size_t fixed_length(std::string_view pattern) {
  return pattern.rfind('/', pattern.find_first_of(kWildcards)) + 1;
}

std::vector<std::string> expand_braces(const std::string& pattern) {
  constexpr std::size_t kMostPatterns = 10'000;
  std::vector<std::string> done;
  for (std::vector<std::string> pending{pattern}; !pending.empty();) {
    const std::string next = std::move(pending.back());
    pending.pop_back();
    const std::vector<std::size_t> marks = first_group(next);
    if (marks.empty()) done.push_back(next);
    for (std::size_t i = 1; i < marks.size(); ++i) {
      pending.push_back(next.substr(0, marks[0]).append(next, marks[i - 1] + 1, marks[i] - marks[i - 1] - 1));
      pending.back().append(next, marks.back() + 1);
      if (done.size() + pending.size() > kMostPatterns)
        throw UsageError("the braces of {} pass the limit of {} patterns", quote(pattern), kMostPatterns);
    }
  }
  return done;
}

bool name_matches(const std::string& pattern, const std::string& name) {
  const Utf8Locale utf8;  // so that ? is one letter, accented or not
  return fnmatch(pattern.c_str(), name.c_str(), FNM_PERIOD) == 0;
}

}  // namespace imgfilt
