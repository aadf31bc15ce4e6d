#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

namespace fs = std::filesystem;

/// The inputs that a dry run finds.
Words found(const Workspace& here, const Words& arguments, const std::string& input = "") {
  const Words dry_run{"-f", "copy", "-n", "--json", "-o", "out/"};
  Words inputs;
  for (const Json& line : json_lines(expect_code(0, here.run(dry_run + arguments, {input})).out)) {
    inputs.push_back(line.at("input"));
  }
  return inputs;
}

void save_rows(const Workspace& here, const Words& names) {
  for (const std::string& name : names) save_row(here, name, {10});
}

TEST_CASE("a folder goes into a folder, under a pattern of names") {
  const Workspace here;
  save_row(here, "images/a.pgm", {10});
  save_row(here, "images/B.PNG", {20});
  save_rows(here, {"images/sub/c.pgm", "images/.hidden.pgm"});
  here.write("images/notes.txt", "no image");

  const Result result =
      expect_code(0, here.run({"-f", "invert", "images/", "-o", "new/out/", "--name", "filtered{name}"}));
  CHECK(here.files("new/out") == Words{"filteredB.PNG", "filtereda.pgm"});
  CHECK(samples_in(here, "new/out/filtereda.pgm") == Samples{245});
  CHECK(samples_in(here, "new/out/filteredB.PNG") == Samples{235});
  CHECK(result.out.empty());
  CHECK(result.err.starts_with("2 files filtered, in "));

  expect_code(0, here.run({"-f", "copy", "-r", "images", "-o", "named/", "--name", "{ext}/{stem}.tif"}));
  CHECK(here.files("named") == Words{"PNG/B.tif", "pgm/a.tif", "sub/pgm/c.tif"});
  CHECK(expect_code(0, here.run({"-qf", "copy", "images", "-o", "typed/", "--format", "png"})).err.empty());
  CHECK(here.files("typed") == Words{"B.png", "a.png"});

  save_row(here, "images/a.tif", {30});
  CHECK_THAT(expect_code(2, here.run({"-f", "copy", "images", "-o", "twins/", "--format", "png"})).err,
             ContainsSubstring("--name '{stem}-{inext}.{ext}'"));
  expect_code(0, here.run({"-f", "copy", "images", "-o", "twins/", "--format", "png", "--name",
                           "{stem}-{inext}.{ext}"}));
  CHECK(here.files("twins") == Words{"B-PNG.png", "a-pgm.png", "a-tif.png"});
}

TEST_CASE("odd names stay as they are, however they are given") {
  const Workspace here;
  Words names{"a b.pgm",      "a,b.pgm",   "100%s%n.pgm",     "{name}.pgm", "{a,b}.pgm",
              "[ab].pgm",     "*.pgm",     "two\nlines.pgm",  "-f.pgm",     "caf\u00e9.pgm",
              "\xff\xfe.pgm", "UPPER.PGM", "back\\slash.pgm", "\"q\".pgm"};
  std::ranges::sort(names);
  std::string list;
  for (std::size_t index = 0; index < names.size(); ++index) {
    save_row(here, names[index], {static_cast<double>(index)});
    list += names[index] + '\0';
  }
  const Words ways[] = {Words{"--"} + names, {"."}, {"*.[pP]??"}, {"--files-from", "-", "-0"}};
  for (const Words& way : ways) {
    INFO(way.back());
    const Result result =
        expect_code(0, here.run(Words{"-f", "invert", "--json", "-o", "out/"} + way, {list}));
    CHECK(inputs_with("ok", result).size() == names.size());
    REQUIRE(here.files("out") == names);
    for (std::size_t index = 0; index < names.size(); ++index) {
      CHECK(samples_in(here, "out/" + names[index]) == Samples{255 - static_cast<double>(index)});
    }
    fs::remove_all(here.path("out"));
  }
  CHECK(found(here, {"*.pgm"}) == Words{"*.pgm"});
  CHECK(here.run({"-nf", "copy", "two\nlines.pgm", "-o", "out/"}).out ==
        "two\\nlines.pgm -> out/two\\nlines.pgm\n");
  CHECK_THAT(here.run({"-f", "copy", "\x1b[2J.pgm", "-o", "out/"}).err,
             ContainsSubstring("error: \\x1b[2J.pgm: "));
}

