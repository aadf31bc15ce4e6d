// Every subject must give the bytes of `scalar`.

#include <set>

#include "core/base/error.h"
#include "tests/conformance/subjects.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

std::string uniform_kernel(int width, int height, const std::string& weight, const std::string& divisor) {
  std::string text = fmt::format("{}x{}:", width, height);
  for (int cell = 0; cell < width * height; ++cell) text += " " + weight;
  return fmt::format("{} / {}", text, divisor);
}

/// The sizes that are tried must lie on both sides of each size at which a subject changes its algorithms.
/// Otherwise a moved threshold would leave the edge of an algorithm's range untested.
void require_both_sides(const std::string& name, const std::set<int>& tried) {
  for (const Subject& subject : subjects()) {
    const auto backend = subject.make({});
    int changes = 0;
    for (const SampleType type : kFileTypes) {
      const auto algorithms = [&](int size) {
        return backend->prepare(make_graph({fmt::format("{}:{}", name, size)}, {}, gray(41, 23, type)))
            ->algorithms();
      };
      for (int size = 3; size < *tried.rbegin(); size += 2) {
        if (algorithms(size) == algorithms(size + 2)) continue;
        CAPTURE(subject.name, name, name_of(type), size);
        CHECK((tried.contains(size) && tried.contains(size + 2)));
        ++changes;
      }
    }
    CHECK(changes > 0);
  }
}

}  // namespace

TEST_CASE("random kernels") {
  Dice dice(1);
  for (int round = 0; round < 500; ++round) {
    Trial trial = random_trial(dice);
    trial.filters = {random_kernel(dice)};
    require_conformance(trial, dice);
  }
}

TEST_CASE("sharpening beside transparent pixels, and images with an extra band") {
  Dice dice(32);
  for (const SampleType type : kFileTypes) {
    for (const Color color : {Color::gray_alpha, Color::rgba, Color::gray_band, Color::rgb_band}) {
      for (const char* filter : {"sharpen", "unsharp", "gray"}) {
        for (const Content content : {Content::extremes, Content::special})
          require_conformance({{filter}, {}, {dice.between(1, 150), 5, {type, color}}, content}, dice);
      }
    }
  }
}

TEST_CASE("random filters") {
  Dice dice(2);
  for (int round = 0; round < 500; ++round) {
    Trial trial = random_trial(dice);
    trial.filters = {random_filter(dice)};
    require_conformance(trial, dice);
  }
}

TEST_CASE("random chains") {
  Dice dice(3);
  for (int round = 0; round < 150; ++round) {
    Trial trial = random_trial(dice);
    for (int count = dice.between(2, 4); count > 0; --count) trial.filters.push_back(random_filter(dice));
    require_conformance(trial, dice);
  }
}

TEST_CASE("random graphs that branch, join and change the size") {
  Dice dice(34);
  for (int round = 0; round < 160; ++round) {
    Trial trial = random_trial(dice);
    trial.filters = {fmt::format("graph:{}", round)};
    trial.shape.width = round % 20 == 0 ? 5000 / static_cast<int>(trial.shape.format.pixel_bytes())
                                        : std::min(trial.shape.width, 70);
    trial.shape.height = round % 20 == 0 ? 3 : round % 5 == 0 ? 90 : trial.shape.height;
    require_conformance(trial, dice);
  }
}

TEST_CASE("gamma from the least to the greatest, on every kind of sample") {
  Dice dice(35);
  for (const char* filter : {"gamma:0.01", "gamma:0.4545", "gamma:2.2", "gamma:100"}) {
    for (const SampleType type : kFileTypes) {
      for (const Content content : {Content::noise, Content::special})
        require_conformance({{filter}, {}, gray(301, 17, type), content}, dice);
    }
  }
}

