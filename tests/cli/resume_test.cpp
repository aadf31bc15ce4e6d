#include <fcntl.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "core/io/output_file.h"
#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

namespace fs = std::filesystem;

const std::string kJournal = ".imgfilt-journal";
constexpr const char* kAttribute = "user.imgfilt";
const Words kAddOne{"-e", "v + 1", "--in-place"};
const Words kResume{"--resume", "--json"};

/// Kills the run with SIGKILL, `delay` after it has reported so many files.
void kill_after(const Workspace& here, const Words& command, int files,
                std::chrono::microseconds delay = {}) {
  int ends[2];
  REQUIRE(pipe2(ends, O_CLOEXEC) == 0);
  const Descriptor report(ends[0]);
  Process process = here.start(command + Words{"--json"}, {.out = Descriptor(ends[1]).get()});
  for (char letter = 0; files > 0 && ::read(report.get(), &letter, 1) == 1;) files -= letter == '\n' ? 1 : 0;
  std::this_thread::sleep_for(delay);
  process.send(SIGKILL);
  const Result result = process.wait();
  INFO(result);
  REQUIRE(result.signal == SIGKILL);
}

/// Filters `in/a.pgm` and `in/b.pgm` in place, and fails on `in/c.pgm`, which it then mends.
void leave_half_done(const Workspace& here, const std::string& filter) {
  save_row(here, "in/a.pgm", {10});
  save_row(here, "in/b.pgm", {51});
  here.write("in/c.pgm", "");
  expect_code(1, here.run({"-f", filter, "--in-place", "in"}));
  save_row(here, "in/c.pgm", {30});
}

Samples three_samples(const Workspace& here, const std::string& folder = "in") {
  Samples samples;
  for (const char* name : {"/a.pgm", "/b.pgm", "/c.pgm"})
    samples.push_back(samples_in(here, folder + name).at(0));
  return samples;
}

TEST_CASE("after kill -9 at any moment, --resume gives the bytes of one clean run") {
  constexpr int kFiles = 24;
  const bool in_place = GENERATE(false, true);
  const Words chain{"-f", "invert", "-f", "sharpen", "-j", "3", "-r"};
  const Workspace here;
  save_series(here, "original", kFiles);
  expect_code(0, here.run(chain + Words{"original", "-o", "clean/"}));

  std::mt19937 random(6);
  for (int trial = 0; trial < 8; ++trial) {
    INFO("in place " << in_place << ", trial " << trial);
    fs::remove_all(here.path("in"));
    fs::remove_all(here.path("out"));
    fs::copy(here.path("original"), here.path("in"), fs::copy_options::recursive);
    const Words command = chain + (in_place ? Words{"in", "--in-place"} : Words{"in", "-o", "out/"});
    make_pipe(here, "in/z.pgm");
    int reported = 0;
    for (const Words& more : {Words{"in/z.pgm"}, Words{"in/z.pgm", "--resume"}}) {
      const auto files = static_cast<int>(random() % kFiles);
      kill_after(here, command + more, files, std::chrono::microseconds(random() % 1000));
      reported = std::max(reported, files);
    }
    fs::remove(here.path("in/z.pgm"));
    const Result result = expect_code(0, here.run(command + Words{"--resume", "--json"}));
    CHECK(std::ssize(inputs_with("skipped", result)) >= reported);
    CHECK(tree_of(here, in_place ? "in" : "out", false) == tree_of(here, "clean"));
  }
}