TEST_CASE("globs match as a shell's do, and keep the tree below their fixed part") {
  const Workspace here;
  save_rows(here,
            {"s/a.png", "s/b.pgm", "s/\u00e9.png", "s/.h.png", "s/x/a.png", "s/x/y/cc.png", "s/.git/a.png"});
  CHECK(found(here, {"s/?.png"}) == Words{"s/a.png", "s/\u00e9.png"});
  CHECK(found(here, {"s/[!a].pgm"}) == Words{"s/b.pgm"});
  CHECK(found(here, {"s/{b,a}.{pgm,png}"}) == Words{"s/a.png", "s/b.pgm"});
  CHECK(found(here, {"s/*/*.png"}) == Words{"s/x/a.png"});
  CHECK(found(here, {"s/x/**"}) == Words{"s/x/a.png", "s/x/y/cc.png"});
  CHECK(found(here, {"s/b.pgm", "./s/b.pgm", "s/*.pgm", here.path("s/x/../b.pgm")}).size() == 1);
  CHECK(!here.exists("out"));
  expect_code(0, here.run({"-f", "copy", "s/**/*.png", "-o", "out/"}));
  CHECK(here.files("out") == Words{"a.png", "x/a.png", "x/y/cc.png", "\u00e9.png"});
}

TEST_CASE("a descent keeps out of link loops and of the output folder") {
  const Workspace here;
  save_rows(here, {"in/a.pgm", "in/sub/b.pgm"});
  fs::create_directory_symlink("..", here.path("in/sub/up"));
  fs::create_symlink("self", here.path("in/self"));
  for (const char* input : {"in", "in", "in/**/*.pgm"}) {
    expect_code(0, here.run({"-f", "invert", "-r", input, "-o", "in/out/"}));
    CHECK(here.files("in/out") == Words{"a.pgm", "sub/b.pgm"});
  }
}

TEST_CASE("a list of files is read as people save it") {
  const Workspace here;
  const Words names{"a.pgm", "b c.pgm"};
  save_rows(here, names);
  for (const char* list : {"a.pgm\nb c.pgm", "\r\nb c.pgm\r\n\r\na.pgm\r\na.pgm\r\n", "a.pgm\rb c.pgm\r",
                           "\xef\xbb\xbf\"a.pgm\"\n \t\n  b c.pgm \n"}) {
    here.write("list.txt", list);
    CHECK(found(here, {"--files-from", "list.txt"}) == names);
    CHECK(found(here, {"--files-from", "-"}, list) == names);
  }
  here.write("list.txt", std::string("\xff\xfe"
                                     "a\0.\0p\0g\0m\0",
                                     12));
  const Words command{"-f", "copy", "-o", "out/", "--files-from"};
  CHECK_THAT(expect_code(2, here.run(command + Words{"list.txt"})).err, ContainsSubstring("UTF-8"));
  CHECK_THAT(expect_code(2, here.run(command + Words{"none.txt"})).err, ContainsSubstring("none.txt"));
}

TEST_CASE("a plan that would lose a file is refused before anything is written") {
  const Workspace here;
  save_rows(here, {"in/0.pgm", "in/a.jpg", "in/a.png", "in/sub/a.jpg"});
  fs::create_directory_symlink("in", here.path("link"));
  const Tree before = tree_of(here, "in");
  const std::pair<Words, std::string> plans[] = {
      {{"in/0.pgm", "in/a.jpg", "in/sub/a.jpg", "-o", "out/"}, "in/a.jpg and in/sub/a.jpg would both"},
      {{"in", "-o", "out/", "--format", "tif"}, "out/a.tif"},
      {{"in", "-o", "out/", "--format", "tif", "--shard", "1/3"}, "out/a.tif"},
      {{"in", "-o", "out/", "--name", "same.png"}, "out/same.png"},
      {{"in", "-o", "link/"}, "is also the input"},
      {{"in/0.pgm", "-o", "out/../in/0.pgm"}, "is also the input"},
      {{"in", "-o", "out/../link/"}, "is also the input"},
      {{"in/a.png", "in/fa.png", "-o", "in/", "--name", "f{name}"}, "is also the input in/fa.png"},
      {{"in", "-o", "out.png"}, "need a folder"},
      {{"in", "-o", "out/", "--name", "{base}"}, "{stem}"}};
  for (const auto& [arguments, message] : plans) {
    CHECK_THAT(expect_code(2, here.run(Words{"-f", "invert"} + arguments)).err, ContainsSubstring(message));
    CHECK(tree_of(here, "in") == before);
    CHECK(!here.exists("out"));
  }
  expect_code(0, here.run({"-f", "invert", "-r", "in", "-o", "out/"}));
  CHECK(here.files("out") == here.files("in"));
}

