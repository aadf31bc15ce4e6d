#pragma once

#include <algorithm>
#include <cstdint>

#include "core/spelling.h"

// Finding values in the text of a description.
namespace imgfilt {

/// What lies between `key` and the next `end`.
inline std::string_view value_after(std::string_view text, std::string_view key, char end) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find(end));
}

/// It is 1 if there is none.
inline std::int64_t count_after(std::string_view text, std::string_view key, char end) {
  return static_cast<std::int64_t>(
      std::clamp<double>(parse_real(value_after(text, key, end)).value_or(1), 1, INT32_MAX));
}

}  // namespace imgfilt
