#include "core/filters/kernel.h"

#include <fstream>

#include "core/base/error.h"
#include "tests/core/parsers_fuzzer.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

using namespace std::string_view_literals;
using Examples = std::initializer_list<std::pair<std::string_view, std::string>>;

/// The kernel as `WxH+X+Y: weights / divisor`, or the parser's error.
std::string read(std::string_view text, Kernel (*parse)(std::string_view) = parse_kernel) {
  try_every_parser(text);
  try {
    const Kernel kernel = parse(text);
    std::string written =
        fmt::format("{}x{}+{}+{}:", kernel.width, kernel.height, kernel.anchor_x, kernel.anchor_y);
    for (const double weight : kernel.weights) written += fmt::format(" {:.10g}", weight);
    if (kernel.offset != 0) written += fmt::format(" + {:.10g}", kernel.offset);
    return fmt::format("{} / {:.10g}", written, kernel.divisor);
  } catch (const UsageError& error) {
    return error.what();
  }
}

void check_kernels(Examples examples, Kernel (*parse)(std::string_view) = parse_kernel) {
  for (const auto& [text, expected] : examples) {
    INFO(text);
    CHECK(read(text, parse) == expected);
  }
}

void check_errors(Examples examples, Kernel (*parse)(std::string_view) = parse_kernel) {
  for (const auto& [text, start] : examples) {
    INFO(text.substr(0, 80));
    CHECK(read(text, parse).substr(0, start.size()) == start);
  }
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

std::string sample_file(const std::string& name) {
  std::ifstream file(IMGFILT_SOURCE_DIR "/data/kernels/" + name);
  return (std::ostringstream() << file.rdbuf()).str();
}

}  // namespace

TEST_CASE("the plain notation") {
  check_kernels({
      {"7", "1x1+0+0: 7 / 1"},
      {"1 2 1", "3x1+1+0: 1 2 1 / 1"},
      {"1;2;1", "1x3+0+1: 1 2 1 / 1"},
      {"1,2; 3,4", "2x2+1+1: 1 2 3 4 / 1"},
      {"0,1;1,0", "2x2+1+1: 0 1 1 0 / 1"},
      {"1, 2\t3 4", "4x1+2+0: 1 2 3 4 / 1"},
      {"1 2 1 / 16", "3x1+1+0: 1 2 1 / 16"},
      {"1 2 1 /16", "3x1+1+0: 1 2 1 / 16"},
      {"1 2 1/16", "3x1+1+0: 16 32 1 / 16"},
      {"2 4 2 / sum", "3x1+1+0: 1 2 1 / 4"},
      {"-1 -2 / sum", "2x1+1+0: 1 2 / 3"},
      {"1 -2 / -0.5", "2x1+1+0: -2 4 / 1"},
      {"1/9 -1/6 +2", "3x1+1+0: 2 -3 36 / 18"},
      {".5 1. 2.5e-1 1E+01", "4x1+2+0: 2 4 1 40 / 4"},
      {"0.1 0.2 / sum", "2x1+1+0: 1 2 / 3"},
      {"1 2 # 3; 4\n5 6 # / 7", "2x2+1+1: 1 2 5 6 / 1"},
      {"0 0", "2x1+1+0: 0 0 / 1"},
  });
}

TEST_CASE("weights too fine for a common denominator stay as they are") {
  check_kernels({
      {"1/1000003 1/1000033 1/1000037", "3x1+1+0: 9.99997e-07 9.999670011e-07 9.999630014e-07 / 1"},
      {"1 1e-300", "2x1+1+0: 1 1e-300 / 1"},
      {"1e30 3e30 / sum", "2x1+1+0: 0.25 0.75 / 1"},
  });
}

TEST_CASE("ImageMagick's notation") {
  check_kernels({
      {"3x3: 0,1,0 1,0,-1 0,-1,0", "3x3+1+1: 0 1 0 1 0 -1 0 -1 0 / 1"},
      {"2:1,2,3,4", "2x2+0+0: 1 2 3 4 / 1"},
      {"3x2+2+1: 1 2 3\n4 5 6", "3x2+2+1: 1 2 3 4 5 6 / 1"},
      {"4X1 : nan - NaN 0.5", "4x1+1+0: 0 0 0 1 / 2"},
      {"\"3x1: 1, 2, 1\" / sum", "3x1+1+0: 1 2 1 / 4"},
  });
  check_errors({
      {"3x3: 1 2 3", "line 1, column 1: a 3x3 kernel has 9 cells, but 3 follow"},
      {"3x1+3+0: 1 2 3", "line 1, column 1: the anchor lies outside"},
      {"3x1+1: 1 2 3", "line 1, column 1: '3x1+1:' is not a size"},
      {"Gaussian:0x2", "line 1, column 1: 'Gaussian:' is not a size"},
      {":", "line 1, column 1: ':' is not a size"},
      {"0x3:", "line 1, column 1: the width and the height must be"},
      {"1: 1; 1: 2", "line 1, column 7: '1:' is not a number"},
  });
}

