// Whole recipes through the runner, with the features that the other random cases try one at a time.

#include <bitset>

#include "core/base/difference.h"
#include "core/base/error.h"
#include "core/base/thread_pool.h"
#include "tests/conformance/subjects.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

enum Feature {
  kNodata,
  kNewSize,
  kAlpha,
  kVolume,
  kSecondImage,
  kCut,
  kBarrier,
  kTurn,
  kRegion,
  kMemoryLimit,
  kFeatures
};
using Features = std::bitset<kFeatures>;
using Slices = std::vector<Image>;

/// An image that the runner must take and give in strips, as it does with a file.
struct InStrips final : Frame, FrameSink {
  explicit InStrips(const Shape& shape) : image(shape) {}

  Shape shape() const override { return image.shape(); }
  void read(Band band) override { copy_rows(image.band(), band); }
  void write(ConstBand rows, const Block& /*block*/) override {
    copy_rows(rows, image.band().part(rows.rows));
  }

  Image image;
};

struct Limits {
  int threads = 1;
  std::uint64_t memory = kNoMemoryLimit / 2;
};

Slices run_in_strips(Backend& backend, const Recipe& recipe, const Slices& input, Limits limits = {}) {
  const Graph graph = recipe.graph_for(input[0].shape(), recipe.settings.frame);
  MemoryBudget budget{limits.memory};
  MemoryLease lease(budget);
  const Context context{
      .prepare = [&](const Graph& part, std::uint64_t limit) { return backend.prepare(part, limit); },
      .memory = lease,
      .threads = limits.threads,
      .spills = true};
  const auto open = [&](int z, const std::function<void(Frame&)>& use) {
    InStrips frame(input[0].shape());
    copy_rows(input.begin()[z].band(), frame.image.band());
    use(frame);
  };
  const Plan plan(graph, recipe, lease.spare());
  Runner volume(context, plan, open);
  return ThreadPool(limits.threads).run([&] {
    Slices results;
    for (int z = 0; z < std::ssize(input); ++z) {
      InStrips result(graph.output());
      volume.run(z, result);
      results.push_back(std::move(result.image));
    }
    return results;
  });
}

/// With about the least memory that will do, so that strips are low and tiles narrow.
Slices run_in_little_memory(Backend& backend, const Recipe& recipe, const Slices& input, int threads) {
  for (std::uint64_t memory = 16 << 10;; memory += memory / 2) {
    try {
      return run_in_strips(backend, recipe, input, {threads, memory});
    } catch (const RunError& error) {
      if (error.hint != Hint::raise_memory_limit) throw;
    }
  }
}

void require_same(const Slices& expected, const Slices& found, const std::string& name) {
  REQUIRE(expected.size() == found.size());
  for (std::size_t z = 0; z < found.size(); ++z) {
    REQUIRE(expected[z].shape() == found[z].shape());
    const auto difference = first_difference(expected[z].band(), found[z].band());
    INFO("slice " << z << ": " << (difference ? difference->describe("scalar", name) : ""));
    REQUIRE_FALSE(difference);
  }
}

std::string random_new_size(Dice& dice, const Shape& image) {
  const int width = dice.between(1, image.width);
  const int height = dice.between(divide_up(image.height, 2), image.height);
  if (dice.one_in(5)) {
    const int left = dice.between(0, image.width - width);
    return fmt::format("crop:{}x{}+{}+{}", width, height, left, dice.between(0, image.height - height));
  }
  const int percent = dice.pick({7, 25, 25, 30, 50, 80, 130});
  return fmt::format("resize:{}%:{}", percent, dice.pick({"lanczos", "lanczos", "linear", "box", "nearest"}));
}

