// Runs that meet each other, or other programs, over the same files.

#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>

#include "core/formats/bytes.h"
#include "core/io/output_file.h"
#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

TEST_CASE("a second run over the same files is refused by name, until the first has ended or died") {
  const Workspace here;
  const bool in_place = GENERATE(true, false);
  const int signal = GENERATE(SIGKILL, SIGTERM);
  for (const char* name : {"in/a.pgm", "in/b.pgm", "in/sub/c.pgm"}) save_row(here, name, {10});
  make_pipe(here, "in/z.pgm");
  const Words invert = Words{"-f", "invert"} + (in_place ? Words{"--in-place"} : Words{"-o", "out/"});
  const std::string folder = in_place ? "in" : "out";
  Process first = here.start(invert + Words{"-j", "1", "in/a.pgm", "in/sub/c.pgm", "in/z.pgm"});
  REQUIRE(eventually([&] { return here.exists(folder + "/.imgfilt-journal"); }));

  for (const Words& inputs : {Words{"in"}, Words{"in", "--resume"}, Words{"in/sub/c.pgm"}})
    CHECK_THAT(expect_code(2, here.run(invert + inputs)).err,
               ContainsSubstring(fmt::format("process {} on", first.id())));
  expect_code(0, here.run(invert + Words{"in/b.pgm", "--resume"}));

  first.send(signal);
  CHECK(first.wait().signal == signal);
  if (signal == SIGTERM) CHECK(!here.exists(folder + "/.imgfilt-lock"));
  expect_code(0, here.run(invert + Words{"in/a.pgm", "in/b.pgm", "in/sub/c.pgm", "--resume"}));
  CHECK(samples_in(here, folder + "/a.pgm") == Samples{245});
  CHECK(samples_in(here, folder + "/b.pgm") == Samples{245});
  CHECK(!here.exists(folder + "/.imgfilt-lock"));
}

TEST_CASE("a run is refused whether its output folder lies above or below the first one's") {
  const Workspace here;
  save_row(here, "in/sub/a.pgm", {10});
  make_pipe(here, "z.pgm");
  const Words outer{"-f", "invert", "-r", "in", "-o", "out/"};
  const Words inner{"-f", "invert", "in/sub", "-o", "out/sub/"};
  const bool is_outer_first = GENERATE(true, false);
  const Process first = here.start((is_outer_first ? outer : inner) + Words{"z.pgm", "-j", "1"});
  REQUIRE(eventually([&] { return here.exists("out/sub/a.pgm"); }));
  expect_code(2, here.run(is_outer_first ? inner : outer));
  expect_code(2, here.run({"-f", "invert", "out/sub/a.pgm", "--in-place"}));
}

TEST_CASE("of runs that start together with --resume, each file is filtered by one") {
  const Workspace here;
  for (int index = 0; index < 40; ++index)
    save_row(here, fmt::format("in/{}/{}.pgm", index % 4, index), {10});
  here.shell(R"(for run in 1 2 3 4 5 6; do "$IMGFILT" -k '1 1' -r in --in-place --resume & done; wait)");
  for (const auto& [name, hash] : tree_of(here, "in", false))
    CHECK(samples_in(here, "in/" + name) == Samples{20});
}

TEST_CASE("a shard that ended cleanly in place stays finished when its job is submitted again") {
  const Workspace here;
  save_row(here, "in/a.pgm", {10});
  save_row(here, "in/b.pgm", {10});
  const Words command{"-f", "invert", "in", "--in-place", "--shard"};
  expect_code(0, here.run(command + Words{"1/2"}));
  for (const char* shard : {"1/2", "2/2"}) expect_code(0, here.run(command + Words{shard, "--resume"}));
  CHECK(samples_in(here, "in/a.pgm") == Samples{245});
  CHECK(samples_in(here, "in/b.pgm") == Samples{245});
}

TEST_CASE("an input that changes while it is read fails, and the newer file is left alone") {
  const Workspace here;
  const std::string change = GENERATE(
      "cp new.pgm other; mv other in.pgm", "cat new.pgm >in.pgm", "rm in.pgm",
      "touch -r in.pgm time; printf x | dd of=in.pgm bs=1 seek=99 conv=notrunc; touch -r time in.pgm");
  CAPTURE(change);
  here.save("in.pgm", make_image(gray(600, 600), Content::noise, 1));
  save_row(here, "new.pgm", {1});
  Process process = here.start({"-b", "scalar", "-f", "median:9", "in.pgm", "--in-place"});
  // The output is opened after the input. Linux shows a file that has no name yet as # and a number.
  REQUIRE(eventually([&] {
    return has_open(process, here.path("#")) || has_open(process, temporary_prefix(here.path("in.pgm")));
  }));
  process.send(SIGSTOP);
  expect_code(0, here.shell(change));
  const std::string newer = here.exists("in.pgm") ? here.read("in.pgm") : "";
  process.send(SIGCONT);
  CHECK_THAT(expect_code(1, process.wait()).err, ContainsSubstring("while it was being read"));
  CHECK((here.exists("in.pgm") ? here.read("in.pgm") : "") == newer);
}

TEST_CASE("the option --no-clobber skips an input whose output exists") {
  const Workspace here;
  save_row(here, "in/a.pgm", {10});
  save_row(here, "in/b.pgm", {10});
  here.write("out/a.pgm", "mine");
  const Result result =
      expect_code(0, here.run({"-f", "invert", "in", "-o", "out/", "--no-clobber", "--json"}));
  CHECK(inputs_with("skipped", result) == Words{"in/a.pgm"});
  CHECK(inputs_with("ok", result) == Words{"in/b.pgm"});
  CHECK(here.read("out/a.pgm") == "mine");
}

TEST_CASE("the option --files-from refuses an endless stream that is no list") {
  const Workspace here;
  const auto [stream, code] = GENERATE(table<std::string, int>({{"cat /dev/zero | \"$IMGFILT\"", 2},
                                                                {"cat /dev/zero | \"$IMGFILT\" -0", 1},
                                                                {"tr '\\0' x </dev/zero | \"$IMGFILT\"", 2},
                                                                {"yes 1,2,3 | \"$IMGFILT\"", 1}}));
  CHECK_THAT(expect_code(code, here.shell(stream + " -f copy --files-from - -o out/")).err,
             ContainsSubstring("--files-from"));
}

TEST_CASE("a file does not gain its folder's default access list in place") {
  const Workspace here;
  save_row(here, "a.pgm", {10});
  std::string list = little_bytes(2, 4);
  for (const int kind : {1, 2, 4, 16, 32})
    list += little_bytes(kind, 2) + little_bytes(6, 2) + little_bytes(kind == 2 ? getuid() : UINT32_MAX, 4);
  if (setxattr(here.path().c_str(), "system.posix_acl_default", list.data(), list.size(), 0) != 0)
    return report_skipped("this file system has no access lists");
  expect_code(0, here.run({"-f", "invert", "a.pgm", "--in-place"}));
  CHECK(getxattr(here.path("a.pgm").c_str(), "system.posix_acl_access", nullptr, 0) < 0);
}

}  // namespace
}  // namespace imgfilt::test