TEST_CASE("no output replaces a file that an option reads") {
  const Workspace here;
  save_rows(here, {"a.pgm"});
  const std::pair<Words, std::string> readers[] = {{{"-k", "@t.txt", "a.pgm"}, "1"},
                                                   {{"-e", "@t.txt", "a.pgm"}, "v"},
                                                   {{"-f", "erode:shape=@t.txt", "a.pgm"}, "1 1 1"},
                                                   {{"-f", "copy", "--files-from", "t.txt"}, "a.pgm"}};
  for (const auto& [arguments, content] : readers) {
    here.write("t.txt", content);
    CHECK_THAT(expect_code(2, here.run(arguments + Words{"-o", "./t.txt", "--format", "png"})).err,
               ContainsSubstring("keep that apart"));
    expect_code(2, here.run(Words{"compare", "--chart", "t.txt"} + arguments));
    CHECK(here.read("t.txt") == content);
  }
}

TEST_CASE("a glob with many ** does not try every way to share the folders out among them") {
  const Workspace here;
  std::string path;
  std::string pattern;
  for (int depth = 0; depth < 60; ++depth) path += "d/", pattern += depth % 3 == 0 ? "**/**/d/" : "";
  save_rows(here, {path + "a.png"});
  CHECK(found(here, {pattern + "*.png"}) == Words{path + "a.png"});
}

TEST_CASE("bytes of a name that are not UTF-8 are escaped in messages") {
  const Workspace here;
  CHECK_THAT(here.run({"info", "\x9b\xc2\x9b\xc3\xa9\xe2\x82"}).err,
             ContainsSubstring("\\x9b\\u009b\xc3\xa9\\xe2\\x82"));
}

TEST_CASE("a failure is told at once, so that a run which is killed has told it") {
  const Workspace here;
  here.write("a.png", "no picture");
  make_pipe(here, "b.pgm");
  const Result result = here.shell(
      R"(mkfifo said; "$IMGFILT" -j1 -f copy a.png b.pgm -o out/ 2>said & head -n1 said; kill $!)");
  CHECK_THAT(result.out, ContainsSubstring("a.png: not an image"));
}

TEST_CASE("an empty list of files is a failure, and a launcher without --mpi gets a warning") {
  const Workspace here;
  here.write("list", "\r\n");
  CHECK_THAT(expect_code(1, here.run({"max", "--files-from", "list"})).err,
             ContainsSubstring("names no file"));
  save_row(here, "a.pgm", {1});
  const Result result =
      here.run({"-f", "copy", "a.pgm", "-o", "out/"}, {.environment = {"OMPI_COMM_WORLD_SIZE=2"}});
  CHECK_THAT(expect_code(0, result).err, ContainsSubstring("without --mpi"));
}

TEST_CASE("a bad file or a pattern with no match fails alone") {
  const Workspace here;
  save_row(here, "in/b.png", {10});
  here.write("in/a.png", here.read("in/b.png").substr(0, 40));
  here.save("in/c.png", make_image(gray(2, 2, SampleType::u16), Samples{1000}));
  const Words command{"-f", "copy", "--format", "jpg", "--json", "*.gif", "in", "none.png", "-o", "out/"};
  const Result result = expect_code(1, here.run(command));
  CHECK(inputs_with("failed", result) == Words{"*.gif", "in/a.png", "none.png"});
  CHECK(here.files("out") == Words{".imgfilt-journal", "b.jpg", "c.jpg"});
  for (const char* part : {"error: *.gif: ", "error: in/a.png: ", "error: none.png: ", "warning: in/c.png: ",
                           "2 files filtered, 3 failed, 1 warning"}) {
    CHECK_THAT(result.err, ContainsSubstring(part));
  }
  for (const Json& line : json_lines(result.out)) {
    INFO(line);
    CHECK(line.at("error").is_string() == (line.at("status") == "failed"));
    CHECK(line.at("output").is_string() == (line.at("input") != "*.gif"));
    CHECK(line.at("warnings").size() == (line.at("input") == "in/c.png" ? 1U : 0U));
    CHECK(line.at("seconds").get<double>() >= 0);
  }
  const Result plan = expect_code(1, here.run(command + Words{"-n"}));
  CHECK(json_lines(plan.out).at(3) ==
        Json{{"input", "in/c.png"}, {"output", "out/c.jpg"}, {"error", nullptr}});
  CHECK(json_lines(plan.out).at(4).at("error") == "there is no such file");
}