/// A chain that has a step for each feature that needs one, in any order, among other filters.
struct Crossing {
  Crossing(Features features, Dice& dice) : trial(random_trial(dice)) {
    // Rings of rows are only reused in an image that is much higher than the filters reach.
    trial.shape.width = dice.one_in(8) ? dice.between(65, 140) : dice.between(1, 12);
    trial.shape.height = dice.between(60, 150) / (trial.shape.width > 12 ? 2 : 1);
    trial.shape.format.color = features[kAlpha] ? dice.pick({Color::gray_alpha, Color::rgba})
                                                : dice.pick({Color::gray, Color::gray, Color::rgb});
    FrameFacts& facts = trial.settings.frame;
    if (features[kNodata]) facts.nodata = random_nodata(dice, trial.shape.format.type);
    if (features[kVolume]) facts.meaning.depth = dice.between(2, 3);
    while (std::ssize(input) < facts.meaning.depth) {
      const auto seed = static_cast<std::uint64_t>(dice.between(1, 1 << 19));
      input.push_back(make_image(trial.shape, trial.content, seed));
      if (facts.nodata) add_voids(input.back().band(), *facts.nodata, seed);
    }

    std::vector<Feature> steps{kFeatures};
    for (const Feature feature : {kNewSize, kVolume, kSecondImage, kCut, kBarrier, kTurn, kRegion}) {
      if (features[feature])
        steps.insert(steps.begin() + dice.between(0, static_cast<int>(steps.size())), feature);
    }
    second_shape = trial.shape;
    for (const Feature step : steps) {
      const Shape image = recipe_of(trial.filters).graph_for(trial.shape, facts).output();
      if (step == kSecondImage) second_shape = image;
      std::string filter = random_step(step, image, dice);
      // Second images are all of one size.
      while (filter.find('@') != std::string::npos && step == kRegion && features[kSecondImage])
        filter = random_step(step, image, dice);
      // After a warp in perspective, cells have no one size.
      while (features[kTurn] &&
             (filter.starts_with("hillshade") || filter.starts_with("slope") || filter.starts_with("aspect")))
        filter = random_step(step, image, dice);
      if (step == kRegion && !features[kSecondImage]) second_shape = image;
      trial.filters.push_back(filter);
    }
  }

  static std::string random_step(Feature feature, const Shape& image, Dice& dice) {
    switch (feature) {
      case kNewSize: return random_new_size(dice, image);
      case kVolume: return random_volume_filter(dice);
      case kSecondImage: return dice.pick({"=v - one[1,-2]", "=max(v[0,3], box(like, 3) / 300)", "=one"});
      case kCut: return dice.pick({"normalize", "stretch", "otsu", "flatten:2", "=v - image_mean(v[0,1])"});
      case kBarrier: return dice.pick({"canny", "box:border=wrap", "median:3:border=wrap", "resize:20%"});
      case kTurn:
        if (dice.one_in(2)) return random_warp(dice, image.size());
        return dice.pick({"rotate:90", "rotate:180", "rotate:270:same", "mirror", "mirror:y", "pad:3",
                          "resize:20x30:cover", "resize:20x30:pad"});
      case kRegion:
        if (dice.one_in(4)) return "overlay:logo:width=60%:opacity=0.8";
        return fmt::format(
            "{}:region={}",
            dice.pick({"gaussian:2", "pixelate:5", "median:3", "invert", "otsu", "mirror", "box:border=wrap",
                       image.format.color_channels() == 1 ? "canny" : "sharpen"}),
            random_region(dice, image.size()));
      default: return random_filter(dice);
    }
  }

  Recipe recipe_of(const std::vector<std::string>& filters) const {
    return make_recipe(filters, trial.settings, second_shape);
  }

  /// Each filter runs alone on the result of the one before, as if that had been written to a file.
  Slices run_one_by_one() const {
    Slices images;
    FrameFacts facts = trial.settings.frame;
    for (const std::string& filter : trial.filters) {
      const Slices& before = images.empty() ? input : images;
      Recipe step = recipe_of({filter});
      step.settings.frame = facts;
      const Graph graph = step.graph_for(before[0].shape(), facts);
      facts.nodata = graph.nodata();
      facts.meaning.converted_from = graph.meaning().converted_from;
      facts.meaning.is_unscaled = graph.meaning().is_unscaled;
      facts.meaning.placement = graph.meaning().placement;
      facts.meaning.color_space = graph.meaning().color_space;
      images = run_in_strips(reference_backend(), step, before);
    }
    return images;
  }

