#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <random>
#include <thread>

#include "core/files/output_file.h"
#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

namespace fs = std::filesystem;

const std::string kJournal = ".imgfilt-journal";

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
    REQUIRE(journal.starts_with("imgfilt-journal 1\ndone "));
    here.write("out/" + kJournal, journal.substr(0, kept < 0 ? journal.size() + kept : kept));
    CHECK(inputs_with("skipped", expect_code(0, here.run(command))).size() == (kept < 0 ? 1U : 0U));
    CHECK(inputs_with("skipped", expect_code(0, here.run(command))).size() == 2);
  }
}

TEST_CASE("a journal of version 1 is read, and one of another version is refused") {
  const Workspace here;
  here.write("in/a.pgm", "P5\n1 1\n255\n\xf5");
  const Words command{"-f", "invert", "--in-place", "in", "--resume", "--json"};
  here.write("in/" + kJournal,
             "imgfilt-journal 1\ndone b4543e88c611d9da a27a2fb56b940cf6 83c8bc4d1fc5db8b "
             "0 be2fa6b2f3db5c24 9176b4138eca5d5 f9079eb496d997aa\n");
  CHECK(inputs_with("skipped", expect_code(0, here.run(command))) == Words{"in/a.pgm"});
  here.write("in/" + kJournal, "imgfilt-journal 2\n");
  CHECK_THAT(expect_code(1, here.run(command)).err, ContainsSubstring(kJournal));
  CHECK(samples_in(here, "in/a.pgm") == Samples{245});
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
