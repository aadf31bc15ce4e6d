// The equal split, median timing and the runner.

#include <limits>

#include "core/base/band.h"
#include "core/base/difference.h"
#include "core/base/equal_split.h"
#include "core/base/timing.h"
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

/// Insists on what a decoder or an encoder needs: each row once in a pass, from the top down.
class Sequential final : public Frame, public FrameSink {
 public:
  explicit Sequential(const Shape& shape, int block_rows = 0) : image(shape), block_rows_(block_rows) {}

  Shape shape() const override { return image.shape(); }
  void start_pass(bool is_last) override {
    is_orderly = is_orderly && !has_ended_;
    has_ended_ = is_last;
    rows_done = 0;
  }
  void read(Band band) override { copy_rows(image.band(), band.part(advance(band.rows))); }
  Delivery begin_frame(const Shape& /*shape*/, std::optional<float> /*nodata*/) override {
    return {block_rows_};
  }
  void write(ConstBand band, const Block& /*block*/) override {
    copy_rows(band, image.band().part(advance(band.rows)));
  }

  Image image;
  int rows_done = 0;
  bool is_orderly = true;

 private:
  Span advance(Span rows) {
    is_orderly = is_orderly && rows.begin == rows_done && !rows.empty() && rows.end <= shape().height;
    rows_done = rows.end;
    return rows;
  }

  int block_rows_;
  bool has_ended_ = false;
};

/// The reference, asking for strips of any size, and counting the nodes that it is given.
struct CountingBackend final : Backend {
  std::string_view name() const override { return "counting"; }
  std::string device() const override { return {}; }
  std::size_t strip_bytes() const override { return wanted_strip_bytes; }

  std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t /*scratch_limit*/) override {
    struct Own final : PreparedGraph {
      Own(Backend& backend, const Graph& graph)
          : PreparedGraph(backend), real(reference_backend().prepare(graph)) {}

      Phases filter(const Sources& sources, Band target) override { return real->filter(sources, target); }
      Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
        return real->reduce(kind, sources, target);
      }
      std::vector<Span> split(Span rows) const override { return {rows}; }
      std::vector<std::string> algorithms() const override { return {}; }
      std::uint64_t scratch_bytes(int /*rows*/, int /*calls*/) const override { return 0; }

      std::unique_ptr<PreparedGraph> real;
    };
    nodes += graph.nodes.size();
    return std::make_unique<Own>(*this, graph);
  }

  std::size_t wanted_strip_bytes = 0;
  std::size_t nodes = 0;
};

struct CountedRun {
  Context context(int threads = 1) {
    return {[this](const Graph& graph, std::uint64_t limit) { return backend.prepare(graph, limit); }, memory,
            threads};
  }

  static void apply_with(const Context& context, const Recipe& recipe, Frame& frame, FrameSink& sink) {
    run(context, recipe, recipe.graph_for(frame.shape(), {}), frame, sink);
  }

  CountingBackend backend;
  MemoryBudget budget{.memory = 1 << 30};
  MemoryLease memory{budget};
};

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

TEST_CASE_METHOD(CountedRun, "strips give the whole image's result, with each row read once in a pass") {
  std::vector<std::vector<std::string>> chains = {{"copy"},
                                                  {"gray", "u16"},
                                                  {"emboss"},
                                                  {"1x4+0+3: 1 2 3 4 / sum", "median:5", "gaussian"},
                                                  {"box:41"},
                                                  {"normalize"},
                                                  {"invert", "normalize:batch", "erode", "normalize"}};
  for (int seed = 0; seed < 24; ++seed) chains.push_back({"graph:" + std::to_string(seed)});
  const Image image = make_image({3, 150, {SampleType::u8, Color::rgba}}, Content::smooth, 1);
  for (int round = 0; const std::vector<std::string>& filters : chains) {
    for (const Border border : kBorders) {
      const Image whole = apply(reference_backend(), filters, image, {border});
      backend.wanted_strip_bytes = static_cast<std::size_t>(++round % 4 * 50);
      Sequential source(image.shape());
      copy_rows(image.band(), source.image.band());
      Sequential sink(whole.shape(), round % 3 * 2);
      apply_with(context(round % 2 + 1), make_recipe(filters, {border}, image.shape()), source, sink);
      CAPTURE(filters, border);
      REQUIRE((source.is_orderly && sink.is_orderly && sink.rows_done == whole.shape().height));
      REQUIRE_FALSE(first_difference(whole.band(), sink.image.band()));
    }
  }
  CHECK(budget.memory_taken == 0);
}

