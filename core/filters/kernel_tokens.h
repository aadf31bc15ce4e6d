#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.h"

namespace imgfilt {

/// A run of characters between separators, in the text of a kernel.
struct Token {
  /// The strongest separator between the token and the one before it.
  enum class After : std::uint8_t { space, tab, comma, semicolon, newline };

  std::string text;
  int line = 1;
  int column = 1;
  After after = After::newline;
  /// A single comma and nothing else separates the token from the one before, as in 0,5.
  bool after_bare_comma = false;
  /// The token and the one before it are inside the same pair of quotes.
  bool shares_quotes = false;
  /// Consecutive commas, tabs or semicolons leave an empty cell before the token.
  bool after_empty_cell = false;
  /// For the first token of a line: how many commas, tabs or semicolons precede it, and the last of them.
  int indent = 0;
  After indented_with = After::space;

  template <class... Parts>
  UsageError error(fmt::format_string<const Parts&...> pattern, const Parts&... parts) const {
    return UsageError("line {}, column {}: {}", line, column, fmt::format(pattern, parts...));
  }
};

/// Drops comments, quotes, a byte-order mark and a `sep=` line, and spells typographic minus signs and spaces
/// in ASCII. A colon ends its token and stays part of it.
std::vector<Token> tokenize_kernel(std::string_view text);

}  // namespace imgfilt
