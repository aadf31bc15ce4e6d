#include "core/filters/kernel.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <span>

#include "core/base/limits.h"
#include "core/base/spelling.h"
#include "core/filters/fraction.h"
#include "core/filters/kernel_tokens.h"

namespace imgfilt {
namespace {

using After = Token::After;
using Tokens = std::span<const Token>;

/// A parsed kernel in any notation. Its result is the weighted sum / divisor + offset.
struct Grid {
  int width = 0;
  int height = 0;
  int anchor_x = 0;
  int anchor_y = 0;
  std::vector<Fraction> cells;
  Fraction divisor = 1;
  Fraction offset = 0;
};

Fraction parse_number(const Token& token) {
  if (const std::optional<Fraction> number = Fraction::parse(token.text)) return *number;
  throw token.error("{} is not a number; write an integer, a decimal or a fraction such as 1/9",
                    quote(token.text));
}

Fraction parse_divisor(const Token& token, const std::vector<Fraction>& cells) {
  const Fraction divisor =
      token.text == "sum" ? std::accumulate(cells.begin(), cells.end(), Fraction{}) : parse_number(token);
  if (!std::isfinite(divisor.value())) throw token.error("the divisor is too large");
  if (divisor.value() != 0) return divisor;
  throw token.error("{}", token.text == "sum" ? "the weights sum to 0, so '/ sum' would divide by 0"
                                              : "cannot divide by 0");
}

void check_size(const Token& at, double width, double height) {
  if (width > limits::kKernelSide || height > limits::kKernelSide) {
    throw at.error("a kernel of {} x {} is past the limit of {} x {}", width, height, limits::kKernelSide,
                   limits::kKernelSide);
  }
  if (width < 1 || height < 1 || width != std::floor(width) || height != std::floor(height))
    throw at.error("the width and the height must be whole numbers from 1");
}

/// Makes whole weights over a common divisor if that is exact, and otherwise keeps the weights as reals.
Kernel to_kernel(const Grid& grid, const Token& first) {
  // Up to this total weight, sums of u16 samples are exact in f64.
  constexpr double kLargestAbsoluteSum = 0x1p36;
  std::vector<Fraction> terms;
  for (const Fraction& cell : grid.cells) terms.push_back(cell / grid.divisor);
  terms.push_back(grid.offset);
  Fraction common = 1;
  for (const Fraction& term : terms) {
    const Fraction scaled = term * common;
    common = scaled.is_exact() ? common * scaled.denominator() : scaled;
    if (!common.is_exact()) break;
  }

  const auto over = [&](const Fraction& divisor) {
    Kernel kernel{grid.width, grid.height, grid.anchor_x, grid.anchor_y, {}, divisor.value()};
    for (const Fraction& term : terms) kernel.weights.push_back((term * divisor).value());
    kernel.offset = kernel.weights.back();
    kernel.weights.pop_back();
    kernel.has_decimals = std::ranges::any_of(terms, &Fraction::has_decimals);
    return kernel;
  };
  const auto fits = [](const Kernel& kernel) {
    return kernel.absolute_sum() + std::fabs(kernel.offset) / 65536 <= kLargestAbsoluteSum;
  };
  if (common.is_exact()) {
    if (Kernel whole = over(common); fits(whole)) return whole;
  }
  if (Kernel real = over(1); fits(real)) return real;
  throw first.error("the weights are too large: their magnitudes may add up to the limit of 2^36");
}

/// Takes a closing `/ 16`, `/16` or `/ sum` off the tokens.
std::optional<Token> take_divisor(Tokens& tokens) {
  const auto slash =
      std::ranges::find_if(tokens, [](const Token& token) { return token.text.starts_with('/'); });
  if (slash == tokens.end()) return std::nullopt;
  const bool alone = slash->text == "/";
  if (tokens.end() - slash != (alone ? 2 : 1) || slash == tokens.begin()) {
    throw slash->error(
        "'/' must follow the last cell, with one number or 'sum' after it; a fraction has no spaces");
  }
  Token divisor = tokens.back();
  if (!alone) divisor.text.erase(0, 1);
  tokens = tokens.first(static_cast<std::size_t>(slash - tokens.begin()));
  return divisor;
}

bool any_after(Tokens tokens, After separator) {
  return std::ranges::find(tokens, separator, &Token::after) != tokens.end();
}

/// Commas separate cells, but much of the world writes a half as 0,5. Text that seems to use decimal commas
/// is refused.
void refuse_decimal_commas(Tokens tokens, bool is_table) {
  const auto after_comma = [&](std::size_t i) { return i < tokens.size() && tokens[i].after_bare_comma; };
  std::vector<Tokens> pairs;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    const bool is_digits = tokens[i].text.find_first_not_of("0123456789") == std::string::npos;
    if (is_digits && after_comma(i) && !after_comma(i - 1) && !after_comma(i + 1))
      pairs.push_back(tokens.subspan(i - 1, 2));
  }
  const auto below_one = [](Tokens pair) { return pair[0].text == "0" || pair[0].text == "-0"; };
  const bool has_columns = any_after(tokens, After::tab) || (is_table && any_after(tokens, After::semicolon));
  const bool has_spaces = any_after(tokens, After::space);
  // "1,5 2,5" can only mean decimals. As cells, "0,25;0,5;0,25" would have a useless first column of zeros.
  const bool all_look_decimal =
      2 * pairs.size() == tokens.size() && (has_spaces || std::ranges::all_of(pairs, below_one));
  for (const Tokens pair : pairs) {
    const bool odd_as_integers = pair[0].text == "-0" || (pair[1].text.size() > 1 && pair[1].text[0] == '0');
    if (all_look_decimal || odd_as_integers || pair[1].shares_quotes || has_columns ||
        (has_spaces && below_one(pair))) {
      throw pair[0].error(
          "{} could be one number with a decimal comma, or two; write a decimal point, or part all cells "
          "with spaces",
          quote(pair[0].text + "," + pair[1].text));
    }
  }
}

/// Where semicolons separate cells, 1.400 may mean 1400. Any other use of a point rules that reading out.
void refuse_thousands_points(Tokens tokens) {
  const Token* suspect = nullptr;
  for (const Token& token : tokens) {
    const std::string_view digits = std::string_view(token.text).substr(token.text.starts_with('-') ? 1 : 0);
    const std::size_t point = digits.find('.');
    if (point == std::string_view::npos) continue;
    if (point == 0 || point > 3 || digits.size() != point + 4 || digits.front() == '0') return;
    if (suspect == nullptr) suspect = &token;
  }
  if (suspect == nullptr) return;
  throw suspect->error(
      "{} between semicolons could have a decimal point or a thousands point; leave out a thousands point, "
      "or add a 0 to the decimals",
      quote(suspect->text));
}

/// A spreadsheet saves a blank cell as nothing. Dropping it would move the cells after it.
void refuse_empty_cells(Tokens row, const Token& first_of_all) {
  // Repeated tabs may only be aligning the columns. If a cell is really missing, the row comes out short.
  auto cell = std::ranges::find_if(
      row.subspan(1), [](const Token& token) { return token.after_empty_cell && token.after != After::tab; });
  const Token* after_empty = cell == row.end() ? nullptr : &*cell;
  // A table may start in any column, if all its rows do.
  const Token& deeper = row[0].indent > first_of_all.indent ? row[0] : first_of_all;
  if (row[0].after == After::newline && row[0].indent != first_of_all.indent &&
      (row.size() == 1 || row[1].after == deeper.indented_with)) {
    after_empty = &deeper;
  }
  if (after_empty != nullptr) throw after_empty->error("the cell before this one is empty; write 0");
}

/// In `1 2 1, 2 4 2, 1 2 1` the commas were meant to end rows.
void refuse_commas_between_rows(Tokens tokens) {
  const auto second_row = std::ranges::find(tokens, After::comma, &Token::after);
  const auto width = static_cast<std::size_t>(second_row - tokens.begin());
  if (second_row == tokens.end() || width < 2 || tokens.size() % width != 0) return;
  for (std::size_t i = 1; i < tokens.size(); ++i) {
    if (tokens[i].after != (i % width == 0 ? After::comma : After::space)) return;
  }
  throw second_row->error("a comma parts cells, not rows; end each row with ';'");
}

/// Reads rows of equal length. A semicolon ends a row, except in a table whose only separator it is.
Grid read_rows(Tokens tokens, bool is_table) {
  refuse_decimal_commas(tokens, is_table);
  refuse_commas_between_rows(tokens);
  const bool semicolons_part_cells = is_table && std::ranges::all_of(tokens, [](const Token& token) {
                                       return token.after >= After::semicolon;
                                     });
  const bool has_semicolons = any_after(tokens, After::semicolon);
  if (semicolons_part_cells && has_semicolons) refuse_thousands_points(tokens);
  const auto starts_row = [&](const Token& token) {
    return token.after >= (semicolons_part_cells ? After::newline : After::semicolon);
  };

  Grid grid;
  for (auto row = tokens.begin(); row != tokens.end();) {
    const auto end = std::find_if(row + 1, tokens.end(), starts_row);
    for (auto cell = row; cell != end; ++cell) grid.cells.push_back(parse_number(*cell));
    refuse_empty_cells({row, end}, tokens.front());
    const auto width = static_cast<int>(end - row);
    if (grid.height++ > 0 && width != grid.width) {
      throw row->error("row {} has {}{}, but row 1 has {}{}", grid.height, width,
                       width == 1 ? " cell" : " cells", grid.width,
                       is_table && has_semicolons && !semicolons_part_cells
                           ? "; a ';' ends a row here, since some cells are parted in another way"
                           : "");
    }
    grid.width = width;
    row = end;
  }
  check_size(tokens.front(), grid.width, grid.height);
  grid.anchor_x = grid.width / 2;
  grid.anchor_y = grid.height / 2;
  return grid;
}

/// Reads `W[xH][+X+Y]:`.
Grid read_geometry(const Token& header) {
  std::string_view rest = header.text;
  const auto take = [&](std::string_view marks) -> std::optional<int> {
    if (!marks.empty() && marks.find(rest.front()) == std::string_view::npos) return std::nullopt;
    int value = 0;
    const auto [end, error] = std::from_chars(rest.data() + (marks.empty() ? 0 : 1), &rest.back(), value);
    if (error != std::errc{}) return std::nullopt;
    rest.remove_prefix(static_cast<std::size_t>(end - rest.data()));
    return value;
  };
  const std::optional<int> width = take("");
  const std::optional<int> height = take("xX");
  const std::optional<int> anchor_x = take("+");
  const std::optional<int> anchor_y = take("+");
  if (!width || rest != ":" || anchor_x.has_value() != anchor_y.has_value())
    throw header.error("{} is not a size such as '3:', '3x3:' or '3x2+1+0:'", quote(header.text));
  Grid grid{*width, height.value_or(*width)};
  check_size(header, grid.width, grid.height);
  grid.anchor_x = anchor_x.value_or((grid.width - 1) / 2);
  grid.anchor_y = anchor_y.value_or((grid.height - 1) / 2);
  if (std::min(grid.anchor_x, grid.anchor_y) < 0 || grid.anchor_x >= grid.width ||
      grid.anchor_y >= grid.height) {
    throw header.error("the anchor lies outside the kernel; it counts from +0+0");
  }
  return grid;
}

Grid read_imagemagick(Tokens tokens) {
  Grid grid = read_geometry(tokens.front());
  for (const Token& token : tokens.subspan(1)) {
    const bool is_hole =
        token.text == "-" || token.text == "nan" || token.text == "NaN" || token.text == "NAN";
    grid.cells.push_back(is_hole ? Fraction{} : parse_number(token));
  }
  if (const int wanted = grid.width * grid.height; std::ssize(grid.cells) != wanted) {
    throw tokens.front().error("a {}x{} kernel has {} cells, but {} follow", grid.width, grid.height, wanted,
                               grid.cells.size());
  }
  return grid;
}

std::vector<Token> tokenize_non_empty(std::string_view text) {
  std::vector<Token> tokens = tokenize_kernel(text);
  if (tokens.empty())
    throw Token{}.error("the kernel is empty; write rows such as '1 2 1; 2 4 2; 1 2 1 / 16'");
  return tokens;
}

}  // namespace

