#pragma once

#include <string_view>

#include "core/filters/expression/formula.h"

namespace imgfilt {

/// Walks through the text of an expression, passing over white space and comments.
class ExpressionScanner {
 public:
  explicit ExpressionScanner(std::string_view text);

  /// Where the next token starts.
  std::size_t offset() const { return offset_; }
  void go_back_to(std::size_t offset) { offset_ = offset; }
  bool is_at_end() const { return offset_ == text_.size(); }
  bool sees(std::string_view sign) const { return rest().starts_with(sign); }

  bool take(std::string_view sign);
  void expect(std::string_view sign);
  /// Each of these returns nothing if the next token is of another kind. A word is a run of letters, digits,
  /// dots and underscores.
  std::string_view take_word();
  std::string_view take_name();
  std::optional<float> take_number();
  /// Takes `name =`, and gives the name.
  std::string_view take_assignment();

  [[noreturn]] void fail(const std::string& cause, std::size_t offset, Hint hint = Hint::none) const;
  /// Says that something else should come next.
  [[noreturn]] void fail_expecting(std::string_view wanted) const;

 private:
  std::string_view rest() const { return text_.substr(offset_); }
  void advance(std::size_t count);

  std::string_view text_;
  std::size_t offset_ = 0;
};

}  // namespace imgfilt
