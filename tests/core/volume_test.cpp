// How volumes are run. tests/readers/volumes_test.py has the true values of each filter.

#include <numeric>

#include "core/base/difference.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

std::vector<Image> noise_volume(const Shape& shape, int depth) {
  std::vector<Image> slices;
  while (std::ssize(slices) < depth) slices.push_back(make_image(shape, Content::noise, slices.size() + 1));
  return slices;
}

}  // namespace

TEST_CASE("a chain across slices equals its filters one by one") {
  Dice dice(170);
  for (int round = 0; round < 120; ++round) {
    Trial trial = random_trial(dice);
    std::vector<Image> slices = noise_volume({5, 4, trial.shape.format}, dice.between(2, 14));
    std::vector<std::string> filters;
    for (int count = dice.between(2, 3); count > 0; --count)
      filters.push_back(dice.one_in(4)
                            ? dice.pick({"normalize:stack", "stretch:5:90:stack", "normalize", "project:mean",
                                         "project:median", "sobel", "resize:7x3:exact"})
                            : random_volume_filter(dice));
    INFO(fmt::format("{}", fmt::join(filters, " ")));
    const std::vector<Image> chained = apply_to_volume(reference_backend(), filters, slices, trial.settings);
    for (const std::string& filter : filters)
      slices = apply_to_volume(reference_backend(), {filter}, slices, trial.settings);
    REQUIRE(chained.size() == slices.size());
    for (std::size_t z = 0; z < slices.size(); ++z)
      REQUIRE_FALSE(first_difference(slices[z].band(), chained[z].band()));
  }
}

TEST_CASE("each slice is read once, and few are held") {
  const std::vector<std::string> filters{"tophat:3x3x5", "gaussian:1x1x0.5", "=v[0,0,-3] - v",
                                         "deconvolve:1x1x0.5:3"};
  const Shape shape = gray(3, 2, SampleType::u16);
  for (const Border border : {Border::replicate, Border::zero, Border::reflect, Border::reflect101}) {
    int opened = 0;
    apply_to_volume(reference_backend(), filters, noise_volume(shape, 60), {border}, &opened);
    CHECK(opened == 60);
  }
  const Plan plan(
      make_graph({"gaussian:2x2x2", "median:3x3x3"}, {.frame = {.meaning = {.depth = 1000}}}, shape), {}, 0);
  int held = 0;
  for (const Step& step : plan.steps) held += step.ring_size;
  CHECK(held == 17 + 3);
}

}  // namespace imgfilt::test
