// What the tool makes of the environment that mpirun and Slurm give it.

#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

TEST_CASE("several tasks may not each filter the same files in place") {
  const Workspace here;
  save_row(here, "in/a.pgm", {1});
  const Words command{"-f", "invert", "in", "--in-place"};
  for (const char* tasks : {"OMPI_COMM_WORLD_SIZE=4", "PMI_SIZE=4", "SLURM_STEP_NUM_TASKS=4"}) {
    CHECK_THAT(expect_code(2, here.run(command, {.environment = {tasks}})).err,
               ContainsSubstring("4 tasks") && ContainsSubstring("--shard"));
  }
  CHECK(samples_in(here, "in/a.pgm") == Samples{1});
  expect_code(0, here.run(command + Words{"--shard", "1/1"}, {.environment = {"SLURM_STEP_NUM_TASKS=4"}}));
  // A batch script is one process, however many tasks it has room for.
  expect_code(0, here.run(command, {.environment = {"SLURM_NTASKS=4"}}));
  expect_code(0, here.run(command, {.environment = {"OMPI_COMM_WORLD_SIZE=1", "SLURM_STEP_NUM_TASKS=4"}}));
  CHECK(samples_in(here, "in/a.pgm") == Samples{254});
}

TEST_CASE("Slurm's allocation bounds the threads and the memory") {
  const Workspace here;
  for (const Words& allocation :
       {Words{"SLURM_CPUS_ON_NODE=1"}, {"SLURM_CPUS_ON_NODE=3", "SLURM_GTIDS=6,7,8"}})
    CHECK_THAT(expect_code(0, here.run({"backends"}, {.environment = allocation})).out,
               ContainsSubstring("1 thread"));

  here.save("a.pgm", make_image(gray(4000, 3000), Samples{1}));
  const Words whole_image{"-f", "emboss", "--border", "wrap", "a.pgm", "-o", "b.pgm"};
  for (const Words& allocation :
       {Words{"SLURM_MEM_PER_NODE=8"}, {"SLURM_MEM_PER_CPU=4", "SLURM_CPUS_ON_NODE=2"}})
    CHECK_THAT(expect_code(1, here.run(whole_image, {.environment = allocation})).err,
               ContainsSubstring("--memory"));
  expect_code(0, here.run(whole_image, {.environment = {"SLURM_MEM_PER_NODE=0"}}));
  expect_code(0, here.run(whole_image, {.environment = {"SLURM_MEM_PER_CPU=4", "SLURM_CPUS_ON_NODE=100"}}));
}

}  // namespace
}  // namespace imgfilt::test
