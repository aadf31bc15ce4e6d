// The equal split, median timing and the strip runner.

#include <deque>
#include <limits>

#include "core/image/difference.h"
#include "core/run/equal_split.h"
#include "core/run/measure.h"
#include "core/run/median.h"
#include "core/run/reduction.h"
#include "core/run/strip_runner.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

constexpr std::int64_t kLeast = std::numeric_limits<std::int64_t>::min();
constexpr std::int64_t kGreatest = std::numeric_limits<std::int64_t>::max();

std::vector<std::int64_t> values_of(const Range& range) {
  std::vector<std::int64_t> values;
  for (std::int64_t value = range.start; value < range.end; value += range.step) values.push_back(value);
  return values;
}

/// Insists on what a decoder or an encoder needs: each row once, from the top down.
class Sequential final : public RowSource, public RowSink {
 public:
  explicit Sequential(Band image) : image_(image) {}

  Shape shape() const override { return image_.shape; }
  void read(Band band) override { copy_rows(image_, band.part(advance(band.rows))); }
  void write(ConstBand band) override { copy_rows(band, image_.part(advance(band.rows))); }
  int rows_done() const { return done_; }

 private:
  Span advance(Span rows) {
    if (rows.begin != done_ || rows.empty() || rows.end > image_.rows.end) FAIL("rows out of order");
    done_ = rows.end;
    return rows;
  }

  Band image_;
  int done_ = 0;
};

/// Reads as far ahead as the plan allows, as a pipeline with a slow filter does.
void run_reading_ahead(StripRunner& runner, int in_flight, RowSink& sink) {
  std::deque<const StripRunner::Strip*> waiting;
  for (bool more = true; more || !waiting.empty();) {
    if (more && std::ssize(waiting) < in_flight) {
      const StripRunner::Strip* strip = runner.read();
      more = strip != nullptr;
      if (more) waiting.push_back(strip);
    } else {
      sink.write(runner.filter(*waiting.front()));
      waiting.pop_front();
    }
  }
}

}  // namespace

TEST_CASE("the equal split puts the larger parts first, and leaves surplus parts empty") {
  CHECK(equal_split({0, 19}, 10) ==
        std::vector<Span>{
            {0, 2}, {2, 4}, {4, 6}, {6, 8}, {8, 10}, {10, 12}, {12, 14}, {14, 16}, {16, 18}, {18, 19}});
  CHECK(equal_split({5, 7}, 4) == std::vector<Span>{{5, 6}, {6, 7}, {7, 7}, {7, 7}});
  CHECK(equal_part({3, 20, 5}, 3, 0) == Range{3, 13, 5});
  CHECK(equal_part({3, 20, 5}, 3, 2) == Range{18, 20, 5});
}

TEST_CASE("equal parts hold each iteration once, whatever the start, end and step") {
  for (const std::int64_t start : {-7, 0, 3}) {
    for (std::int64_t end = start - 2; end < start + 24; ++end) {
      for (const std::int64_t step : {1, 2, 3, 7, 50}) {
        for (const int parts : {1, 2, 3, 5, 10, 30}) {
          const Range range{start, end, step};
          std::vector<std::int64_t> joined;
          std::vector<std::size_t> sizes;
          bool stays_inside = true;
          for (int index = 0; index < parts; ++index) {
            const Range part = equal_part(range, parts, index);
            const std::vector<std::int64_t> values = values_of(part);
            joined.insert(joined.end(), values.begin(), values.end());
            sizes.push_back(values.size());
            stays_inside = stays_inside && part.end <= end;
          }
          CAPTURE(start, end, step, parts);
          REQUIRE(joined == values_of(range));
          REQUIRE(range.iterations() == joined.size());
          REQUIRE(stays_inside);
          REQUIRE(std::is_sorted(sizes.rbegin(), sizes.rend()));
          REQUIRE(sizes.front() - sizes.back() <= 1);
        }
      }
    }
  }
}

TEST_CASE("the equal split does not overflow, and refuses parts that do not exist") {
  CHECK(equal_part({kLeast, kGreatest, 1}, 2, 0) == Range{kLeast, 0, 1});
  CHECK(equal_part({kLeast, kGreatest, 1}, 2, 1) == Range{0, kGreatest, 1});
  CHECK(equal_part({kGreatest - 5, kGreatest, 4}, 2, 1) == Range{kGreatest - 1, kGreatest, 4});
  CHECK(equal_part({kLeast, kGreatest, kGreatest}, 3, 2) == Range{kGreatest - 1, kGreatest, kGreatest});
  CHECK_THROWS_AS(equal_part({0, 9, 0}, 2, 0), std::invalid_argument);
  CHECK_THROWS_AS(equal_part({0, 9, 1}, 0, 0), std::invalid_argument);
  CHECK_THROWS_AS(equal_part({0, 9, 1}, 2, 2), std::invalid_argument);
}

TEST_CASE("the median of an even count is the mean of the middle two, without overflow") {
  constexpr double kLargest = std::numeric_limits<double>::max();
  CHECK(median<double>({9, 1, 4}) == 4);
  CHECK(median<double>({100, 2, 1, 5}) == 3.5);
  CHECK(median<double>({kLargest, kLargest}) == kLargest);
  CHECK(median<std::int64_t>({kGreatest, kGreatest - 4}) == kGreatest - 2);
  CHECK_THROWS_AS(median<double>({}), std::invalid_argument);
}