TEST_CASE("resuming does again whatever has changed, and nothing else") {
  const Workspace here;
  const Words all{"in/a.pgm", "in/b.pgm"};
  for (const std::string& name : all) save_row(here, name, {10});
  here.write("k.txt", "2");
  const auto redone = [&](const Words& more = {}) {
    const Words command{"-k", "@k.txt", "in", "-o", "out/", "--resume", "--json"};
    return inputs_with("ok", expect_code(0, here.run(command + more)));
  };
  REQUIRE(redone() == all);
  CHECK(redone({"-j", "1", "-b", "scalar", "--memory", "1G"}).empty());

  SECTION("an input, even with its size and date as they were") {
    const auto date = fs::last_write_time(here.path("in/a.pgm"));
    const auto changed = [&] {
      return FileIdentity::of(here.path("in/a.pgm")).value_or(FileIdentity()).changed_ns;
    };
    const auto before = changed();
    std::string bytes = here.read("in/a.pgm");
    bytes.back() = 11;
    REQUIRE(eventually([&] {  // the file system's clock moves in ticks
      here.write("in/a.pgm", bytes);
      fs::last_write_time(here.path("in/a.pgm"), date);
      return changed() != before;
    }));
    CHECK(redone() == Words{"in/a.pgm"});
    CHECK(samples_in(here, "out/a.pgm") == Samples{22});
  }
  SECTION("an output") {
    fs::remove(here.path("out/a.pgm"));
    CHECK(here.run({"-k", "@k.txt", "in", "-o", "out/", "--resume", "-n"}).out == "in/a.pgm -> out/a.pgm\n");
    here.write("out/b.pgm", "spoilt");
    CHECK(redone() == all);
  }
  SECTION("a kernel file") {
    here.write("k.txt", "3");
    CHECK(redone() == all);
    CHECK(samples_in(here, "out/b.pgm") == Samples{30});
  }
  SECTION("an option, and back") {
    for (const Words& option : {Words{"-f", "invert"}, {"--border", "zero"}, {"--strip"}, {"--strict"}}) {
      CHECK(redone(option) == all);
      CHECK(redone() == all);
    }
  }
  SECTION("the batch's maximum") {
    CHECK(redone({"-f", "normalize:batch"}) == all);
    CHECK(redone({"-f", "normalize:batch"}).empty());
    save_row(here, "in/c.pgm", {20});
    CHECK(redone({"-f", "normalize:batch"}).size() == 3);
  }
}

TEST_CASE("a journal that is cut short anywhere is survived") {
  const Workspace here;
  save_series(here, "in", 2);
  const Words command{"-f", "sharpen", "in", "-o", "out/", "--resume", "--json"};
  for (const int kept : {0, 9, 17, 18, 60, -40, -2}) {
    INFO(kept);
    fs::remove_all(here.path("out"));
    expect_code(0, here.run(command));
    const std::string journal = here.read("out/" + kJournal);
    REQUIRE(journal.starts_with("imgfilt-journal 2\nfile "));
    here.write("out/" + kJournal, journal.substr(0, kept < 0 ? journal.size() + kept : kept));
    CHECK(inputs_with("skipped", expect_code(0, here.run(command))).size() == (kept < 0 ? 1U : 0U));
    CHECK(inputs_with("skipped", expect_code(0, here.run(command))).size() == 2);
  }
}

TEST_CASE("a clean run without --resume removes the journal") {
  const Workspace here;
  save_series(here, "in", 2);
  const Words files = here.files("in");
  const Words output = GENERATE(Words{"-o", "out/"}, Words{"--in-place"});
  const std::string folder = output.size() == 1 ? "in" : "out";
  const Words command = Words{"-f", "copy", "in"} + output;
  expect_code(0, here.run(command));
  CHECK(here.files(folder) == files);
  expect_code(0, here.run(command + Words{"--resume"}));
  CHECK(here.files(folder) == Words{kJournal} + files);
  expect_code(0, here.run(command));
  CHECK(here.files(folder) == files);
}

TEST_CASE("resuming removes the temporary files of its own outputs only") {
  const Workspace here;
  save_row(here, "in/a.pgm", {10});
  const std::string others = temporary_prefix("out/b.pgm") + "1-2.tmp";
  here.write(others, "being written by another shard");
  here.write(temporary_prefix("out/a.pgm") + "1-2.tmp", "left by a kill");
  expect_code(0, here.run({"-f", "copy", "in", "-o", "out/", "--resume"}));
  CHECK(here.files("out") == Words{others.substr(4), kJournal, "a.pgm"});
}

TEST_CASE("resuming knows its outputs when they lie beside the inputs") {
  const Workspace here;
  save_row(here, "a.pgm", {10});
  here.write("b.pgm", "");
  const Words command{"-f", "invert", ".", "-o", ".", "--name", "new-{name}", "--json"};
  expect_code(1, here.run(command));
  save_row(here, "b.pgm", {20});
  CHECK(inputs_with("ok", expect_code(0, here.run(command + Words{"--resume"}))) == Words{"./b.pgm"});
  CHECK(here.files() == Words{kJournal, "a.pgm", "b.pgm", "new-a.pgm", "new-b.pgm"});
  save_row(here, "new-a.pgm", {1, 2});
  CHECK_THAT(expect_code(2, here.run(command + Words{"--resume"})).err,
             ContainsSubstring("is also the input"));
}

