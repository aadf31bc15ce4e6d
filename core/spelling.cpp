#include "core/spelling.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/error.h"

namespace imgfilt {
namespace {

constexpr std::size_t kLongestEcho = 60;

std::size_t edit_distance(std::string_view typed, std::string_view name) {
  std::vector<std::size_t> costs(name.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : typed) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 0; i < name.size(); ++i) {
      const std::size_t replaced =
          diagonal + (std::tolower(static_cast<unsigned char>(letter)) == name[i] ? 0 : 1);
      diagonal = std::exchange(costs[i + 1], std::min({replaced, costs[i] + 1, costs[i + 1] + 1}));
    }
  }
  return costs.back();
}

}  // namespace

std::string_view nearest_name(std::string_view typed, std::span<const std::string_view> names) {
  return std::ranges::min(names, {}, [&](std::string_view name) {
    return !typed.empty() && name.starts_with(typed) ? 0 : edit_distance(typed.substr(0, kLongestEcho), name);
  });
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