TEST_CASE("phases are those of the median run, so they add up to its total") {
  // The median of each phase alone would be 2, 2 and 2, which no run had.
  std::vector<Phases> runs = {{2, 2, 20}, {8, 1, 1}, {1, 3, 2}};
  const Measurement odd = summarize(runs);
  CHECK(odd.times == std::vector<double>{24, 10, 6});
  CHECK(std::vector{odd.least(), odd.median(), odd.greatest()} == std::vector<double>{6, 10, 24});
  CHECK(odd.median_run.upload == 8);
  CHECK(odd.median_run.total() == 10);

  runs.push_back({2, 9, 3});
  const auto [upload, compute, download] = summarize(runs).median_run;
  CHECK(std::vector{upload, compute, download} == std::vector<double>{5, 5, 2});
  CHECK(summarize(runs).median() == 12);
}

TEST_CASE("warm-up runs are not counted, and the rest keep to their budget") {
  double calls = 0;
  const auto slower_each_time = [&] { return Phases{.compute = ++calls}; };
  CHECK(measure_phases({.warmup = 2, .runs = 4}, slower_each_time).times == std::vector<double>{3, 4, 5, 6});

  const auto runs_of = [](double seconds) {
    return measure_phases({}, [&] { return Phases{.compute = seconds}; }).times.size();
  };
  CHECK(runs_of(0.001) == 50);
  CHECK(runs_of(0.25) == 8);
  CHECK(runs_of(60) == 3);
}

TEST_CASE("strips of any height give the whole image's result, reading each row once") {
  const std::vector<std::vector<std::string>> chains = {
      {"copy"}, {"gray", "u16"}, {"emboss"}, {"1x4+0+3: 1 2 3 4 / sum", "median:5", "gaussian"}, {"box:41"}};
  Image image = make_image({7, 19, {SampleType::u8, Color::rgba}}, Content::noise, 1);
  for (const std::vector<std::string>& filters : chains) {
    for (const Border border : {Border::replicate, Border::zero, Border::reflect, Border::reflect101}) {
      const Graph chain = make_graph(filters, {border}, image.shape());
      const Image whole = apply(reference_backend(), filters, image, {border});
      for (const StripPlan plan : {StripPlan{1, 1}, {1, 3}, {2, 2}, {5, 1}, {7, 4}, {18, 2}, {19, 1}}) {
        CAPTURE(filters, border, plan.rows, plan.in_flight);
        Image result(chain.output());
        Sequential source(image.band());
        Sequential sink(result.band());
        StripRunner runner(reference_backend(), chain, source, plan);
        run_reading_ahead(runner, plan.in_flight, sink);
        REQUIRE(source.rows_done() == 19);
        REQUIRE(sink.rows_done() == 19);
        REQUIRE_FALSE(first_difference(whole.band(), result.band()));
      }
    }
  }
}

TEST_CASE("a strip plan's memory does not grow with the image's height") {
  const auto plan_and_bytes = [](const char* filter, int height, Border border = Border::replicate) {
    const Graph chain = make_graph({filter}, {border}, gray(1024, height));
    const StripPlan plan = StripPlan::for_chain(chain, 64 << 10, 3);
    return std::vector<int>{plan.rows, plan.in_flight, static_cast<int>(plan.bytes(chain) / 1024)};
  };
  CHECK(plan_and_bytes("sharpen", 1000) == std::vector{64, 3, 3 * (66 + 64)});
  CHECK(plan_and_bytes("sharpen", 1'000'000) == plan_and_bytes("sharpen", 1000));
  CHECK(plan_and_bytes("sharpen", 10) == std::vector{10, 1, 20});
  CHECK(plan_and_bytes("copy", 1000) == std::vector{64, 3, 3 * 64});
  CHECK(plan_and_bytes("box:101", 1000) == std::vector{200, 3, 3 * (300 + 200)});
  CHECK(plan_and_bytes("1 2 1", 1000, Border::wrap) == std::vector{64, 3, 3 * (64 + 64)});
  CHECK(plan_and_bytes("sharpen", 1000, Border::wrap) == std::vector{1000, 1, 2000});
}

TEST_CASE("a chain that wraps vertically is not run in strips") {
  const Image image = make_image(gray(4, 9), Content::noise, 2);
  MemorySource source(image.band());
  const Graph chain = make_graph({"sharpen"}, {Border::wrap}, image.shape());
  CHECK_THROWS_AS(StripRunner(reference_backend(), chain, source, {3, 1}), std::logic_error);
}

TEST_CASE("each stretch is measured after the steps before it, over all strips") {
  std::vector<std::pair<std::size_t, bool>> asked;
  const Graph chain =
      resolve_stretches(make_graph({"invert", "normalize:batch", "normalize"}, {}, gray(1, 1)),
                        [&](const Graph& prefix, const Stretch& stretch) {
                          REQUIRE_FALSE(has_stretch(prefix));
                          asked.emplace_back(prefix.steps.size(), stretch.across_batch);
                          return 100;
                        });
  CHECK(asked == std::vector<std::pair<std::size_t, bool>>{{1, true}, {2, false}});
  CHECK_FALSE(has_stretch(chain));

  const Image image = make_image(gray(1, 4, SampleType::f32), {-9, -2, -7, -5});
  MemorySource source(image.band());
  MaximumSink sink(reference_backend());
  StripRunner(reference_backend(), {image.shape(), {}}, source, {1, 1}).run(sink);
  CHECK(sink.maximum().of_color(image.shape().format) == -2);
}

TEST_CASE("a difference is named by its pixel, channel and both values") {
  const Shape shape{2, 2, {SampleType::u16, Color::gray_alpha}};
  const Image expected = make_image(shape, {1, 2, 3, 4, 5, 6, 7, 8});
  const Image actual = make_image(shape, {1, 2, 3, 4, 5, 6, 263, 9});
  CHECK(first_difference(expected.band(), actual.band()).value_or(Difference{}).describe("scalar", "tbb") ==
        "pixel (1, 1), channel 0: scalar gives 7, tbb gives 263");
}

}  // namespace imgfilt::test
