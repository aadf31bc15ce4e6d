#include "core/filters/expression/scanner.h"

#include <charconv>

#include "core/base/limits.h"
#include "core/base/spelling.h"
#include "core/filters/catalogue.h"

namespace imgfilt {
namespace {

constexpr std::string_view kByteOrderMark = "\uFEFF";

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool starts_name(char letter) { return letter == '_' || ((letter | 32) >= 'a' && (letter | 32) <= 'z'); }
bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }

std::size_t characters_in(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, starts_character));
}

std::string with_place(const std::string& cause, std::string_view before) {
  if (before.starts_with(kByteOrderMark)) before.remove_prefix(kByteOrderMark.size());
  const std::size_t column = characters_in(before.substr(before.find_last_of("\r\n") + 1)) + 1;
  return fmt::format("line {}, column {}: {}", std::ranges::count(before, '\n') + 1, column, cause);
}

}  // namespace

ExpressionError::ExpressionError(const std::string& cause, std::string_view text, std::size_t offset,
                                 Hint hint)
    : UsageError(with_place(cause, text.substr(0, offset)), hint) {
  constexpr std::size_t kShown = 60;  // bytes to each side
  std::size_t begin =
      std::max(text.substr(0, offset).find_last_of("\r\n") + 1, offset - std::min(offset, kShown));
  if (begin == 0 && offset > 0 && text.starts_with(kByteOrderMark)) begin = kByteOrderMark.size();
  std::size_t end = std::min({text.find_first_of("\r\n", offset), offset + kShown, text.size()});
  while (begin < offset && !starts_character(text[begin])) ++begin;
  while (end < text.size() && !starts_character(text[end])) ++end;
  line = text.substr(begin, end - begin);
  std::ranges::replace(line, '\t', ' ');
  column = characters_in(text.substr(begin, offset - begin));
}

ExpressionScanner::ExpressionScanner(std::string_view text) : text_(text) {
  if (text.size() > limits::kExpressionBytes)
    throw UsageError("the limit for an expression is {} KiB", limits::kExpressionBytes >> 10);
  if (text.find('\0') != std::string_view::npos) throw UsageError("it is not UTF-8 text; save it as that");
  advance(0);
}

void ExpressionScanner::advance(std::size_t count) {
  static constexpr std::string_view kSpaces[] = {" ", "\t", "\r", "\n", "\u00A0", kByteOrderMark};
  for (offset_ += count; !is_at_end();) {
    const auto* space = std::ranges::find_if(kSpaces, [&](std::string_view one) { return sees(one); });
    if (space == std::end(kSpaces) && !sees("#")) return;
    offset_ =
        sees("#") ? std::min(text_.find_first_of("\r\n", offset_), text_.size()) : offset_ + space->size();
  }
}

bool ExpressionScanner::take(std::string_view sign) {
  // Formulas that are pasted from a document have a typographic minus.
  if (sign == "-" && sees("\u2212")) sign = "\u2212";
  if (!sees(sign)) return false;
  advance(sign.size());
  return true;
}

void ExpressionScanner::expect(std::string_view sign) {
  if (!take(sign)) fail_expecting(quote(sign));
}

std::string_view ExpressionScanner::take_word() {
  const std::string_view all = rest();
  std::size_t size = 0;
  while (size < all.size() && (starts_name(all[size]) || is_digit(all[size]) || all[size] == '.')) ++size;
  advance(size);
  return all.substr(0, size);
}

std::string_view ExpressionScanner::take_name() {
  for (const CatalogueEntry& entry : filter_catalogue()) {
    if (entry.name.find('-') != std::string_view::npos && take(entry.name)) return entry.name;
  }
  const std::string_view all = rest();
  std::size_t size = 0;
  while (size < all.size() && (starts_name(all[size]) || (size > 0 && is_digit(all[size])))) ++size;
  advance(size);
  return all.substr(0, size);
}

std::optional<float> ExpressionScanner::take_number() {
  if (is_at_end() || (!is_digit(rest()[0]) && !sees("."))) return std::nullopt;
  float value = 0;
  const auto [end, error] = std::from_chars(rest().data(), rest().data() + rest().size(), value);
  if (error == std::errc::result_out_of_range) fail("this number is past the range of f32", offset_);
  if (error != std::errc()) return std::nullopt;
  advance(static_cast<std::size_t>(end - rest().data()));
  return value;
}

std::string_view ExpressionScanner::take_assignment() {
  const std::size_t start = offset_;
  const std::string_view name = take_name();
  if (!name.empty() && !sees("==") && take("=")) return name;
  offset_ = start;
  return {};
}

void ExpressionScanner::fail(const std::string& cause, std::size_t offset, Hint hint) const {
  throw ExpressionError(cause, text_, offset, hint);
}

void ExpressionScanner::fail_expecting(std::string_view wanted) const {
  // These signs are operators in other languages.
  static constexpr std::pair<std::string_view, std::string_view> kAdvice[] = {
      {"^", "write pow(a, b) for a power"},
      {"*", "write pow(a, b) for a power"},
      {"%", "write a - b * floor(a / b) for a remainder"},
      {"&", "write && for 'and'"},
      {"|", "write || for 'or'"},
      {"=", "write == to compare"},
      {"/", "a comment starts with #"},
      {"@", "an expression cannot name a file"}};
  std::string cause = fmt::format("{} should come here", wanted);
  for (const auto& [sign, advice] : kAdvice) {
    const bool is_doubled = offset_ > 0 && text_[offset_ - 1] == sign[0];
    if (sees(sign) && (is_doubled || (sign != "*" && sign != "/"))) cause += fmt::format("; {}", advice);
  }
  // After the last token, not after the comments and blank lines that end a file.
  fail(cause, is_at_end() ? text_.find_last_not_of(" \t\r\n") + 1 : offset_);
}

}  // namespace imgfilt