TEST_CASE("resuming never filters a file twice in place") {
  const Workspace here;
  leave_half_done(here, "invert");
  const Words resume{"-f", "invert", "--in-place", "--resume"};
  const Samples inverted{245, 204, 225};

  SECTION("when the files are named another way") {
    expect_code(0, here.run(resume + Words{"-r", "."}));
    expect_code(0, here.run(resume + Words{here.path("in/c.pgm"), "in/a.pgm"}));
  }
  SECTION("when the folder is named through a link") {
    fs::create_directory(here.path("far"));
    fs::create_directory_symlink("../in", here.path("far/link"));
    expect_code(0, here.run(resume + Words{"-r", "far"}));
  }
  SECTION("when the folder and a file have been renamed") {
    fs::rename(here.path("in"), here.path("new"));
    fs::rename(here.path("new/a.pgm"), here.path("new/z.pgm"));
    removexattr(here.path("new/z.pgm").c_str(), kAttribute);
    expect_code(0, here.run(resume + Words{"new"}));
    fs::rename(here.path("new/z.pgm"), here.path("new/a.pgm"));
    fs::rename(here.path("new"), here.path("in"));
  }
  SECTION("when the command is repeated without the flag") {
    CHECK_THAT(expect_code(2, here.run({"-f", "invert", "--in-place", "in"})).err,
               ContainsSubstring("add --resume"));
    expect_code(0, here.run(resume + Words{"in"}));
  }
  SECTION("when the folder has been copied") {
    fs::rename(here.path("in"), here.path("old"));
    fs::copy(here.path("old"), here.path("in"));
    expect_code(0, here.run(resume + Words{"in"}));
  }
  SECTION("when a file was recorded but had not taken its name") {
    save_row(here, "in/a.pgm", {10});
    expect_code(0, here.run(resume + Words{"in"}));
  }
  SECTION("when a link names one of them again") {
    fs::create_symlink("c.pgm", here.path("in/link.pgm"));
    expect_code(0, here.run(resume + Words{"in", "--strict"}));
  }
  SECTION("when another run has come and gone") {
    save_row(here, "in/d.pgm", {1});
    expect_code(0, here.run({"-f", "copy", "--in-place", "in/d.*"}));
    expect_code(0, here.run(resume + Words{"in"}));
  }
  SECTION("when the options differ, until the first run is finished") {
    const Words other{"-k", "0", "--in-place", "--resume", "in"};
    CHECK_THAT(expect_code(2, here.run(other)).err, ContainsSubstring("in/a.pgm was filtered in place"));
    expect_code(0, here.run(resume + Words{"in"}));
    CHECK(inputs_with("ok", here.run({"-f", "copy", "--in-place", "--resume", "--json", "in"})).size() == 3);
  }
  CHECK(three_samples(here) == inverted);
}

TEST_CASE("a file stays done whichever inputs come before it") {
  const Workspace here;
  here.write("a/bad.pgm", "P5 4 4 255\nx");
  save_row(here, "real/b.pgm", {10});
  fs::create_symlink("../real/b.pgm", here.path("a/link.pgm"));
  expect_code(1, here.run(kAddOne + kResume + Words{"a/bad.pgm", "a/link.pgm"}));
  fs::remove_all(here.path("a"));
  removexattr(here.path("real/b.pgm").c_str(), kAttribute);
  CHECK(inputs_with("skipped", expect_code(0, here.run(kAddOne + kResume + Words{"real"}))).size() == 1);
  CHECK(samples_in(here, "real/b.pgm") == Samples{11});
}

TEST_CASE("a folder that cannot be written fails its own files alone") {
  const Workspace here;
  // Root may write anywhere, unless it gives that up.
  const Words plain_user = geteuid() == 0
                               ? Words{"setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"}
                               : Words{"env"};
  if (Process(here.path(), plain_user + Words{"test", "!", "-w", "/proc/self"}, {}).wait().code != 0)
    return report_skipped("this system does not let root give up its rights");
  for (const char* name : {"a/a.pgm", "b/b.pgm"}) save_row(here, name, {10});
  fs::permissions(here.path("a"), fs::perms::owner_write, fs::perm_options::remove);
  const Result result =
      Process(here.path(), plain_user + Words{program_path()} + kAddOne + Words{"a", "b", "--json"}, {})
          .wait();
  fs::permissions(here.path("a"), fs::perms::owner_write, fs::perm_options::add);
  CHECK(inputs_with("ok", result) == Words{"b/b.pgm"});
}

