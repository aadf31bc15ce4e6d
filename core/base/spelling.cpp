#include "core/base/spelling.h"

#include <cctype>
#include <charconv>
#include <cmath>

#include "core/base/error.h"

namespace imgfilt {
namespace {

constexpr std::size_t kLongestEcho = 60;

/// Swapping two neighbours is one edit, as is adding, dropping or replacing a letter.
std::size_t edit_distance(std::string_view typed, std::string_view name) {
  std::vector costs(typed.size() + 1, std::vector<std::size_t>(name.size() + 1));
  for (std::size_t i = 0; i <= typed.size(); ++i) {
    for (std::size_t j = 0; j <= name.size(); ++j) {
      std::size_t& cost = costs[i][j] = i + j;
      if (i == 0 || j == 0) continue;
      cost = std::min({costs[i - 1][j] + 1, costs[i][j - 1] + 1,
                       costs[i - 1][j - 1] + (typed[i - 1] == name[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && typed[i - 1] == name[j - 2] && typed[i - 2] == name[j - 1])
        cost = std::min(cost, costs[i - 2][j - 2] + 1);
    }
  }
  return costs.back().back();
}

}  // namespace

std::string did_you_mean(std::string_view typed, std::span<const std::string_view> names,
                         std::string_view pattern) {
  const std::string word = lower_case(typed.substr(0, std::min(typed.find_first_of("=( "), kLongestEcho)));
  const auto distance = [&](std::string_view name) {
    return word.size() >= 3 && name.starts_with(word) ? 0 : edit_distance(word, lower_case(name));
  };
  const auto nearest = std::ranges::min_element(names, {}, distance);
  // Allow one typo in a short word and two in a long one, but none in two letters, where most would match.
  const std::size_t most_typos = word.size() < 3 ? 0 : word.size() < 7 ? 1 : 2;
  if (nearest == names.end() || distance(*nearest) > most_typos) return ".";
  return fmt::format("; did you mean {}?", fmt::format(fmt::runtime(pattern), *nearest));
}

std::string list_choices(std::span<const std::string_view> names) {
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i)
    text += fmt::format("{}{}", i == 0 ? "" : i + 1 == names.size() ? " or " : ", ", names[i]);
  return text;
}

std::string quote(std::string_view typed) {
  if (typed.size() <= kLongestEcho) return fmt::format("'{}'", typed);
  std::size_t cut = kLongestEcho;
  while (cut > 0 && (typed[cut] & 0xC0) == 0x80) --cut;  // not inside a UTF-8 character
  return fmt::format("'{}...'", typed.substr(0, cut));
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

}  // namespace imgfilt