TEST_CASE("libvips' matrix files") {
  check_kernels(
      {
          {"2 1\n1 2", "2x1+1+0: 1 2 / 1"},
          {"3 1 4\n1 2 1\n", "3x1+1+0: 1 2 1 / 4"},
          {"1 2 4 128\n-1\n1\n", "1x2+0+1: -1 1 + 512 / 4"},
          {"\uFEFF3;1;2;0.25\r\n\"1\";\"-1\";3;\r\n\r\n", "3x1+1+0: 2 -2 6 + 1 / 4"},
      },
      parse_vips_matrix);
  check_errors(
      {
          {"3 3\n1 2 1", "line 1, column 1: the first line says 3 x 3, but the rows are 3 x 1"},
          {"1 2 1 2 4\n1 2 1", "line 1, column 1: a libvips matrix starts with"},
          {"1 1", "line 1, column 1: a libvips matrix starts with"},
          {"1 1 0\n1", "line 1, column 5: cannot divide by 0"},
          {"1,1,,128\n1", "line 1, column 6: the cell before this one is empty"},
          {"2;1\n1;;2", "line 2, column 4: the cell before this one is empty"},
      },
      parse_vips_matrix);
}

TEST_CASE("a kernel as editors and spreadsheets save it is the clean one") {
  for (const std::string_view text : {
           "1/9 -1 0\n2 0.5 3",
           "\uFEFF1/9 -1 0\r\n2 0.5 3\r\n",
           "1/9 -1 0\r2 0.5 3\r",
           "\n\n  1/9   -1  0  \n\n\t2 0.5 3\n\n\x1A",
           "1/9 -1 0;\n2 0.5 3;\n",
           "1/9,-1,0,\r\n2,0.5,3,\r\n,,,\r\n",
           "\"1/9\",\"-1\",\"0\"\n\"2\",\"0.5\",\"3\"",
           "\"1/9,-1,0\"\n\"2,0.5,3\"",
           "1/9;-1;0\r\n2;0.5;3\r\n",
           "'1/9 -1 0; 2 0.5 3'",
           "'1/9,'-1,0\n'2','0.5','3'",
           "sep=;\r\n1/9;-1;0\r\n2.000;0.500;3\r\n",
           "\"1/9\"; \"-1\"; \"0\";\n\"2\"; \"0.5\"; \"3\";",
           "1/9\t-1\t\t0\t\n2\t0.50\t3.00E+00\t",
           ",,,,\n,,1/9,-1,0\n,,2,0.5,3",
           "\"# a title, with a comma\",,\n1/9,-1,0\n2,0.5,3",
           "1/9\u00A0\u22121\u00A00\n\u201C2\u201D 0.5 3",
       }) {
    INFO(text);
    CHECK(read(text) == "3x2+1+1: 2 -18 0 36 9 54 / 18");
  }
}

TEST_CASE("decimal commas, thousands points, blank cells and error cells are refused, never misread") {
  check_errors({
      {"1;0,5\n1;0,5", "line 1, column 3: '0,5' could be one number with a decimal comma"},
      {"\"1,5\",\"2,5\"", "line 1, column 2: '1,5' could be"},
      {"1,5\t2", "line 1, column 1: '1,5' could be"},
      {"1 0,5 1", "line 1, column 3: '0,5' could be"},
      {"1,5 2,5 1,5", "line 1, column 1: '1,5' could be"},
      {"0,25;0,5;0,25", "line 1, column 1: '0,25' could be"},
      {"0,25\r\n0,5\r\n0,25", "line 1, column 1: '0,25' could be"},
      {"-0,5;1,5", "line 1, column 1: '-0,5' could be"},
      {"1,000", "line 1, column 1: '1,000' could be"},
      {"1;-1.400\n2;3", "line 1, column 3: '-1.400' between semicolons could have a decimal point"},
      {"1;2\n3;1 400", "line 2, column 3: row 4 has 2 cells, but row 1 has 1; a ';' ends a row here"},
      {"sep=,\n1,2\n#DIV/0!,4", "line 3, column 1: the cell holds the spreadsheet error #DIV/0!"},
      {"1,#N/A\n2,#N/A", "line 1, column 3: the cell holds the spreadsheet error #N/A"},
      {"1,,1\n2,,2", "line 1, column 4: the cell before this one is empty; write 0"},
      {"1,,\n,1,\n,,1", "line 2, column 2: the cell before this one is empty"},
      {";;1\n;1;\n1;;", "line 1, column 3: the cell before this one is empty"},
      {"1\t2\t\n\t3\t4", "line 2, column 2: the cell before this one is empty"},
  });
}