TEST_CASE_METHOD(CountedRun,
                 "a chain's work grows linearly with its maxima, whether results are kept or spilled") {
  const std::vector<std::string> filters(64, "sobel");
  const FilterSettings fit{.range = RangeMode::fit};
  Sequential source(gray(64, 200));
  fill_with_noise(source.image.band(), 1);
  const bool is_tight = GENERATE(false, true);
  if (is_tight) {
    budget.memory = 25'000;  // less than two images
    Sequential unused(source.shape());
    CHECK_THROWS_AS(apply_with(context(), make_recipe(filters, fit, source.shape()), unused, unused),
                    MemoryShortage);
    backend.nodes = 0;
  }
  Context spilling = context();
  spilling.spills = true;
  Sequential sink(source.shape());
  apply_with(spilling, make_recipe(filters, fit, source.shape()), source, sink);
  CHECK(backend.nodes == 3 * 64);
  Image expected = std::move(source.image);
  for (const std::string& filter : filters) expected = apply(reference_backend(), {filter}, expected, fit);
  CHECK_FALSE(first_difference(expected.band(), sink.image.band()));
}

TEST_CASE_METHOD(CountedRun, "an expression's work grows linearly with its chained statistics") {
  const char* const step =
      GENERATE("a{1} = a{0} - image_mean(a{0}) / 64;", "a{1} = a{0} - image_max(a{0} * 3) / 999;",
               "a{1} = a{0} - image_mean(v + image_min(a{0})) / 999;");
  MemoryStore sink(Image(gray(9, 9, SampleType::f32)));
  const auto nodes_for = [&](int count) {
    std::string text = "=a0 = v;";
    for (int index = 0; index < count; ++index) text += fmt::format(fmt::runtime(step), index, index + 1);
    MemoryStore frame(make_image(sink.shape(), Content::noise, 1));
    apply_with(context(), make_recipe({fmt::format("{} a{}", text, count)}, {}, sink.shape()), frame, sink);
    return std::exchange(backend.nodes, 0);
  };
  const std::size_t few = nodes_for(100);
  CHECK(nodes_for(300) < 4 * few);
}

TEST_CASE("a chain of statistics gives what its steps give one by one") {
  const Image image = make_image(gray(9, 9, SampleType::f32), Content::noise, 1);
  std::string text = "=a0 = v;";
  for (int index = 0; index < 40; ++index)
    text += fmt::format("a{1} = a{0} - image_mean(a{0} * a{0}) / 9;", index, index + 1);
  const std::vector<std::string> steps(40, "=v - image_mean(v * v) / 9");
  CHECK_FALSE(first_difference(apply(reference_backend(), steps, image).band(),
                               apply(reference_backend(), {text + "a40"}, image).band()));
}

TEST_CASE("a difference is named by its pixel, channel and both values") {
  const Shape shape{2, 2, {SampleType::u16, Color::gray_alpha}};
  const Image expected = make_image(shape, {1, 2, 3, 4, 5, 6, 7, 8});
  const Image actual = make_image(shape, {1, 2, 3, 4, 5, 6, 263, 9});
  CHECK(first_difference(expected.band(), actual.band()).value_or(Difference{}).describe("scalar", "tbb") ==
        "pixel (1, 1), channel 0: scalar gives 7, tbb gives 263");
}

}  // namespace imgfilt::test
