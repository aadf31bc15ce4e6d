// What filters and expressions do to the meaning of their input.

#include "core/base/difference.h"
#include "core/filters/catalogue.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

const Calibration kKelvin{0.5, 149, "K"};
const Shape kMap{12, 9, {SampleType::u16, Color::gray}};

Meaning meaning_after(const std::vector<std::string>& filters, Meaning input, const Shape& shape = kMap) {
  return make_graph(filters, {.frame = {.meaning = std::move(input)}}, shape).meaning();
}

Calibration calibration_after(const std::vector<std::string>& filters, const Calibration& input = kKelvin) {
  return meaning_after(filters, {.calibrations = std::vector{input}}).calibrations[0];
}

/// Each filter of the catalogue with its defaults, or with small values where it has none.
std::vector<std::string> every_filter() {
  std::vector<std::string> texts{"crop:5x4+1+2", "resize:50%", "resize:50%:nearest"};
  for (const CatalogueEntry& entry : filter_catalogue()) {
    if (std::ranges::none_of(entry.parameters, &Parameter::is_required)) texts.emplace_back(entry.name);
  }
  return texts;
}

}  // namespace

TEST_CASE("wherever a filter keeps a calibration, flat ground reads true") {
  const Image flat = make_image(kMap, Samples(12 * 9, 20'560));
  const double temperature = kKelvin.offset + kKelvin.scale * 20'560;
  std::vector<std::string> filters = every_filter();
  filters.insert(filters.end(),
                 {"1 2 1 / 4", "1 -1", "1 1", "=v + v[1,0]", "=(v + v[1,0]) / 2", "=abs(v - median(v))"});
  int kept = 0;
  for (const std::string& filter : filters) {
    const Calibration result = calibration_after({filter});
    if (!result.weight) continue;
    ++kept;
    const double sample = samples_of(apply(reference_backend(), {filter}, flat,
                                           {.frame = {.meaning = {.calibrations = std::vector{kKelvin}}}})
                                         .band())[filter.starts_with("crop") ? 0 : 14];
    CAPTURE(filter, sample);
    // A Laplacian of Gaussian is sampled, so its weights sum only nearly to 0.
    CHECK(std::fabs(*result.weight * result.offset + result.scale * sample - *result.weight * temperature) <
          1);
    CHECK(result.unit == "K");
  }
  CHECK(kept > 34);
}

TEST_CASE("each row of the catalogue states an effect that its pixels bear out") {
  const Shape shape{16, 12, {SampleType::f32, Color::gray}};
  const Image image = make_image(shape, Content::noise, 1);
  const Samples input = samples_of(image.band());
  const Image bilevel = apply(reference_backend(), {"u8", "threshold"}, image);
  const auto is_same = [](const Image& a, const Image& b) { return !first_difference(a.band(), b.band()); };
  for (const std::string& filter : every_filter()) {
    CAPTURE(filter);
    const Meaning meaning = meaning_after({filter}, {.is_bilevel = true}, shape);
    const Image result = apply(reference_backend(), {filter}, image);
    CHECK((meaning.fidelity == Fidelity::identical) == make_graph({filter}, {}, shape).nodes.empty());
    for (const double sample : samples_of(result.band())) {
      if (meaning.fidelity <= Fidelity::picked) REQUIRE(std::ranges::count(input, sample) > 0);
      if (meaning.fidelity <= Fidelity::bounded)
        REQUIRE(std::clamp(sample, std::ranges::min(input), std::ranges::max(input)) == sample);
    }
    if (meaning_after({filter}, {.is_bilevel = true}, bilevel.shape()).is_bilevel) {
      const Image made = apply(reference_backend(), {filter}, bilevel);
      for (const double sample : samples_of(made.band()))
        REQUIRE((sample == 0 || sample == white_of(made.shape().format.type)));
    }
    if (parse_filter(filter).effect.has(kHomogeneous))
      CHECK(is_same(apply(reference_backend(), {"=v * 4", filter, "=v / 4"}, image), result));
  }
}

TEST_CASE("sums keep a unit, differences lose the offset, and ratios have none") {
  for (const char* level : {"median", "unsharp", "resize:50%", "=max(v, 3)", "=v > 9 ? v : 0", "=v * (v > 9)",
                            "=0.3 * v + 0.7 * box(v)", "=v + 0.5 * (v - gaussian(v))",
                            "=v - v[1,0] + image_mean(v)", "0.1111 0.1111 0.1111 / 0.3333"}) {
    CAPTURE(level);
    CHECK(calibration_after({level}) == kKelvin);
  }
  for (const char* difference :
       {"tophat", "sobel", "dog:range=abs", "stddev", "1 -1", "=v - one", "=abs(v - v[1,0])", "=tophat(v)"}) {
    CAPTURE(difference);
    CHECK(calibration_after({difference, "median"}).weight == 0);
  }
  for (const char* other :
       {"otsu", "flatten", "invert", "normalize", "sobel:range=fit", "laplacian:range=shift", "=v * one",
        "=v * v", "=v > 3", "=2 / v", "=v * 0.5 + 149", "=v * 0.5", "=v + 298", "=(v - one) * 0.5", "=abs(v)",
        "=max(v, tophat(v))", "=f32(v)", "=x"}) {
    CAPTURE(other);
    CHECK_FALSE(calibration_after({other, "median"}).weight);
  }
  CHECK(calibration_after({"=v - 100"}, {2, 0, "m"}) == Calibration{2, 0, "m"});
  CHECK(calibration_after({"=v - 0.5 * one"}).weight == 0.5);
  CHECK(calibration_after({"=v - one + 5"}).weight == 0);
  CHECK(calibration_after({"=one"}).unit.empty());
  CHECK(calibration_after({"flatten"}, {2, 0, "m"}).weight == 1);
  CHECK(calibration_after({"f32"}).scale == 0.5 * 65535);
  CHECK(calibration_after({"f32", "gaussian", "u16"}) == kKelvin);
}

TEST_CASE("each band takes its own calibration through an expression") {
  const Calibration metres{2, 0, "m"};
  const Shape shape{4, 4, {SampleType::u16, Color::rgb}};
  const auto after = [&](const char* filter) {
    return meaning_after({filter}, {.calibrations = std::vector{kKelvin, metres, metres}}, shape)
        .calibrations;
  };
  CHECK(after("=c1, c0") == Calibrations({metres, kKelvin}));
  CHECK(after("=median(v)") == Calibrations({kKelvin, metres, metres}));
  CHECK(after("=c2 - c1")[0].weight == 0);
  CHECK_THROWS_WITH(after("=c0 - c1"), ContainsSubstring("unscale"));
  for (const char* mixed : {"=c0 * c1", "gray", "=gray(v)", "=v - image_mean(v)"})
    CHECK_FALSE(after(mixed)[0].weight);
}

TEST_CASE("place, axes, light and a mask's white follow the chain") {
  const Placement placement = meaning_after({"crop:8x6+2+1", "resize:50%", "crop:2x2+1+1"}, {}).placement;
  CHECK(placement == Placement{{4, 3}, {2, 0}, {0, 2}});

  const Meaning projected =
      meaning_after({"project"}, {.axes = {{'T', 2}, {'Z', 5}}, .slice_axis = 1, .depth = 5});
  CHECK(projected.depth == 1);
  CHECK(count_pages(projected.axes) == 2);

  CHECK(meaning_after({"linear", "box"}, {}).is_light());
  CHECK_FALSE(meaning_after({"linear", "box", "srgb"}, {}).is_light());
  CHECK(meaning_after({"linear", "srgb"}, {}).fidelity == Fidelity::identical);

  CHECK(meaning_after({"=v > 9", "open"}, {}).is_mask);
  CHECK_FALSE(meaning_after({"=v > 9", "normalize"}, {}).is_mask);
}

}  // namespace imgfilt::test
