#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

TEST_CASE("an image goes from standard input to standard output") {
  const Workspace here;
  const Image image = make_image(gray(5, 4), Content::noise, 1);
  here.save("in/a.pgm", image);
  const Result result = here.run({"-f", "copy", "-", "-o", "-", "--format", "png"}, {here.read("in/a.pgm")});
  INFO(result);
  REQUIRE(result.code == 0);
  here.write("out.png", result.out);
  CHECK(samples_of(here.load("out.png").image.band()) == samples_of(image.band()));
  CHECK(here.shell("cat in/a.pgm | \"$IMGFILT\" -f copy - -o - --format png").out == result.out);
  CHECK(here.files() == Words{"in/a.pgm", "out.png"});
}

}  // namespace
}  // namespace imgfilt::test
