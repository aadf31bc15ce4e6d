#include <fstream>

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/filters/catalogue.h"
#include "tests/core/parsers_fuzzer.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

Samples result_of(const std::string& filter) {
  return samples_of(apply(reference_backend(), {filter}, make_image(gray(9, 8), Content::noise, 1)).band());
}

void check_refused(std::initializer_list<std::pair<std::string, std::string>> examples) {
  for (const auto& example : examples) {
    CHECK_THROWS_WITH(parse_filter(example.first), ContainsSubstring(example.second));
    CHECK(try_every_parser(example.first) == 0);
  }
}

}  // namespace

TEST_CASE("a filter's values go by position or by name") {
  const Samples expected = result_of("unsharp:2:0.5:0.1");
  CHECK(result_of("unsharp:threshold=0.1:amount=.5:sigma=2.0") == expected);
  CHECK(result_of("unsharp:+2:amount=5e-1:0.1") == expected);
  CHECK(result_of("unsharp:0.5:2:0.1") != expected);
  CHECK(result_of("unsharp:amount=1") == result_of("unsharp:1:1:0"));
  CHECK(result_of("sobel:axis=y") == result_of("sobel:y"));
  CHECK(result_of("median:1") == result_of("copy"));
}

TEST_CASE("a mistyped filter gets the nearest name") {
  check_refused({
      {"gausian:2", "there is no filter 'gausian'; did you mean 'gaussian'?"},
      {"gauss", "did you mean 'gaussian'?"},
      {"meidan", "did you mean 'median'?"},
      {"morph_gradient", "did you mean 'morph-gradient'?"},
      {"posterize", "there is no filter 'posterize'."},
      {"solar", "there is no filter 'solar'."},
      {"grey", "did you mean 'gray'?"},
      {"SOBEL", "did you mean 'sobel'?"},
      {"median=3", "did you mean 'median'?"},
      {"", "there is no filter ''"},
  });
}

TEST_CASE("a wrong value is refused with its cause") {
  check_refused({
      {"box:4", "box: size '4' must be an odd whole number"},
      {"median:2.5", "must be an odd whole number"},
      {"erode:-3", "must be at least 1"},
      {"gaussian:0", "gaussian: sigma '0' must be above 0"},
      {"gaussian:", "sigma '' is not a number"},
      {"gaussian:nan", "is not a number"},
      {"unsharp:0x2", "ImageMagick's 0x2 is unsharp:2"},
      {"gaussian:1,5", "write 1.5, not 1,5"},
      {"gaussian:radius=2", "gaussian does not take 'radius=2'; write gaussian[:sigma=1]"},
      {"gaussian:1:2", "gaussian does not take '2'"},
      {"unsharp:2:sigma=3", "sigma is given twice"},
      {"sobel:z", "axis 'z' is not x or y"},
      {"emboss:3", "emboss does not take '3'"},
  });
}

TEST_CASE("a filter past a limit is refused by that limit's name") {
  for (const char* at_limit : {"gaussian:250", "gaussian:5e-324", "unsharp:250:-100:1", "median:255",
                               "box:2001", "close:2001", "threshold:3e38", "threshold:-3e38"}) {
    CHECK(try_every_parser(at_limit) == 1);
  }
  check_refused({
      {"gaussian:250.01", "sigma '250.01' is past the limit of 250"},
      {"unsharp:251", "sigma '251' is past the limit of 250"},
      {"unsharp:amount=150", "amount '150' is past the limit of 100"},
      {"median:257", "size '257' is past the limit of 255"},
      {"box:4294967299", "is past the limit of 2001"},
  });
  for (const char* name : {"box", "erode", "dilate", "open", "close"}) {
    check_refused({{fmt::format("{}:2003", name), "size '2003' is past the limit of 2001"}});
  }
}

TEST_CASE("long text is echoed short, and cut between characters") {
  const std::string start(59, 'a');
  CHECK(quote(start + "\u00E9 and so on") == "'" + start + "...'");
  check_refused({{std::string(100'000, 'x'), "xxx...'."}});
}

}  // namespace imgfilt::test