  Trial trial;
  Slices input;
  Shape second_shape;
};

/// Every two features meet in one case, and each of the others joins them by chance.
void for_each_crossing(Dice& dice, const std::function<void(const Crossing&, Features)>& check) {
  for (std::size_t first = 0; first < kFeatures; ++first) {
    for (std::size_t second = 0; second < first; ++second) {
      Features features;
      for (std::size_t other = 0; other < kFeatures; ++other) features[other] = dice.one_in(4);
      const Crossing crossing(features.set(first).set(second), dice);
      INFO(describe(crossing.trial));
      check(crossing, features);
    }
  }
}

void require_of_subjects(const Recipe& recipe, const Slices& input, bool limits_memory, Dice& dice) {
  const Slices expected = run_in_strips(reference_backend(), recipe, input);
  const BackendSettings settings{.threads = dice.between(1, 3), .parts = dice.pick({0, 0, 1, 3})};
  for (const Subject& subject : subjects()) {
    const std::unique_ptr<Backend> backend = subject.make(settings);
    require_same(expected,
                 limits_memory ? run_in_little_memory(*backend, recipe, input, settings.threads)
                               : run_in_strips(*backend, recipe, input, {settings.threads}),
                 subject.name);
  }
}

}  // namespace

TEST_CASE("every feature crossed with every other") {
  Dice dice(240);
  for (int round = 0; round < 2; ++round) {
    for_each_crossing(dice, [&](const Crossing& crossing, Features features) {
      require_of_subjects(crossing.recipe_of(crossing.trial.filters), crossing.input, features[kMemoryLimit],
                          dice);
    });
  }
}

TEST_CASE("a chain equals its steps run one by one") {
  Dice dice(241);
  for (int round = 0; round < 2; ++round) {
    for_each_crossing(dice, [&](const Crossing& crossing, Features features) {
      // `linear` makes a second image linear as well, so the two cannot be taken apart.
      if (features[kSecondImage] && std::ranges::count(crossing.trial.filters, "linear") > 0) return;
      // After a projection there are fewer slices, which these steps would not know.
      if (features[kVolume] && std::ranges::any_of(crossing.trial.filters, [](const std::string& one) {
            return one.starts_with("project");
          }))
        return;
      const Slices expected = crossing.run_one_by_one();
      for (const Subject& subject : subjects()) {
        require_same(
            expected,
            run_in_strips(*subject.make({}), crossing.recipe_of(crossing.trial.filters), crossing.input),
            subject.name);
      }
    });
  }
}

TEST_CASE("objects and filled voids, crossed with volumes, voids, alpha, new sizes and little memory") {
  Dice dice(245);
  for (int round = 0; round < 70; ++round) {
    Features features;
    for (const Feature one : {kNodata, kNewSize, kAlpha, kVolume, kCut, kTurn})
      features[one] = dice.one_in(4);
    Crossing crossing(features, dice);
    std::vector<std::string>& filters = crossing.trial.filters;
    if (features[kNodata] && dice.one_in(2)) filters.insert(filters.begin(), "fill-voids:4");
    filters.push_back(dice.pick({"otsu", "=v > image_mean(v) ? v : 0"}));
    filters.push_back(dice.pick(
        {"label", "label:faces:slice", "sieve:4", "largest", "fill-holes", "distance", "watershed:0.3"}));
    filters.push_back(dice.pick({"copy", "majority", "dilate:3", "mirror", "=v > 1", "resize:70%:nearest"}));
    INFO(describe(crossing.trial));
    require_of_subjects(crossing.recipe_of(filters), crossing.input, dice.one_in(2), dice);
  }
}

