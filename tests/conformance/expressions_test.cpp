// Expressions, tone and size: every subject must give the bytes of `scalar`.

#include "core/base/error.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {

TEST_CASE("random expressions") {
  Dice dice(50);
  for (int round = 0; round < 200; ++round) {
    Trial trial = random_trial(dice);
    const bool whole = round % 3 == 0;
    if (whole) trial.shape.format.type = SampleType::u8;
    trial.shape.height = std::min(trial.shape.height, 9);
    trial.filters = {random_expression(dice, trial.shape.format, whole)};
    if (dice.one_in(4))
      trial.filters.insert(trial.filters.begin(), dice.pick({"box:3", "invert", "dilate:5:border=wrap"}));
    require_conformance(trial, dice);
  }
}

TEST_CASE("expressions with long rows, far neighbours, many registers and many inputs") {
  Dice dice(51);
  for (const char* text :
       {"=max(abs(v - v[1,0]), abs(v - v[0,1]))", "=v[-127,2] * one[127,-1] / like[3,0] + x",
        "=pow(v / white, 0.4) * white", "=c0 > one ? c0 : 3, c0[1,0], 255 - c0",
        "=(v[-1,0] + 2 * v + v[1,0]) / 4", "linear", "srgb"})
    require_on_all_types(text, dice, 4300, 2);
  std::string names;
  std::string sum = "0";
  for (int index = 1; index <= 20; ++index) {
    names += fmt::format("m{0} = box(v, {1}x1) * v[{0},0]; ", index, 2 * index + 1);
    sum = fmt::format("m{} - ({}) / 2", 21 - index, sum);
  }
  require_on_all_types("=" + names + sum, dice, 300, 5);
}

TEST_CASE("resizing and cropping, alone and between other filters") {
  Dice dice(52);
  for (int round = 0; round < 100; ++round) {
    Trial trial = random_trial(dice);
    trial.filters = {random_resize(dice)};
    if (dice.one_in(3)) {
      const int left = dice.between(0, trial.shape.width / 2);
      const int top = dice.between(0, trial.shape.height / 2);
      trial.filters.insert(trial.filters.begin(),
                           fmt::format("crop:{}x{}+{}+{}", dice.between(1, trial.shape.width - left),
                                       trial.shape.height - top, left, top));
    }
    if (dice.one_in(3))
      trial.filters.insert(trial.filters.begin(),
                           dice.pick({"gaussian", "median:5", "tophat:3x7", "=v[2,1] + one"}));
    if (dice.one_in(3))
      trial.filters.push_back(dice.one_in(3) ? random_resize(dice)
                                             : dice.pick({"unsharp", "box:7", "=v[1,2] - y"}));
    require_conformance(trial, dice);
  }
  require_on_all_types("resize:700x2:exact", dice, 2500, 9);
  require_on_all_types("resize:3x2:exact", dice, 5, 900);
  require_on_all_types("resize:2x3:exact", dice, 900, 5);
}

TEST_CASE("clahe and sauvola at every size of tile and window") {
  Dice dice(53);
  for (const char* filter : {"clahe", "clahe:1:0", "clahe:3:40", "sauvola", "sauvola:3x1:-0.5",
                             "sauvola:201x201", "otsu", "stretch:10:80"}) {
    require_on_all_types(filter, dice, 3, 2);
    if (std::string_view(filter) != "sauvola:201x201") require_on_all_types(filter, dice, 150, 19);
  }
  for (const char* filter :
       {"flatten:2", "=gaussian(gaussian(v, 3x2), 2x5)", "=erode(erode(v, 1x5), 5x1, border=zero)"})
    require_on_all_types(filter, dice, 70, 9);
  require_conformance({{"flatten:2"}, {}, gray(70, 9, SampleType::u16)}, dice);
}

}  // namespace imgfilt::test
