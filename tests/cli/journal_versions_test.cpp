// Journals as releases wrote them. A change to a hash, an option's name or the statistics shows here, and
// needs a new version with a migration.

#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

const std::string kPixel = "P5\n1 1\n255\n";
const Words kInPlace{"--in-place", "--resume", "--json", "in/sub"};
const Words kManyOptions{"--type", "u8",     "--border", "zero",   "--strip", "-e",
                         "v + w",  "--with", "w=w.pgm",  "--flip", "-k",      "@k.txt"};

/// `in/sub/a.pgm` was 10. A run with many options made it 30, and an unfinished `normalize:batch` made it
/// 255.
void leave_two_steps(const Workspace& here, int version) {
  here.write("k.txt", "2");
  here.write("w.pgm", kPixel + "\x05");
  here.write("in/sub/a.pgm", kPixel + "\xff");
  here.write("in/sub/b.pgm", kPixel + "\x06");
  here.write(
      "in/sub/.imgfilt-journal",
      version == 1
          ? "imgfilt-journal 1\n"
            "done 4f9de1b171cbf22c a27a2fb56b940cf6 8f5f7902240fbd18 0 77b9232c88c523e6 eff1a88ef237a2f6 "
            "d068fc58e4829007\n"
            "finished 8f5f7902240fbd18 ab43a3e4e45f21a9\n"
            "maxima 739ada29c166ef0b 40be1e0000000000 c42ee8e9454da6e8\n"
            "done ca1af217641044a8 a27a2fb56b940cf6 2fd4fad8d0ffc8ff 0 299eca773d71aea7 a32da1f6fb2b9e8 "
            "67b6d70daa83b343\n"
          : "imgfilt-journal 2\n"
            "file a6421192df5bd0d6 a27a2fb56b940cf6 1206e7211ed87960 0 e9baca325c8b9a8c eff1a88ef237a2f6 c "
            "18f5dfb74fd41c0c a6421192df5bd0d6 3817fec97bc99883 1 0 8d5c9f01c5fcc2fc\n"
            "complete a6421192df5bd0d6 a3b6e275e6f59e79\n"
            "file 7bd083ac76dc695c a27a2fb56b940cf6 a3356dae6dbc52d7 0 eff1a88ef237a2f6 a32da1f6fb2b9e8 c "
            "18f5dfb750690af8 a6421192df5bd0d6 3817fec97bc99883 1 0 7bd083ac76dc695c 739ada29c166ef0b 1 1 "
            "40be1e0000000000 e504992904ec0cad\n");
}

TEST_CASE("journals of every version are honoured") {
  const Workspace here;
  leave_two_steps(here, GENERATE(1, 2));
  CHECK_THAT(expect_code(2, here.run(Words{"-f", "invert"} + kInPlace)).err, ContainsSubstring("unfinished"));
  for (int submission = 0; submission < 2; ++submission) {
    expect_code(0, here.run(kManyOptions + kInPlace));
    expect_code(0, here.run(Words{"-f", "normalize:batch"} + kInPlace));
    CHECK(samples_in(here, "in/sub/a.pgm") == Samples{255});
    CHECK(samples_in(here, "in/sub/b.pgm") == Samples{187});  // (6 + 5) * 2, with 30 as the maximum
  }
  CHECK(here.read("in/sub/.imgfilt-journal").starts_with("imgfilt-journal 2\n"));
  CHECK(inputs_with("ok", expect_code(0, here.run(Words{"-f", "invert"} + kInPlace))).size() == 2);
}

TEST_CASE("a journal of version 1 counts in a folder above its files") {
  const Workspace here;
  leave_two_steps(here, 1);
  here.write("in/sub/.imgfilt-journal", "");
  here.write("in/sub/a.pgm", kPixel + "\x1e");
  here.write("in/.imgfilt-journal",
             "imgfilt-journal 1\ndone da43900cb128cc33 fb2c174dabbf503b 8f5f7902240fbd18 0 5d743cb0aa65f8ac "
             "eff1a88ef237a2f6 aa4b577bf0c7d296\n");
  CHECK(inputs_with("skipped", expect_code(0, here.run(kManyOptions + kInPlace))) == Words{"in/sub/a.pgm"});
}

TEST_CASE("a journal of a later version is refused") {
  const Workspace here;
  leave_two_steps(here, 2);
  here.write("in/.imgfilt-journal", "imgfilt-journal 3\n");
  CHECK_THAT(expect_code(1, here.run(kManyOptions + kInPlace)).err, ContainsSubstring(".imgfilt-journal"));
  CHECK(samples_in(here, "in/sub/b.pgm") == Samples{6});
}

}  // namespace
}  // namespace imgfilt::test
