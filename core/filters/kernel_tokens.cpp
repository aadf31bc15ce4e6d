#include "core/filters/kernel_tokens.h"

#include <algorithm>
#include <utility>

#include "core/base/limits.h"

namespace imgfilt {
namespace {

/// Takes one character off the front of `text`, and replaces a typographic one by its ASCII equivalent.
char take_character(std::string_view& text) {
  static constexpr std::pair<std::string_view, char> kStandIns[] = {
      {"\r\n", '\n'},  {"\r", '\n'},    {"\u00A0", ' '}, {"\u202F", ' '}, {"\u2009", ' '}, {"\u200B", ' '},
      {"\uFEFF", ' '}, {"\u2212", '-'}, {"\u2013", '-'}, {"\u201C", '"'}, {"\u201D", '"'}, {"\x1A", ' '}};
  for (const auto& [written, meant] : kStandIns) {
    if (text.front() == written.front() && text.starts_with(written)) {
      text.remove_prefix(written.size());
      return meant;
    }
  }
  const char character = text.front();
  text.remove_prefix(1);
  return character;
}

/// A spreadsheet error starts with '#', and if read as a comment it would hide the rest of its row.
std::string_view spreadsheet_error_at(std::string_view text) {
  for (const std::string_view name : {"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"}) {
    if (text.starts_with(name)) return name;
  }
  return {};
}

class Tokenizer {
 public:
  std::vector<Token> run(std::string_view text) {
    while (!text.empty()) {
      if (const std::string_view name = spreadsheet_error_at(text); !name.empty() && !in_comment_)
        throw next_.error("the cell holds the spreadsheet error {}", name);
      const char character = take_character(text);
      if (character == '\n') {
        start_line();
        continue;
      }
      // An apostrophe inside a number, as in 1'400, is no quote.
      const bool before_digit = !text.empty() && text.front() >= '0' && text.front() <= '9';
      if (!in_comment_) read(character == '\'' && !(in_token_ && before_digit) ? '"' : character);
      ++next_.column;
    }
    return std::move(tokens_);
  }

 private:
  using After = Token::After;

  void start_line() {
    separate(After::newline);
    ++next_.line;
    next_.column = 1;
    next_.indent = 0;
    in_comment_ = in_quotes_ = false;
  }

  void read(char character) {
    switch (character) {
      case '\0':
        throw next_.error("this is not UTF-8 text (UTF-16, or a workbook?); save it as UTF-8 text or CSV");
      case '#': in_comment_ = true; break;
      case '"':
        in_quotes_ = !in_quotes_;
        in_token_ = next_.shares_quotes = false;
        break;
      case ' ': separate(After::space); break;
      case '\t': separate(After::tab); break;
      case ',': separate(After::comma); break;
      case ';': separate(After::semicolon); break;
      default: append(character);
    }
  }

  void separate(After separator) {
    next_.after_bare_comma = in_token_ && separator == After::comma;
    if (separator == next_.after && separator != After::space) next_.after_empty_cell = true;
    if (next_.after == After::newline && separator != After::space && separator != After::newline) {
      ++next_.indent;
      next_.indented_with = separator;
    }
    if (separator > next_.after) {
      next_.after = separator;
      next_.after_empty_cell = false;
    }
    in_token_ = false;
  }

  void append(char character) {
    constexpr std::size_t kMostTokens = limits::kKernelSide * limits::kKernelSide + 8;
    if (!in_token_) {
      if (tokens_.size() == kMostTokens) {
        throw next_.error("the kernel is past the limit of {} x {}", limits::kKernelSide,
                          limits::kKernelSide);
      }
      tokens_.push_back(next_);
      next_ = {
          .line = next_.line, .column = next_.column, .after = After::space, .shares_quotes = in_quotes_};
    }
    tokens_.back().text += character;
    in_token_ = character != ':';
  }

  std::vector<Token> tokens_;
  Token next_;
  bool in_token_ = false;
  bool in_quotes_ = false;
  bool in_comment_ = false;
};

}  // namespace

std::vector<Token> tokenize_kernel(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\uFEFF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  // Excel names the separator in a "sep=" line. Its line break is kept, so that line numbers stay right.
  if (text.starts_with("sep=")) text.remove_prefix(std::min(text.size(), text.find_first_of("\r\n")));
  return Tokenizer().run(text);
}

}  // namespace imgfilt
