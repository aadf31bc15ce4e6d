// What holds of every filter on an image with voids. tests/readers/nodata_test.py has the true values of each
// kind.

#include "backends/factories.h"
#include "core/base/difference.h"
#include "core/plan/run.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

struct Holed {
  Holed(Dice& dice, int width, int height) : trial(random_trial(dice)) {
    trial.shape.width = width;
    trial.shape.height = height;
    seed = static_cast<std::uint64_t>(dice.between(1, 1 << 19));
  }

  /// Its valid samples are from a tenth of white to nine tenths, whatever the nodata value.
  Image with(float nodata) {
    trial.settings.frame.nodata = nodata;
    Image image = apply(reference_backend(), {"=v * 0.8 + white / 10"},
                        make_image(trial.shape, Content::smooth, seed), {.alpha = AlphaMode::plain});
    add_voids(image.band(), nodata, seed);
    return image;
  }

  Trial trial;
  std::uint64_t seed;
};

std::string quick_filter(Dice& dice) {
  const std::string filter = random_filter(dice);
  return filter.starts_with("nlmeans") || filter.starts_with("bilateral") ? "bilateral:0.5" : filter;
}

}  // namespace

TEST_CASE("shortcuts around voids change no sample") {
  Dice dice(160);
  const std::unique_ptr<Backend> backend = make_tbb_backend({.threads = 2});
  for (int round = 0; round < 400; ++round) {
    Holed holed(dice, dice.between(130, 330), dice.between(1, 100));
    const Image image = holed.with(random_nodata(dice, holed.trial.shape.format.type));
    std::vector<std::string> filters{dice.one_in(8) ? random_expression(dice, holed.trial.shape.format, false)
                                                    : random_filter(dice)};
    if (dice.one_in(2)) filters.push_back(dice.one_in(8) ? random_resize(dice) : random_filter(dice));
    INFO(fmt::format("round {}: {}", round, fmt::join(filters, " ")));
    const Recipe recipe = make_recipe(filters, holed.trial.settings, image.shape());
    const Graph graph = recipe.graph_for(image.shape(), recipe.settings.frame).without_shortcuts(false);
    MemoryStore input(make_image(image.shape(), samples_of(image.band())));
    MemoryStore expected(Image(graph.output()));
    MemoryBudget budget{1 << 30};
    MemoryLease memory(budget);
    run({[&](const Graph& part, std::uint64_t) { return backend->prepare(part); }, memory}, recipe, graph,
        input, expected);
    const auto difference =
        first_difference(expected.image.band(), apply(*backend, filters, image, holed.trial.settings).band());
    INFO((difference ? difference->describe("the long way", "the shortcut") : ""));
    REQUIRE_FALSE(difference);
  }
}

TEST_CASE("the value that marks voids enters no result") {
  Dice dice(161);
  for (int round = 0; round < 200; ++round) {
    Holed holed(dice, 13, 9);
    holed.trial.shape.format = {SampleType::f32, dice.pick({Color::gray, Color::rgb, Color::gray_band})};
    const std::string filter = dice.one_in(10) ? random_resize(dice) : quick_filter(dice);
    INFO(filter);
    // Both become 0 in a change of type.
    std::vector<Samples> results;
    for (const float nodata : {-9999.0F, -3e38F}) {
      const Image image = holed.with(nodata);
      Samples& result = results.emplace_back(
          samples_of(apply(reference_backend(), {filter}, image, holed.trial.settings).band()));
      // Some filters mark their voids with NaN.
      if (const auto mark = make_graph({filter}, holed.trial.settings, image.shape()).nodata();
          mark && std::isnan(*mark))
        std::ranges::replace_if(
            result, [](double sample) { return std::isnan(sample); }, nodata);
      std::ranges::replace(result, double{nodata}, -1e9);
      const Samples input = samples_of(image.band());
      const bool keeps_places = result.size() == input.size() && !filter.starts_with("resize");
      for (std::size_t i = 0; keeps_places && i < input.size(); ++i) {
        if (input[i] == nodata && result[i] != -1e9 && result[i] != 0) FAIL("a void was given a value");
      }
    }
    REQUIRE(results[0] == results[1]);
  }
}