TEST_CASE("an error in a kernel gives its line, column and cause") {
  check_errors({
      {"", "line 1, column 1: the kernel is empty"},
      {"# nothing", "line 1, column 1: the kernel is empty"},
      {"1 2\r\n\r\n3 x", "line 3, column 3: 'x' is not a number"},
      {"\uFEFF1 \u22122 1/0", "line 1, column 6: '1/0' is not a number"},
      {"1 nan", "line 1, column 3: 'nan' is not a number"},
      {"1 inf", "line 1, column 3: 'inf' is not a number"},
      {"1,09-Jan", "line 1, column 3: '09-Jan' is not a number"},
      {"1'400", "line 1, column 1: '1'400' is not a number"},
      {"1/9/2024", "line 1, column 1: '1/9/2024' is not a number"},
      {"1 2 3; 4 5", "line 1, column 8: row 2 has 2 cells, but row 1 has 3"},
      {"1 / 9 1 / 9", "line 1, column 3: '/' must follow the last cell"},
      {"1 2 /", "line 1, column 5: '/' must follow the last cell"},
      {"/ 2", "line 1, column 1: '/' must follow the last cell"},
      {"1 2 / 0", "line 1, column 7: cannot divide by 0"},
      {"0.1 0.2 -0.3 / sum", "line 1, column 16: the weights sum to 0"},
      {"1e308 1e308 / sum", "line 1, column 15: the divisor is too large"},
      {"\xFF\xFE\x31\0 \0"sv, "line 1, column 4: this is not UTF-8 text"},
  });
}

TEST_CASE("a kernel past a limit is refused by that limit's name") {
  CHECK(parse_kernel(repeated(repeated("1 ", 255) + "\n", 255) + "/ sum").divisor == 255 * 255);
  check_kernels({{"68719476735 -1", "2x1+1+0: 6.871947674e+10 -1 / 1"}});
  check_errors({
      {repeated("1 ", 256), "line 1, column 1: a kernel of 256 x 1 is past the limit of 255 x 255"},
      {repeated("1\n", 256), "line 1, column 1: a kernel of 1 x 256 is past the limit of 255 x 255"},
      {repeated("1\n", 100'000), "line 65034, column 1: the kernel is past the limit of 255 x 255"},
      {"70000x70000: 1", "line 1, column 1: a kernel of 70000 x 70000 is past the limit of 255 x 255"},
      {"68719476736 -1",
       "line 1, column 1: the weights are too large: their magnitudes may add up to the limit of 2^36"},
      {"1e308/1e-308", "line 1, column 1: the weights are too large"},
  });
  check_errors({{"1 1e18\n1", "line 1, column 1: a kernel of 1 x 1e+18 is past the limit"}},
               parse_vips_matrix);
}

TEST_CASE("the sample kernel files") {
  check_kernels({
      {sample_file("binomial.txt"),
       "5x5+2+2: 1 4 6 4 1 4 16 24 16 4 6 24 36 24 6 4 16 24 16 4 1 4 6 4 1 / 256"},
      {sample_file("motion.csv"), "3x3+1+1: 1 0 0 0 1 0 0 0 1 / 3"},
      {sample_file("disc.txt"), "5x5+2+2: 0 1 1 1 0 1 1 1 1 1 1 1 1 1 1 1 1 1 1 1 0 1 1 1 0 / 21"},
  });
  check_kernels({{sample_file("relief.mat"), "3x3+1+1: -2 -1 0 -1 0 1 0 1 2 + 256 / 2"}}, parse_vips_matrix);
}

}  // namespace imgfilt::test