TEST_CASE("3x3 filters in every format, and every border on tiny images") {
  Dice dice(4);
  for (const char* filter :
       {"sharpen", "9 -300 2; 1 700 5; -8 0 3 / 7", "sobel", "median:3", "erode:3", "gaussian:1"}) {
    for (const SampleType type : kFileTypes) {
      for (const Color color : kColors)
        require_conformance({{filter}, {}, {70, 19, {type, color}}, Content::special}, dice);
    }
    for (const Border border : kBorders) {
      for (const Shape shape : {gray(1, 1), gray(2, 1), gray(1, 2), gray(2, 3)}) {
        require_conformance({{filter}, {.border = border}, shape}, dice);
      }
    }
  }
}

TEST_CASE("box on both sides of every threshold") {
  Dice dice(5);
  const std::set sizes{3, 5, 7, 9, 11, 15, 17, 19, 31, 33, 63, 65, 67, 89, 91, 149, 151, 181, 183, 257, 259};
  require_both_sides("box", sizes);
  for (const int size : sizes) require_on_all_types(fmt::format("box:{}", size), dice, 41, 23);
  for (const char* filter : {"box:21", "box:129"}) require_on_all_types(filter, dice, 150, 140);
}

TEST_CASE("boxes of floats wherever a block begins") {
  Dice dice(10);
  for (int round = 0; round < 60; ++round) {
    Trial trial = random_trial(dice);
    trial.shape = {dice.between(1, 420), dice.between(1, 50), {SampleType::f32, trial.shape.format.color}};
    const int width = 2 * dice.between(0, 20) + 1;
    const std::string size = fmt::format("{}x{}", width, 2 * dice.between(width < 11 ? 5 : 0, 12) + 1);
    trial.filters = {dice.pick({"box:", "box:", "stddev:"}) + size};
    if (dice.one_in(3)) trial.filters.emplace_back(dice.pick({"box:7", "box:7:border=wrap", "sobel"}));
    require_conformance(trial, dice);
  }
  // Rows that a GPU cuts into several segments, which hold all channels or, for the long windows, only one.
  for (const char* filter : {"box:3x11", "box:31x3", "box:683x3", "box:685x3", "box:2001x3"}) {
    for (const Color color : {Color::gray, Color::rgb})
      require_conformance({{filter}, {}, {dice.between(4200, 4400), 2, {SampleType::f32, color}}}, dice);
  }
}

TEST_CASE("morphology on both sides of every threshold") {
  Dice dice(33);
  const std::set sizes{3, 5, 7, 9, 11, 15, 17, 19, 31, 33, 63, 65, 67, 129, 131, 257, 259};
  require_both_sides("erode", sizes);
  for (const int size : sizes) require_on_all_types(fmt::format("erode:{}", size), dice, 41, 23);
  for (const int size : {3, 5, 9, 11, 33, 131})
    require_on_all_types(fmt::format("close:{}", size), dice, 41, 23);
  require_on_all_types("dilate:259", dice, 41, 23);
  for (const char* filter : {"dilate:21", "erode:129"}) require_on_all_types(filter, dice, 150, 140);
}

TEST_CASE("box and morphology across the seams of wide tiles") {
  Dice dice(31);
  for (const char* filter : {"box:5", "box:33", "erode:5", "dilate:33"}) {
    for (const SampleType type : kFileTypes) {
      for (const Color color : {Color::gray, Color::rgb, Color::rgba}) {
        const PixelFormat format{type, color};
        require_conformance({{filter}, {}, {2100 / format.channels(), 19, format}, Content::special}, dice);
      }
    }
  }
}

TEST_CASE("the largest sums of every size of box") {
  Dice dice(6);
  for (const int size : {11, 17, 91, 181, 183, 259, 2001}) {
    for (const SampleType type : {SampleType::u8, SampleType::u16}) {
      for (const Color color : {Color::gray, Color::gray_alpha}) {
        require_conformance({{fmt::format("box:{}", size)}, {}, {33, 3, {type, color}}, Content::extremes},
                            dice);
      }
    }
  }
}

