// Puts `tbb` through the conformance suite, once for each instruction set that this machine has.

#include <malloc.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "backends/factories.h"
#include "backends/tbb/compiler/compiled_expression.h"
#include "backends/tbb/row_pipeline.h"
#include "tests/conformance/subjects.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"
#include "tests/support/instruction_sets.h"

namespace imgfilt::test {

namespace {

/// The images of tests are too small to be compiled for unasked.
cpu::Compiling compiling = cpu::Compiling::always;

}  // namespace

std::vector<Subject> subjects() {
  std::vector<Subject> all;
  for (const InstructionSet& set : instruction_sets()) {
    all.push_back({"tbb, " + set.name, [set](const BackendSettings& settings) {
                     set.select();
                     cpu::set_compiling(compiling);
                     // About half of the trials store their small results as large ones are stored.
                     cpu::set_streaming_bytes(settings.parts % 2 == 0 ? 0 : SIZE_MAX);
                     return make_tbb_backend(settings);
                   }});
  }
  return all;
}

TEST_CASE("each instruction set really is another one") {
  std::vector<std::string> devices;
  for (const Subject& subject : subjects()) devices.push_back(subject.make({})->device());
  REQUIRE_FALSE(devices.empty());
  std::ranges::sort(devices);
  CHECK(std::ranges::adjacent_find(devices) == devices.end());
}

TEST_CASE("rows long enough to be read in place between their two ends") {
  Dice dice(21);
  for (int round = 0; round < 120; ++round) {
    Trial trial = random_trial(dice);
    for (int count = dice.between(1, 2); count > 0; --count) trial.filters.push_back(random_filter(dice));
    trial.shape.width = 4096 / static_cast<int>(trial.shape.format.pixel_bytes()) + dice.between(60, 260);
    trial.shape.height = dice.between(1, 6);
    require_conformance(trial, dice);
  }
}

TEST_CASE("expressions give the same bits whether they are compiled or interpreted") {
  // Forty values that are all needed to the end do not fit the registers.
  std::string crowded = "=";
  std::string sum = "0";
  for (int index = 1; index <= 40; ++index) {
    crowded += fmt::format("m{0} = v[{1},{2}] * {0}.5; ", index, index % 7 - 3, index % 3);
    sum = fmt::format("m{} - ({}) / 2", 41 - index, sum);
  }
  const std::string formulas[] = {
      crowded + sum,
      "=v * (1 - exp(-x / width) * (y + 0.5) / height)",
      "=c0 * 1.1, c0[1,0] - x / 3",
      "=c0 / 2, 300 - c0[-1,1] * 1.5, c0 * c0 / 200",
      "=y, c0 / 2, x * 0.3, sqrt(c0 - 9)",
      "=min(max(v / v[1,0], -v), 0 / (v - v[0,1])) - round(v / 3) * floor(-v / 7)",
      "=(v && v[1,1] / 2 || v <= 0.5) * white",
      "=c0 / 3, -c0 / 65535, c0 * 1e-39 / 7, c0 * 1e38 / 9"};
  for (const cpu::Compiling choice : {cpu::Compiling::never, cpu::Compiling::always}) {
    compiling = choice;
    Dice dice(22);
    for (const std::string& formula : formulas) {
      for (const int width : {63, 257}) require_on_all_types(formula, dice, width, 3);
    }
    for (int round = 0; round < 200; ++round) {
      Trial trial = random_trial(dice);
      trial.shape = {dice.between(60, round % 5 == 0 ? 1200 : 300), 2, trial.shape.format};
      trial.filters = {random_expression(dice, trial.shape.format, round % 2 == 0)};
      require_conformance(trial, dice);
    }
  }
}

TEST_CASE("whole numbers take the narrowest lanes that hold them") {
  using enum SampleType;
  const std::tuple<std::string, SampleType, std::string> cases[] = {
      {"=max(v, 9) - v[1,0]", u8, "u8"},       {"=v > 99 ? min(v, 55) + 200 : v[0,1]", u8, "u8"},
      {"=max(v - v[1,0], -3) * 7", u8, "i16"}, {"=v * v[1,0] - 300", u8, "u16"},
      {"=max(v, 9) - v[1,0]", u16, "u16"},     {"=(v > 9) - (v <= v[1,0]) * 2", u16, "u16"},
      {"=min(v, 9) + v[1,0]", u16, "f32"},     {"=min(v, 0.5)", u8, "f32"}};
  Dice dice(23);
  for (const auto& [formula, type, lanes] : cases) {
    const Shape shape = gray(300, 3, type);
    CHECK_THAT(make_tbb_backend({})->prepare(make_graph({formula}, {}, shape))->algorithms().back(),
               ContainsSubstring(lanes));
    for (const cpu::Compiling choice : {cpu::Compiling::never, cpu::Compiling::always}) {
      compiling = choice;
      for (const Content content : {Content::noise, Content::extremes})
        require_conformance({{formula}, {}, shape, content}, dice);
    }
  }
}

TEST_CASE("a system that forbids generated code gets the same bits from the interpreter") {
  constexpr int kSetMdwe = 65;  // from Linux 6.3 on, it makes mprotect refuse to add PROT_EXEC
  const Image image = make_image(gray(1000, 100), Content::noise, 1);
  const std::vector<std::string> formula{"=sqrt(v * y) - sqrt(v[1,0] / 11)"};
  const Samples expected = samples_of(apply(reference_backend(), formula, image).band());
  const pid_t child = fork();
  if (child == 0) {
    if (prctl(kSetMdwe, 1L, 0L, 0L, 0L) != 0) _exit(2);
    _exit(samples_of(apply(*make_tbb_backend({}), formula, image).band()) == expected ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 2)
    return report_skipped("this system cannot forbid generated code");
  CHECK(status == 0);
}

TEST_CASE("compiled code is executable, and never writable too") {
  const InstructionSet best = instruction_sets()[0];
  if (!best.name.starts_with("AVX"))
    return report_skipped("expressions are compiled only for AVX2 and AVX-512");
  best.select();
  const auto anonymous_mappings = [](std::string_view permissions) {
    std::ifstream maps("/proc/self/maps");
    int count = 0;
    for (std::string line; std::getline(maps, line);)
      count += line.find(permissions) != line.npos && line.find_first_of("/[") == line.npos ? 1 : 0;
    return count;
  };
  const Image image = make_image(gray(1000, 100), Content::noise, 1);
  Image result(image.shape());
  const auto backend = make_tbb_backend({});
  const auto prepared = backend->prepare(make_graph({"=v * x / 7"}, {}, image.shape()));
  prepared->filter(image.band(), result.band());
  CHECK_THAT(prepared->algorithms().back(), ContainsSubstring("compiled"));
  CHECK(anonymous_mappings(" r-xp ") > 0);
  CHECK(anonymous_mappings(" rwxp ") == 0);
}

TEST_CASE("a prepared graph allocates no more than it says, and less under a limit") {
#ifdef IMGFILT_SANITIZE
  return report_skipped("ASan has an allocator of its own");
#endif
  const auto allocated = [] { return mallinfo2().uordblks + mallinfo2().hblkhd; };
  const auto backend = make_tbb_backend({});
  const PixelFormat with_voids{SampleType::u8, Color::gray};
  std::string dense = "15x15:";
  for (int cell = 0; cell < 225; ++cell) dense += " " + std::to_string(cell * cell % 19);
  for (const std::string filter :
       {"close:401", "box:301", "gaussian:40", "median:5", "median:41", "morph-gradient:51", "unsharp:9",
        "erode:201:disk", "box:101x5:disk", "median:31:disk", "median:3:cross", "bilateral:3", "nlmeans",
        "guided", "canny", dense.c_str()}) {
    for (const PixelFormat format :
         {kRgb, {SampleType::u16, Color::rgba}, {SampleType::f32, Color::gray_alpha}, with_voids}) {
      const Image image = make_image({3000, 12, format}, Content::noise, 1);
      Image result(image.shape());
      FilterSettings settings{Border::wrap};
      if (format == with_voids) settings.frame.nodata = 0;
      Graph graph = make_graph({filter}, settings, image.shape()).without_shortcuts(false);
      const auto global = std::ranges::find_if(graph.nodes, &Node::is<Hysteresis>);
      if (global != graph.nodes.end()) graph = graph.up_to(global->inputs[0]);
      const auto prepared = backend->prepare(graph);
      const std::size_t before = allocated();
      prepared->filter(image.band(), result.band());
      const std::size_t after = allocated();
      CAPTURE(filter, name_of(format.type));
      CHECK(after <= before + prepared->scratch_bytes(12, 1));
      CHECK(backend->prepare(graph, 0)->scratch_bytes(12, 1) < prepared->scratch_bytes(12, 1));
    }
  }
}

}  // namespace imgfilt::test
