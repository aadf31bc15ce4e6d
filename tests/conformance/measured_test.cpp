#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {

TEST_CASE("every filter takes nodata") {
  Dice dice(150);
  for (int round = 0; round < 150; ++round) {
    Trial trial = random_trial(dice);
    trial.shape.height = std::min(trial.shape.height, 9);
    trial.settings.frame.nodata = random_nodata(dice, trial.shape.format.type);
    trial.filters = {dice.one_in(10)  ? random_resize(dice)
                     : dice.one_in(8) ? random_expression(dice, trial.shape.format, dice.one_in(3))
                                      : random_filter(dice)};
    require_conformance(trial, dice);
  }
}

TEST_CASE("ranks skip nodata in windows of every size") {
  Dice dice(151);
  for (const char* filter :
       {"median:3", "median:7", "percentile:90:11", "percentile:10:19x15:disk", "median:17"}) {
    for (const SampleType type : kFileTypes) {
      Trial trial = random_trial(dice);
      trial.shape = {dice.between(1, 70), dice.between(1, 4), {type, trial.shape.format.color}};
      trial.settings.frame.nodata = random_nodata(dice, type);
      trial.filters = {filter};
      require_conformance(trial, dice);
    }
  }
}

TEST_CASE("ranks and denoisers skip scattered voids, from a few to most of the samples") {
  Dice dice(154);
  for (int round = 0; round < 90; ++round) {
    Trial trial = random_trial(dice);
    const SampleType type = kFileTypes[round % 3];
    trial.shape = {dice.between(1, 300), dice.between(1, 12), {type, trial.shape.format.color}};
    trial.settings.frame.nodata = random_nodata(dice, type);
    trial.samples_per_void = dice.pick({1, 4, 20, 100, 500});
    const std::string window = dice.pick({"3", "5", "7", "1x5", "9x1", "7:disk", "9:cross", "11", "17"});
    trial.filters = {round % 2 == 0
                         ? fmt::format("percentile:{}:{}", dice.pick({50, 50, 13, 30, 75, 88}), window)
                         : dice.pick({"bilateral", "bilateral:1:0.02", "bilateral:1:0.25", "bilateral:1:0.4",
                                      "nlmeans:0.3:3:5", "nlmeans:0.1:1:7", "nlmeans:0.4:17:3"})};
    require_conformance(trial, dice);
  }
}

TEST_CASE("sums across slices that pass 31 bits take a window of one row") {
  Dice dice(153);
  require_conformance(
      {{"stddev:9x1x3:diamond"}, {.frame = {.meaning = {.depth = 3}}}, gray(20, 2, SampleType::u16)}, dice);
}

TEST_CASE("filters reach across slices") {
  Dice dice(152);
  for (int round = 0; round < 70; ++round) {
    Trial trial = random_trial(dice);
    trial.shape.height = std::min(trial.shape.height, 4);
    trial.settings.frame.meaning.depth = dice.between(1, 3);
    if (dice.one_in(4)) trial.settings.frame.nodata = random_nodata(dice, trial.shape.format.type);
    trial.filters = {random_volume_filter(dice)};
    require_conformance(trial, dice);
  }
}

}  // namespace imgfilt::test
