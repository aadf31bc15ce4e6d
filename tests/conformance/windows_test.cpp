// Shaped windows and adaptive filters: every subject must give the bytes of `scalar`.

#include "core/base/error.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {

TEST_CASE("windows from files, with holes and off centre") {
  Dice dice(40);
  for (int round = 0; round < 120; ++round) {
    Trial trial = random_trial(dice);
    const char* name =
        dice.pick({"box", "median", "percentile:20", "erode", "close", "tophat", "stddev", "outliers"});
    trial.filters = {fmt::format("{}:shape={}", name, random_shape(dice, dice.pick({3, 8, 21})))};
    trial.shape.width = std::min(trial.shape.width, 130);
    require_conformance(trial, dice);
  }
}

TEST_CASE("extrema and sums in every shape, from flat to tall") {
  Dice dice(41);
  for (const char* shape : {"disk", "diamond", "cross"}) {
    for (const char* size : {"3", "31", "41x3", "5x37", "71x21"}) {
      for (const char* name : {"dilate", "box"})
        require_on_all_types(fmt::format("{}:{}:shape={}", name, size, shape), dice, 37, 11);
    }
  }
  for (const char* filter :
       {"erode:2001x3:disk", "box:2001x3:diamond", "dilate:3x2001:cross", "open:41x1", "box:1x41"})
    require_on_all_types(filter, dice, 9, 3);
  for (const char* filter : {"erode:9:disk", "dilate:31x3:disk", "box:17:disk"})
    require_on_all_types(filter, dice, 1100, 6);
}

TEST_CASE("ranks in every shape, on both sides of every threshold") {
  Dice dice(42);
  for (const char* window : {"3x1", "21x1", "23x1", "1x49", "51x1", "81x1", "1x83", "31x3", "33x3", "7",
                             "5:disk", "11:disk", "35:diamond", "21x41:cross", "31x33", "33x33", "37:disk"}) {
    require_on_all_types(fmt::format("percentile:{}:{}", dice.between(3, 97), window), dice, 37, 9);
  }
  require_on_all_types("median:255:disk", dice, 3, 2);
}

TEST_CASE("any rank in any rectangle") {
  Dice dice(47);
  for (int round = 0; round < 60; ++round) {
    Trial trial = random_trial(dice);
    const int width = 2 * dice.between(0, 15) + 1;
    const int height = 2 * dice.between(1, std::min(300 / width, 45)) + 1;
    trial.filters = {fmt::format("percentile:{}:{}x{}", dice.between(0, 100), width, height)};
    trial.shape.width = dice.between(1, 20);
    trial.shape.height = dice.one_in(6) ? 135 : trial.shape.height;
    require_conformance(trial, dice);
  }
}

TEST_CASE("ranks across the seams of tiles, from the lowest level to the highest") {
  Dice dice(43);
  for (const Content content : {Content::noise, Content::extremes, Content::smooth, Content::special}) {
    for (const SampleType type : kFileTypes) {
      for (const char* filter : {"percentile:4:7:disk", "percentile:96:13x11:disk"})
        require_conformance({{filter}, {}, gray(70, 140, type), content}, dice);
    }
  }
}

TEST_CASE("medians of bytes where flat and busy stretches take turns") {
  Dice dice(46);
  for (const Color color : {Color::gray, Color::rgb}) {
    // Where the picture is busy, the first goes to merges and the second to histograms.
    for (const char* filter : {"percentile:40:13x7", "percentile:40:31x15"}) {
      const Shape shape{1300, color == Color::gray ? 9 : 2, {SampleType::u8, color}};
      require_conformance({{"=x < 200 || x > 1100 ? 99 + v / 64 : v", filter}, {}, shape, Content::extremes},
                          dice);
    }
  }
}

TEST_CASE("denoisers and edges in every format and alpha mode") {
  Dice dice(44);
  for (const char* filter :
       {"bilateral", "bilateral:1:0.3", "nlmeans:0.3:3:5", "guided:5", "canny", "stddev:5"}) {
    for (const SampleType type : kFileTypes) {
      for (const Color color : kColors) {
        for (const Content content : {Content::smooth, Content::special}) {
          const FilterSettings settings{dice.pick(kBorders),
                                        {},
                                        content == Content::special
                                            ? AlphaMode::automatic
                                            : dice.pick({AlphaMode::plain, AlphaMode::keep})};
          require_conformance({{filter}, settings, {dice.between(20, 40), 9, {type, color}}, content}, dice);
        }
      }
    }
  }
}

TEST_CASE("denoisers with extreme parameters, and across the seams of tiles") {
  Dice dice(45);
  for (const char* filter : {"bilateral:9", "bilateral:1e-30:1e-9", "bilateral:1:1e9", "bilateral:1:0.001",
                             "nlmeans:1e-9:21:3", "nlmeans:9:1:41", "nlmeans:0.2"})
    require_on_all_types(filter, dice, 5, 3);
  for (const char* filter :
       {"bilateral:2:0.18", "bilateral:2.5:0.3", "bilateral:3:0.25", "nlmeans:0.4:3:11", "canny:0"})
    require_on_all_types(filter, dice, 300, 4);
  for (const char* filter : {"bilateral:0.5:0.3", "bilateral:0.5", "nlmeans:0.4:9:3", "canny:0"}) {
    require_on_all_types(filter, dice, 35, 70);
    require_conformance({{filter}, {}, gray(16000, 2)}, dice);
  }
}

}  // namespace imgfilt::test
