#include <csignal>
#include <filesystem>

#include "core/io/host.h"
#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

namespace fs = std::filesystem;

/// For Open MPI 4 and 5. The ranks talk through shared memory, and a failed job ends without a pause.
const Words kMpiSettings{"OMPI_ALLOW_RUN_AS_ROOT=1",
                         "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                         "OMPI_MCA_rmaps_base_oversubscribe=1",
                         "PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe",
                         "OMPI_MCA_pml=ob1",
                         "OMPI_MCA_btl=self,vader",
                         "OMPI_MCA_odls_base_sigkill_timeout=0",
                         "ASAN_OPTIONS=detect_leaks=0"};

bool lacks_mpi(const Workspace& here) {
  const bool has_module = fs::exists(fs::path(program_path()).parent_path() / "imgfilt-mpi.so");
  if (has_module && here.shell("command -v mpirun").code == 0) return false;
  report_skipped("no MPI");
  return true;
}

Words ranks(int count, const Words& arguments, const Words& launcher_options = {}) {
  return Words{"-n", std::to_string(count)} + launcher_options + Words{program_path(), "--mpi"} + arguments;
}

Process start_job(const Workspace& here, const Words& programs) {
  return {here.path(), Words{"mpirun"} + programs, {.environment = kMpiSettings}};
}

/// With these among the arguments, rank 0's one thread waits on a pipe, and the workers get every other file.
const Words kHoldRank0{"-j", "1", "in/0.pgm"};

bool has_outputs(const Workspace& here, const std::string& folder, const Tree& expected) {
  return std::ranges::all_of(expected,
                             [&](const auto& file) { return here.exists(folder + "/" + file.first); });
}

TEST_CASE("1, 2 and 4 ranks give the bytes of one process") {
  const Workspace here;
  if (lacks_mpi(here)) return;
  save_series(here, "in", 40);
  const Words command{"-f", "sobel", "-f", "normalize:batch", "-r", "in", "--json", "-o"};
  const Words inputs = inputs_with("ok", expect_code(0, here.run(command + Words{"alone/"})));
  for (const auto& [count, more] : {std::pair{1, Words{}}, {2, {}}, {4, {"-j", "2"}}, {2, {"--shared-fs"}}}) {
    INFO(count << " ranks");
    const Result result =
        expect_code(0, start_job(here, ranks(count, command + Words{"out/"} + more)).wait());
    CHECK(inputs_with("ok", result) == inputs);
    CHECK_THAT(result.err, ContainsSubstring("40 files filtered"));
    CHECK(tree_of(here, "out") == tree_of(here, "alone"));
    fs::remove_all(here.path("out"));
  }
}

TEST_CASE("ranks get second images, masks and watermarks from rank 0, and merge their histograms") {
  const Workspace here;
  if (lacks_mpi(here)) return;
  for (int index = 0; index < 12; ++index)
    here.save(fmt::format("in/{}.tif", index),
              make_image(gray(30, 20, kFileTypes[index % 3]), Content::noise, index));
  here.save("mask.png", make_image(gray(30, 20), Content::noise, 99));
  here.save("logo.png", make_image({9, 5, {SampleType::u8, Color::gray_alpha}}, Content::noise, 98));
  here.write("e.txt", "mask > 99 ? v : box(v)");
  fs::create_directory(here.path("elsewhere"));
  const Words command{"-e",     "@e.txt",
                      "--with", "mask=mask.png",
                      "-f",     "invert:region=@mask.png",
                      "-f",     "stretch:5:95:batch",
                      "-f",     "u8",
                      "-f",     "overlay:logo.png",
                      "in",     "-o"};
  expect_code(0, here.run(command + Words{"alone/"}));
  const Words shared = command + Words{"out/"};
  expect_code(
      0, start_job(here, ranks(1, shared) + Words{":"} + ranks(2, shared, {"--wdir", here.path("elsewhere")}))
             .wait());
  CHECK(tree_of(here, "out") == tree_of(here, "alone"));
}

TEST_CASE("workers need to see no file, and a bad one fails alone") {
  const Workspace here;
  if (lacks_mpi(here)) return;
  save_series(here, "in", 8);
  here.save("in/several-pieces.pgm", make_image(gray(3000, 2000), Content::noise, 1));
  here.save("in/deep.png", make_image(gray(9, 9, SampleType::u16), Content::noise, 1));
  here.write("in/empty.png", "");
  here.write("in/cut.jpg", here.read("in/f01.jpg").substr(0, 700));
  here.write("k.txt", "1 2 1 / 4");
  const Words command{"-k", "@k.txt", "-r", "in", "--format", "tif", "--json", "-o"};
  const Result alone = expect_code(1, here.run(command + Words{"alone/"}));
  const Tree expected = tree_of(here, "alone", false);

  const bool shares_files = GENERATE(false, true);
  fs::create_directory(here.path("elsewhere"));
  make_pipe(here, "in/0.pgm");
  const Words arguments =
      command + Words{"out/"} + kHoldRank0 + (shares_files ? Words{"--shared-fs"} : Words{});
  const Words workers_folder{"-wdir", here.path(shares_files ? "" : "elsewhere")};
  Process job = start_job(here, ranks(1, arguments) + Words{":"} + ranks(2, arguments, workers_folder));
  REQUIRE(eventually([&] { return has_outputs(here, "out", expected); }));
  here.write("in/0.pgm", "");
  const Result result = expect_code(1, job.wait());

  CHECK(tree_of(here, "out", false) == expected);
  CHECK(here.files("elsewhere").empty());
  CHECK(inputs_with("failed", result) == Words{"in/0.pgm", "in/cut.jpg", "in/empty.png"});
  for (const Json& line : json_lines(result.out))
    CHECK((line.at("rank") == 0) == (line.at("input") == "in/0.pgm"));
  for (const Json& line : json_lines(alone.out)) {
    if (line.at("status") == "failed") CHECK_THAT(result.err, ContainsSubstring(line.at("error")));
  }
}

