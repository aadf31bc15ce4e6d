// Puts `tbb` through the conformance suite, once for each instruction set that this machine has.

#include <algorithm>

#include "backends/tbb/tbb_backend.h"
#include "tests/conformance/subjects.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"
#include "tests/support/instruction_sets.h"

namespace imgfilt::test {

std::vector<Subject> subjects() {
  std::vector<Subject> all;
  for (const InstructionSet& set : instruction_sets()) {
    all.push_back({"tbb, " + set.name, [set](const BackendSettings& settings) {
                     set.select();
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

TEST_CASE("a result large enough to be stored past the caches") {
  Dice dice(20);
  require_conformance({{"u16", "f32"}, {}, gray(4099, 1030)}, dice);
}

}  // namespace imgfilt::test