Kernel parse_kernel(std::string_view text) {
  std::vector<Token> all = tokenize_non_empty(text);
  if (all.size() > 1 && all[1].text == ":") {  // `3x3 :`
    all[0].text += ':';
    all.erase(all.begin() + 1);
  }
  Tokens tokens = all;
  const std::optional<Token> divisor = take_divisor(tokens);
  const bool several_lines = any_after(tokens.subspan(1), After::newline);
  Grid grid =
      tokens.front().text.ends_with(':') ? read_imagemagick(tokens) : read_rows(tokens, several_lines);
  if (divisor) grid.divisor = parse_divisor(*divisor, grid.cells);
  return to_kernel(grid, tokens.front());
}

Kernel parse_vips_matrix(std::string_view text) {
  const std::vector<Token> all = tokenize_non_empty(text);
  const auto body = std::ranges::find(all.begin() + 1, all.end(), After::newline, &Token::after);
  const Tokens header(all.begin(), body);
  if (header.size() < 2 || header.size() > 4 || body == all.end()) {
    throw all.front().error(
        "a libvips matrix starts with a line 'width height [scale [offset]]', then has its rows");
  }
  const double width = parse_number(header[0]).value();
  const double height = parse_number(header[1]).value();
  check_size(header[0], width, height);
  refuse_empty_cells(header, header[0]);
  Grid grid = read_rows({body, all.end()}, true);
  if (grid.width != width || grid.height != height) {
    throw header[0].error("the first line says {} x {}, but the rows are {} x {}", width, height, grid.width,
                          grid.height);
  }
  if (header.size() > 2) grid.divisor = parse_divisor(header[2], grid.cells);
  if (header.size() > 3) grid.offset = parse_number(header[3]);
  return to_kernel(grid, header[0]);
}

}  // namespace imgfilt