TEST_CASE("medians on both sides of every threshold") {
  Dice dice(7);
  const std::set sizes{3, 5, 7, 9, 11, 13, 17, 23, 25};
  require_both_sides("median", sizes);
  for (const int size : sizes) require_on_all_types(fmt::format("median:{}", size), dice, 45, 39);
  for (const int size : {29, 31, 33, 65}) require_on_all_types(fmt::format("median:{}", size), dice, 14, 9);
  require_on_all_types("median:255", dice, 3, 2);
  for (const Content content : {Content::noise, Content::extremes, Content::smooth}) {
    for (const SampleType type : kFileTypes)
      require_conformance({{"median:15"}, {}, gray(150, 70, type), content}, dice);
  }
  require_conformance({{"median:11"}, {}, {70, 66, {SampleType::u16, Color::rgb}}}, dice);
}

TEST_CASE("Gaussians from tiny to the limit") {
  Dice dice(8);
  for (const char* sigma :
       {"1e-9", "0.1", "0.25", "0.6", "1", "2", "4", "4.1", "8", "13.3", "13.4", "40", "80", "250"}) {
    require_on_all_types(fmt::format("gaussian:{}", sigma), dice, 37, 11);
    require_on_all_types(fmt::format("unsharp:{}:1.5", sigma), dice, 20, 7);
  }
  for (const Color color : kColors) {
    for (const char* filter : {"gaussian:20", "gaussian:0x90", "gaussian:30x1"})
      require_conformance(
          {{filter}, {.alpha = AlphaMode::plain}, {70, 40, {SampleType::u8, color}}, Content::extremes},
          dice);
  }
  require_conformance({{"gaussian:40"}, {}, {330, 37, {SampleType::u8, Color::rgb}}}, dice);
  require_conformance({{"gaussian:14"}, {}, {330, 37, {SampleType::f32, Color::rgba}}}, dice);
}

TEST_CASE("wide Gaussians in floats across the seams of their lines") {
  Dice dice(36);
  for (const Color color : {Color::gray, Color::rgb, Color::gray_alpha}) {
    for (const SampleType type : {SampleType::u16, SampleType::f32}) {
      require_conformance({{"gaussian:17x0"}, {}, {color == Color::gray ? 8300 : 4200, 2, {type, color}}},
                          dice);
      require_conformance(
          {{"gaussian:0x23"}, {}, {70 / color.channels, 270, {type, color}}, Content::special}, dice);
    }
  }
  require_on_all_types("flatten:15", dice, 67, 19);
}

TEST_CASE("unsharp with every kind of amount and threshold") {
  Dice dice(37);
  for (const char* filter :
       {"unsharp:1:5", "unsharp:0.3:-10", "unsharp:2:0.8:0.02", "unsharp:1:1:300", "unsharp:1:9:4"})
    require_on_all_types(filter, dice, 131, 7);
}

TEST_CASE("sums at the edge of every lane width") {
  Dice dice(9);
  for (const int weight : {14, 15, 28, 29, 127, 128, 3640, 3641, 32767, 32768, 935722, 935723}) {
    for (const SampleType type : {SampleType::u8, SampleType::u16}) {
      for (const int sign : {1, -1}) {
        const std::string kernel =
            uniform_kernel(3, 3, fmt::format("{}", sign * weight), fmt::format("{}", 9 * weight + 1));
        require_conformance({{kernel}, {.range = RangeMode::abs}, gray(70, 9, type), Content::extremes},
                            dice);
      }
    }
  }
}