TEST_CASE("a chain with nodata equals its filters one by one") {
  Dice dice(162);
  for (int round = 0; round < 150; ++round) {
    Holed holed(dice, 11, 8);
    const Image image = holed.with(random_nodata(dice, holed.trial.shape.format.type));
    const std::vector<std::string> filters{quick_filter(dice), quick_filter(dice)};
    if (filters[0].starts_with("linear") &&
        (filters[1].find("srgb") != std::string::npos || filters[1].starts_with("linear")))
      continue;
    INFO(fmt::format("{}", fmt::join(filters, " ")));
    FilterSettings settings = holed.trial.settings;
    const Image chained = apply(reference_backend(), filters, image, settings);
    const Image first = apply(reference_backend(), {filters[0]}, image, settings);
    settings.frame.nodata = make_graph({filters[0]}, settings, image.shape()).nodata();
    REQUIRE_FALSE(
        first_difference(chained.band(), apply(reference_backend(), {filters[1]}, first, settings).band()));
  }
}

TEST_CASE("flat ground beside voids stays exactly flat under every mean") {
  for (const SampleType type : kFileTypes) {
    const double level = is_integer(type) ? 201 : 1234.567F;
    Image image = make_image(gray(24, 20, type), Samples{level});
    add_voids(image.band(), 0, 5);
    REQUIRE(has_voids(image.band(), 0));
    for (const char* filter : {"gaussian:0.6", "gaussian:4", "box:5", "box:9", "box:41:disk", "unsharp",
                               "1 2 1; 2 4 2; 1 2 1 / 16", "bilateral", "median:5", "close:7"}) {
      INFO(filter << " on " << name_of(type));
      CHECK(samples_of(apply(reference_backend(), {filter}, image, {.frame = {.nodata = 0}}).band()) ==
            samples_of(image.band()));
    }
  }
}

TEST_CASE("the two forms of a denoiser agree beside voids") {
  for (const SampleType type : kFileTypes) {
    for (const char* filter : {"bilateral:1:0.1", "bilateral:1:0.4", "nlmeans:0.1:3:5", "nlmeans:0.05:5:3"}) {
      INFO(filter << " on " << name_of(type));
      const auto white = static_cast<float>(white_of(type));
      // With a border of zeros, voids of 0 get the general form, and others the fast one.
      Samples results[2];
      for (const int form : {0, 1}) {
        const float nodata = form == 0 ? 0 : white;
        Image image = apply(reference_backend(), {"=v * 0.8 + white / 10"},
                            make_image({30, 20, {type, Color::rgb}}, Content::smooth, 1));
        add_voids(image.band(), nodata, 2, 30);
        results[form] = samples_of(
            apply(reference_backend(), {filter}, image, {.border = Border::zero, .frame = {.nodata = nodata}})
                .band());
        std::ranges::replace(results[form], double{nodata}, -9);
      }
      double largest = 0;
      for (std::size_t i = 0; i < results[0].size(); ++i)
        largest = std::max(largest, std::abs(results[0][i] - results[1][i]));
      CHECK(largest <= (is_integer(type) ? 1 : 1e-5));
    }
  }
}

TEST_CASE("a valid result never becomes a void, unless an expression names that value") {
  const auto result = [](const std::string& filter) {
    return samples_of(
        apply(reference_backend(), {filter}, make_image(gray(4, 1), {5, 9, 0, 255}), {.frame = {.nodata = 0}})
            .band());
  };
  CHECK(result("invert") == Samples{250, 246, 0, 1});
  CHECK(result("=v - 5") == Samples{1, 4, 0, 250});
  CHECK(result("=v > 6 ? v : 0") == Samples{0, 9, 0, 255});
  CHECK(result("=v[1,0] > 6 ? 1 : 2") == Samples{1, 0, 0, 1});
}

}  // namespace imgfilt::test