TEST_CASE("a file stays done when it moves to another folder") {
  const Workspace here;
  for (const char* name : {"in/a.pgm", "far/b.pgm"}) save_row(here, name, {10});
  if (setxattr(here.path("far").c_str(), "user.test", "", 0, 0) != 0)
    return report_skipped("this file system has no extended attributes");
  expect_code(0, here.run(kAddOne + kResume + Words{"in"}));
  fs::rename(here.path("in/a.pgm"), here.path("far/new.pgm"));
  CHECK(inputs_with("ok", expect_code(0, here.run(kAddOne + kResume + Words{"far"}))) == Words{"far/b.pgm"});
  expect_code(0, here.run(kAddOne + Words{"far"}));
  CHECK(samples_in(here, "far/new.pgm") == Samples{12});
  CHECK(getxattr(here.path("far/new.pgm").c_str(), kAttribute, nullptr, 0) < 0);
}

TEST_CASE("a script of several steps in place can be submitted again") {
  const Workspace here;
  save_row(here, "in/a.pgm", {10});
  here.write("k.txt", "2");
  const auto submit = [&](const std::string& kernel) {
    expect_code(0, here.run(kAddOne + kResume + Words{"in"}));
    expect_code(0, here.run(kResume + Words{"-k", kernel, "--in-place", "in"}));
  };
  submit("@k.txt");
  save_row(here, "in/b.pgm", {20});
  submit("@" + here.path("k.txt"));
  CHECK(samples_in(here, "in/a.pgm") == Samples{22});
  // A clean run forgets only itself.
  expect_code(0, here.run({"-e", "v + 100", "--in-place", "in"}));
  submit("@k.txt");
  CHECK(samples_in(here, "in/a.pgm") == Samples{122});
  CHECK(samples_in(here, "in/b.pgm") == Samples{142});
  // A file that is restored from a backup has had no step.
  save_row(here, "in/a.pgm", {10});
  submit("@k.txt");
  CHECK(samples_in(here, "in/a.pgm") == Samples{22});
}

TEST_CASE("a file that may have been filtered is refused, and the others are done") {
  const Workspace here;
  save_row(here, "in/a.pgm", {10});
  expect_code(0, here.run(kAddOne + kResume + Words{"in"}));
  const std::string name = GENERATE("in/a.pgm", "in/copy.pgm");
  const std::string bytes = here.read("in/a.pgm").insert(3, name == "in/a.pgm" ? "# a caption\n" : "");
  here.write(name, bytes);
  save_row(here, "in/b.pgm", {20});
  Result result = expect_code(1, here.run(kAddOne + kResume + Words{"in"}));
  CHECK(inputs_with("failed", result) == Words{name});
  CHECK(inputs_with("ok", result) == Words{"in/b.pgm"});
  CHECK(here.read(name) == bytes);
  // The doubt outlasts another step.
  expect_code(0, here.run({"-e", "v * 2", "--in-place", name}));
  expect_code(1, here.run(kAddOne + kResume + Words{name, "-n"}));
  expect_code(0, here.run(kAddOne + Words{name}));
  CHECK(samples_in(here, name) == Samples{23});
}

TEST_CASE("a run that was killed while it removed its journals is not resumed") {
  const Workspace here;
  save_row(here, "a/a.pgm", {10});
  save_row(here, "b/b.pgm", {20});
  // A second name for the journal shows what it said last.
  here.write("b/" + kJournal, "");
  fs::create_hard_link(here.path("b/" + kJournal), here.path("kept"));
  expect_code(0, here.run(kAddOne + Words{"a", "b"}));
  CHECK(here.files("a") + here.files("b") == Words{"a.pgm", "b.pgm"});
  fs::rename(here.path("kept"), here.path("b/" + kJournal));
  CHECK_THAT(expect_code(2, here.run(kAddOne + kResume + Words{"a", "b"})).err,
             ContainsSubstring("had filtered all of its files"));
  CHECK(samples_in(here, "a/a.pgm") == Samples{11});
}

TEST_CASE("normalize:batch in place resumes with the maximum that it began with") {
  const Workspace here;
  leave_half_done(here, "normalize:batch");
  expect_code(0, here.run({"-f", "normalize:batch", "--in-place", "--resume", "in"}));
  CHECK(three_samples(here) == Samples{50, 255, 150});
}

TEST_CASE("what shards finished is skipped under any other split") {
  const Workspace here;
  save_series(here, "in", 3);
  const Words command{"-f", "sharpen", "in", "-o", "out/", "--resume", "--json"};
  expect_code(0, here.run(command + Words{"--shard", "1/3"}));
  expect_code(0, here.run(command + Words{"--shard", "3/3"}));
  CHECK(inputs_with("ok", expect_code(0, here.run(command))) == Words{"in/f01.jpg"});
}

}  // namespace
}  // namespace imgfilt::test