TEST_CASE("an output that is slow to take its bytes does not hold up the workers") {
  const Workspace here;
  if (lacks_mpi(here)) return;
  for (int index = 100; index < 200; ++index) save_row(here, fmt::format("in/{}.pgm", index), {1});
  fs::create_directory(here.path("out"));
  make_pipe(here, "in/0.pgm");
  make_pipe(here, "out/100.pgm");
  Process job = start_job(here, ranks(2, Words{"-f", "invert", "in", "-o", "out/"} + kHoldRank0));
  REQUIRE(eventually([&] { return here.exists("out/199.pgm"); }));
  CHECK(expect_code(0, here.shell("cat out/100.pgm")).out == here.read("out/199.pgm"));
  here.write("in/0.pgm", "P2 1 1 255 0\n");
  expect_code(0, job.wait());
}

TEST_CASE("tasks that MPI has not joined are refused") {
  const Workspace here;
  if (lacks_mpi(here)) return;
  save_row(here, "a.pgm", {1});
  const Result result = here.run({"--mpi", "-f", "invert", "a.pgm", "-o", "out/"},
                                 {.environment = kMpiSettings + Words{"SLURM_STEP_NUM_TASKS=8"}});
  CHECK_THAT(expect_code(2, result).err,
             ContainsSubstring("8 tasks") && ContainsSubstring("srun --mpi=pmix"));
  CHECK(!here.exists("out"));
}

TEST_CASE("ranks that are bound to part of their host say so") {
  const Workspace here;
  if (lacks_mpi(here)) return;
  if (usable_cores() < 2) return report_skipped("one core");
  save_row(here, "a.pgm", {1});
  const auto messages = [&](const char* binding) {
    const Words command{"-f", "invert", "a.pgm", "-o", "out/"};
    return expect_code(0, start_job(here, ranks(1, command, {"--bind-to", binding})).wait()).err;
  };
  CHECK_THAT(messages("hwthread"), ContainsSubstring("to 1 of its") && ContainsSubstring("--bind-to none"));
  CHECK_THAT(messages("none"), !ContainsSubstring("--bind-to"));
}

TEST_CASE("a killed rank ends the job, and --resume finishes it in place") {
  const Workspace here;
  if (lacks_mpi(here)) return;
  save_series(here, "in", 30);
  expect_code(0, here.run({"-f", "invert", "-r", "in", "-o", "alone/"}));
  const std::string first = here.read("in/f00.png");
  const Words sharing = GENERATE(Words{}, Words{"--shared-fs"});
  const Words command = Words{"-f", "invert", "-r", "in", "--in-place"} + sharing;

  make_pipe(here, "in/0.pgm");
  const Words tells_its_id{"sh", "-c", "echo $$ > worker; exec \"$@\"", "sh"};
  Process job = start_job(
      here, ranks(1, command + kHoldRank0) + Words{":"} + ranks(1, command + kHoldRank0, tells_its_id));
  REQUIRE(eventually([&] { return here.read("in/f00.png") != first; }));
  REQUIRE(kill(std::stoi(here.read("worker")), SIGKILL) == 0);
  CHECK(job.wait().code != 0);

  fs::remove(here.path("in/0.pgm"));
  const Result result =
      expect_code(0, start_job(here, ranks(2, command + Words{"--resume", "--json"})).wait());
  CHECK(!inputs_with("skipped", result).empty());
  CHECK(tree_of(here, "in", false) == tree_of(here, "alone"));
}

TEST_CASE("a wrong command is reported once, and no rank writes anything") {
  const Workspace here;
  if (lacks_mpi(here)) return;
  save_series(here, "in", 2);
  const Words files{"in", "-o", "out/", "-f"};
  const std::string message = expect_code(2, start_job(here, ranks(3, files + Words{"embos"})).wait()).err;
  CHECK_THAT(message, ContainsSubstring("did you mean"));
  CHECK(message.find("did you mean") == message.rfind("did you mean"));

  const Words unlike = ranks(1, files + Words{"emboss"}) + Words{":"} + ranks(1, files + Words{"sharpen"});
  CHECK_THAT(expect_code(1, start_job(here, unlike).wait()).err,
             ContainsSubstring("rank 1: it was given other"));
  CHECK(!here.exists("out"));
}

TEST_CASE("MPI is loaded for --mpi only") {
  const Workspace here;
  save_series(here, "in", 2);
  const Words command{"-f", "emboss", "in", "-o", "out/"};
  const std::string loaded = expect_code(0, here.run(command, {.environment = {"LD_DEBUG=files"}})).err;
  CHECK_THAT(loaded, ContainsSubstring("libtbb") && !ContainsSubstring("libmpi"));

  fs::copy(program_path(), here.path("without-modules"));
  const Result result = Process(here.path(), Words{"./without-modules", "--mpi"} + command, {}).wait();
  CHECK_THAT(expect_code(1, result).err, ContainsSubstring("imgfilt-mpi.so"));
}

}  // namespace
}  // namespace imgfilt::test