TEST_CASE("a region gets the filter's samples, and the rest keeps its own, however the chain goes on") {
  Dice dice(243);
  for (int round = 0; round < 60; ++round) {
    const Shape shape{dice.between(130, 260),
                      dice.between(70, 200),
                      {dice.pick(kFileTypes), dice.pick({Color::gray, Color::rgba})}};
    Slices input;
    input.push_back(make_image(shape, Content::noise, 1));
    const Region area{Span{0, dice.between(1, 60)}.moved(dice.between(0, 70)),
                      Span{0, dice.between(1, 30)}.moved(dice.between(0, 40))};
    const std::string filter =
        dice.pick({"gaussian:1", "pixelate:7", "dilate:3", "invert", "otsu", "rotate:180"});
    const std::string later =
        dice.pick({"copy", "box:3x5", "resize:40%", "resize:130%:linear", "crop:100x50+9+11", "pixelate:4"});
    const std::string confined = fmt::format("{}:region={}x{}+{}+{}", filter, area.columns.size(),
                                             area.rows.size(), area.columns.begin, area.rows.begin);
    CAPTURE(confined, later, shape.width, shape.height);
    const Slices whole = run_in_strips(reference_backend(), make_recipe({filter}, {}, shape), input);
    Slices pasted = run_in_strips(reference_backend(), make_recipe({"copy"}, {}, shape), input);
    copy_rows(whole[0].band().only(area.columns), pasted[0].band().part(area.rows).only(area.columns));
    const Slices expected = run_in_strips(reference_backend(), make_recipe({later}, {}, shape), pasted);
    for (const Subject& subject : subjects())
      require_same(
          expected,
          run_in_strips(*subject.make({.threads = 2}), make_recipe({confined, later}, {}, shape), input, {2}),
          subject.name);
  }
}

TEST_CASE("shrinking before a turn gives the bits of shrinking after it") {
  Dice dice(244);
  for (int tag = 2; tag <= 8; ++tag) {
    for (const Color color : {Color::gray, Color::gray_band, Color::rgb, Color::cmyk}) {
      const Orientation turn = Orientation::of_exif(tag);
      const Shape stored{dice.between(40, 120), dice.between(40, 120), {SampleType::u8, color}};
      const std::string resize =
          fmt::format("resize:{}%:{}", dice.pick({8, 30, 77}), dice.pick({"lanczos", "linear", "box"}));
      CAPTURE(tag, resize, color.channels);
      Slices input;
      input.push_back(make_image(stored, Content::noise, 1));
      const Slices upright = run_in_strips(
          reference_backend(), make_recipe({"copy"}, {.frame = {.orientation = turn}}, stored), input);
      const Recipe both = make_recipe({resize}, {.frame = {.orientation = turn}}, stored);
      CHECK(both.graph_for(stored, both.settings.frame).nodes.back().is<Turn>() == (tag > 2));
      const Slices expected = run_in_strips(reference_backend(), make_recipe({resize}, {}, stored), upright);
      for (const Subject& subject : subjects())
        require_same(expected, run_in_strips(*subject.make({}), both, input), subject.name);
    }
  }
}

TEST_CASE("a value that two resamples read keeps its rows for both") {
  Dice dice(242);
  Slices model;
  add_voids(model.emplace_back(make_image(gray(8, 400, SampleType::f32), Content::smooth, 1)).band(), -9999,
            3);
  for (const char* first : {"gaussian:1", "invert"}) {
    for (const char* second :
         {"resize:25%", "resize:50%", "resize:30%:nearest", "resize:3%:nearest", "resize:170%"}) {
      CAPTURE(first, second);
      require_of_subjects(make_recipe({first, second}, {.frame = {.nodata = -9999}}, model[0].shape()), model,
                          false, dice);
    }
  }
}

}  // namespace imgfilt::test