TEST_CASE("shards are the equal split of the inputs, and together give the bytes of one run") {
  const Workspace here;
  save_series(here, "in", 19);
  const Words command{"-f", "sobel", "-f", "normalize:batch", "-r", "in", "--json", "-o"};
  const Words all = inputs_with("ok", expect_code(0, here.run(command + Words{"whole/"})));
  Words in_turn;
  for (int shard = 1; shard <= 10; ++shard) {
    const Words part =
        inputs_with("ok", here.run(command + Words{"parts/", "--shard", fmt::format("{}/10", shard)}));
    CHECK(part.size() == (shard < 10 ? 2U : 1U));
    in_turn = in_turn + part;
  }
  CHECK(in_turn == all);
  CHECK(tree_of(here, "parts") == tree_of(here, "whole"));
  CHECK(expect_code(0, here.run(command + Words{"none/", "--shard", "20/20"})).out.empty());
}

TEST_CASE("normalize:batch scales every frame by one maximum") {
  const Workspace here;
  save_row(here, "in/a.pgm", {0, 10, 17});
  save_row(here, "in/b.pgm", {51});
  here.save("in/c.pgm", make_image(gray(1, 1, SampleType::u16), Samples{1000}));
  here.write("in/d.pgm", "P5 2 1 255 \xff");  // truncated, so its white must not count
  expect_code(1, here.run({"-f", "normalize:batch", "in", "-o", "out/"}));
  CHECK(samples_in(here, "out/a.pgm") == Samples{0, 50, 85});
  CHECK(samples_in(here, "out/b.pgm") == Samples{255});
  CHECK(samples_in(here, "out/c.pgm") == Samples{5000});
  expect_code(1, here.run({"-f", "normalize", "in", "-o", "out/"}));
  CHECK(samples_in(here, "out/a.pgm") == Samples{0, 150, 255});
}

TEST_CASE("files that do not fit the memory together take turns") {
  const Workspace here;
  for (int index = 0; index < 6; ++index) {
    here.save(fmt::format("in/{}.pgm", index), make_image(gray(1000, 700), Content::noise, index));
  }
  const Words command{"-f", "median:7", "--border", "wrap", "in", "-o"};
  expect_code(0, here.run(command + Words{"ample/", "-j", "1"}));
  CHECK_THAT(expect_code(1, here.run(command + Words{"none/", "--memory", "1M"})).err,
             ContainsSubstring("raise --memory"));
  expect_code(0, here.run(command + Words{"tight/", "-j", "4", "--memory", "3M"}));
  CHECK(tree_of(here, "tight") == tree_of(here, "ample"));
}

TEST_CASE("a file that waits holds up no other, and each is reported as it ends") {
  const Workspace here;
  save_rows(here, {"b.pgm", "c.pgm"});
  make_pipe(here, "a.pgm");
  const Descriptor log(open(here.path("log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  Process process = here.start({"-f", "copy", "-j", "2", "--json", "a.pgm", "b.pgm", "c.pgm", "-o", "out/"},
                               {.out = log.get()});
  REQUIRE(eventually([&] { return std::ranges::count(here.read("log"), '\n') == 2; }));
  process.send(SIGINT);
  CHECK(process.wait().signal == SIGINT);
  CHECK(here.files("out") == Words{".imgfilt-journal", "b.pgm", "c.pgm"});
}

TEST_CASE("a terminal gets a progress bar, and colour unless NO_COLOR is set") {
  const Workspace here;
  save_row(here, "a.pgm", {10});
  make_pipe(here, "slow.pgm");
  const auto screen_with = [&](const std::string& no_color) {
    const Descriptor terminal(posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    REQUIRE((terminal && grantpt(terminal.get()) == 0 && unlockpt(terminal.get()) == 0));
    Descriptor line(open(ptsname(terminal.get()), O_WRONLY | O_NOCTTY | O_CLOEXEC));
    Process process = here.start({"-f", "copy", "-j", "1", "a.pgm", "slow.pgm", "x.pgm", "-o", "out/"},
                                 {.environment = {"TERM=xterm", "NO_COLOR=" + no_color}, .err = line.get()});
    line = {};
    expect_code(0, here.shell("{ sleep 0.4; cat a.pgm; } > slow.pgm"));  // a short run shows no bar
    CHECK(process.wait().code == 1);
    std::string screen;
    for (char letter = 0; read(terminal.get(), &letter, 1) == 1;) screen += letter;
    return screen;
  };
  const std::string screen = screen_with("");
  for (const char* part : {"/3 files", "files/s", " left", "\x1b[31merror:"})
    CHECK_THAT(screen, ContainsSubstring(part));
  CHECK_THAT(screen_with("1"), ContainsSubstring("\r\x1b[Kimgfilt: error: x.pgm"));
}

}  // namespace
}  // namespace imgfilt::test
