// Warps, and the filters that place one image on another.

#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {

TEST_CASE("random warps") {
  Dice dice(290);
  for (int round = 0; round < 250; ++round) {
    Trial trial = random_trial(dice);
    if (dice.one_in(2)) trial.shape = trial.shape.with(Size{dice.between(20, 70), dice.between(20, 50)});
    if (dice.one_in(8)) trial.shape.format.color = {dice.between(5, 7), Color::Model::gray, dice.one_in(2)};
    if (dice.one_in(4)) trial.settings.frame.nodata = random_nodata(dice, trial.shape.format.type);
    trial.filters = {random_warp(dice, trial.shape.size())};
    require_conformance(trial, dice);
  }
}

TEST_CASE("a warp of several tiles") {
  Dice dice(291);
  for (const char* filter : {"rotate:7:linear", "rotate:-50", "warp:20,10,600,-30,570,90,-40,140"})
    require_on_all_types(filter, dice, 560, 70);
}

TEST_CASE("random blocks, watermarks, regions and flattenings") {
  Dice dice(292);
  for (int round = 0; round < 120; ++round) {
    Trial trial = random_trial(dice);
    if (dice.one_in(4)) trial.settings.frame.nodata = random_nodata(dice, trial.shape.format.type);
    const std::string blocks = fmt::format("pixelate:{}", dice.pick({2, 3, 8, 70}));
    const std::string region = ":region=" + random_region(dice, trial.shape.size());
    trial.filters = {dice.pick(
        {blocks, blocks + region, "gaussian" + region, std::string("overlay:logo:width=50%:center")})};
    if (trial.shape.format.has_alpha() && !trial.settings.frame.nodata && dice.one_in(3))
      trial.filters = {"rgb"};
    require_conformance(trial, dice);
  }
}

}  // namespace imgfilt::test