TEST_CASE("dense kernels of small weights, whose 16-bit partial sums come near overflow") {
  Dice dice(13);
  for (const auto& [least, greatest] :
       {std::pair{1, 19}, {-64, 64}, {62, 64}, {-64, -62}, {60, 65}, {-32767, 32767}}) {
    for (int round = 0; round < 8; ++round) {
      const int width = dice.between(1, 9);
      const int height = dice.between(4, 14);
      std::string kernel =
          fmt::format("{}x{}+{}+{}:", width, height, dice.between(0, width - 1), dice.between(0, height - 1));
      for (int cell = 0; cell < width * height; ++cell)
        kernel += fmt::format(" {}", dice.between(least, greatest));
      Trial trial = random_trial(dice);
      trial.filters = {fmt::format("{} / {}", kernel, 64 * width * height)};
      trial.settings.range = RangeMode::abs;
      trial.shape.format.type = SampleType::u8;
      trial.content = dice.pick({Content::noise, Content::extremes});
      require_conformance(trial, dice);
      trial.filters.insert(trial.filters.begin(), "threshold:-1");  // all white
      require_conformance(trial, dice);
    }
  }
}

TEST_CASE("kernels up to the limit") {
  Dice dice(10);
  for (const auto& [width, height] :
       {std::pair{15, 15}, {17, 33}, {33, 17}, {255, 1}, {1, 255}, {255, 255}}) {
    std::string kernel = fmt::format("{}x{}:", width, height);
    for (int cell = 0; cell < width * height; ++cell) kernel += fmt::format(" {}", dice.between(1, 19));
    require_on_all_types(kernel + " / sum", dice, width * height > 1000 ? 3 : 40,
                         width * height > 1000 ? 2 : 35);
  }
}

TEST_CASE("images of many tiles across and down") {
  Dice dice(11);
  const std::vector<std::string> chains[] = {{"emboss"},
                                             {"gaussian:1.5", "sharpen", "median:3"},
                                             {"unsharp:2", "open:11"},
                                             {"box:13", "4x2+3+0: 1 2 3 4 5 6 7 8"}};
  for (const std::vector<std::string>& filters : chains) {
    for (const Border border : kBorders) {
      Trial trial = random_trial(dice);
      trial.filters = filters;
      trial.settings.border = border;
      const bool is_wide = border != Border::replicate;
      trial.shape.width =
          is_wide ? 20000 / static_cast<int>(trial.shape.format.pixel_bytes()) + dice.between(0, 70) : 30;
      trial.shape.height = is_wide ? 3 : 300;
      require_conformance(trial, dice);
    }
  }
}

TEST_CASE("the maximum and minimum of random images") {
  Dice dice(12);
  for (int round = 0; round < 150; ++round) {
    const Trial trial = random_trial(dice);
    Shape shape = trial.shape;
    if (round % 10 == 0) shape.width = 3000;
    // Halved, so that the one planted sample is the maximum.
    Image image =
        apply(reference_backend(), {"1/2"}, make_image(shape, trial.content, 1), {.alpha = AlphaMode::plain});
    with_file_sample_type(shape.format.type, [&]<class Sample>(Sample) {
      const int last = shape.row_samples() - 1;
      Sample* row = image.band().row<Sample>(dice.between(0, shape.height - 1));
      row[dice.pick({0, last, dice.between(0, last)})] = static_cast<Sample>(0.9 * kWhite<Sample>);
      // The padding is brighter than any sample.
      for (int y = 0; y < shape.height; ++y) {
        std::fill(image.band().row(y) + shape.row_bytes(), image.band().row(y) + image.band().stride,
                  std::byte{0xFF});
      }
    });
    const ConstBand band = image.band().part({dice.between(0, 1) * (shape.height / 3), shape.height});
    const BackendSettings settings{.threads = 2, .parts = dice.between(0, 5)};
    for (const Subject& subject : subjects()) {
      INFO(subject.name << ", round " << round);
      for (const auto kind : {Statistic::Kind::maximum, Statistic::Kind::minimum})
        REQUIRE(subject.make(settings)->reduce(kind, band) == reference_backend().reduce(kind, band));
    }
  }
}

}  // namespace imgfilt::test
