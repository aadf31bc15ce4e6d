#include "tests/conformance/subjects.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

Trial trial_of_many_channels(Dice& dice) {
  Trial trial = random_trial(dice);
  const int channels = dice.pick({3, 5, 5, 6, 7, 8, 13, 33, 70});
  trial.shape.format.color = {channels,
                              channels > 3 && dice.one_in(3) ? Color::Model::rgb : Color::Model::gray,
                              channels == 3 || dice.one_in(3)};
  trial.shape.width = dice.between(1, 400 / channels);
  trial.shape.height = dice.between(1, 9);
  return trial;
}

}  // namespace

TEST_CASE("every filter takes many channels") {
  Dice dice(140);
  for (int round = 0; round < 200; ++round) {
    Trial trial = trial_of_many_channels(dice);
    trial.filters = {dice.one_in(8)   ? random_resize(dice)
                     : dice.one_in(6) ? random_expression(dice, trial.shape.format, dice.one_in(3))
                                      : random_filter(dice)};
    require_conformance(trial, dice);
  }
}

TEST_CASE("large windows take many channels") {
  Dice dice(141);
  for (const char* filter :
       {"box:41", "box:21:disk", "median:35x3", "median:11:disk", "dilate:41", "erode:15:disk", "gaussian:9",
        "gaussian:15", "median:13", "stddev:21", "guided", "sharpen", "bilateral:1", "nlmeans:0.2:3:5"}) {
    for (const SampleType type : kFileTypes) {
      Trial trial = trial_of_many_channels(dice);
      trial.shape.format.type = type;
      trial.filters = {filter};
      require_conformance(trial, dice);
    }
  }
}

TEST_CASE("the most channels fit every kind of kernel") {
  Dice dice(142);
  for (const char* filter : {"sobel", "median", "box:9", "gaussian", "dilate:5:disk", "resize:5x2:exact",
                             "=c1023 - c0[1,0]", "crop:2x1+1+1", "flatten:1"}) {
    Trial trial = random_trial(dice);
    trial.shape = {3, 2, {trial.shape.format.type, {1024}}};
    trial.filters = {filter};
    require_conformance(trial, dice);
  }
}

TEST_CASE("each of many channels has its own maximum and minimum") {
  Dice dice(143);
  for (int round = 0; round < 20; ++round) {
    const Trial trial = trial_of_many_channels(dice);
    const Image image = make_image(trial.shape, trial.content, 7);
    for (const Subject& subject : subjects()) {
      for (const auto kind : {Statistic::Kind::maximum, Statistic::Kind::minimum}) {
        const bool agrees =
            subject.make({})->reduce(kind, image.band()) == reference_backend().reduce(kind, image.band());
        CHECK(agrees);
      }
    }
  }
}

}  // namespace imgfilt::test
