#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace imgfilt {

/// Returns the end of an error message: "; did you mean NAME?" if a name is close to `typed`, or else a full
/// stop. `pattern` is the format string for the name.
std::string did_you_mean(std::string_view typed, std::span<const std::string_view> names,
                         std::string_view pattern = "'{}'");

template <class Row>
std::vector<std::string_view> names_in(std::span<const Row> table) {
  std::vector<std::string_view> names;
  for (const Row& row : table) names.push_back(row.name);
  return names;
}

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> all) {
  return std::ranges::count(all, word) > 0;
}

/// Joins the names as in "a, b or c".
std::string list_choices(std::span<const std::string_view> names);

/// What the user typed, quoted, and cut short if it is long.
std::string quote(std::string_view typed);

std::string lower_case(std::string_view text);

/// Parses a finite decimal number that fills all of `text`.
std::optional<double> parse_real(std::string_view text);

}  // namespace imgfilt
