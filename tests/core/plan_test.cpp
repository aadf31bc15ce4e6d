// Plans, the stores that they run between, and stopping one.

#include "backends/factories.h"
#include "core/base/difference.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

struct PlannedRun {
  Plan plan_of(const std::vector<std::string>& filters, const Shape& shape,
               const FilterSettings& settings = {}, std::optional<Span> rows = {}) const {
    const Recipe recipe = make_recipe(filters, settings, shape);
    return {recipe.graph_for(shape, settings.frame), recipe, memory.spare(), rows};
  }

  MemoryBudget budget{.memory = 1 << 30};
  MemoryLease memory{budget};
  std::unique_ptr<Backend> backend = make_tbb_backend({});
  Context context{[this](const Graph& graph, std::uint64_t limit) { return backend->prepare(graph, limit); },
                  memory};
};

/// A letter for each step's kind, then `*` if it takes all slices, or the size of its ring.
std::string outline_of(const Plan& plan) {
  std::string text;
  for (const Step& step : plan.steps) {
    text += "smgr"[static_cast<int>(step.kind)];
    text += step.slices > 0 ? "*" : step.ring_size > 0 ? std::to_string(step.ring_size) : "";
  }
  return text;
}

/// An array in a random order of its axes, each of which may run backwards, with gaps and no alignment.
struct ScatteredArray {
  ScatteredArray(const Shape& shape, Dice& dice) {
    std::pair<std::ptrdiff_t*, int> axes[] = {{&strides.channel, shape.format.channels()},
                                              {&strides.pixel, shape.width},
                                              {&strides.row, shape.height}};
    if (dice.one_in(2)) std::swap(axes[dice.between(0, 2)], axes[dice.between(0, 2)]);
    auto extent = static_cast<std::ptrdiff_t>(size_of(shape.format.type));
    std::ptrdiff_t first = 1;
    for (const auto& [stride, length] : axes) {
      extent += dice.one_in(4) ? 3 : 0;
      *stride = dice.one_in(4) ? -extent : extent;
      first += *stride < 0 ? extent * (length - 1) : 0;
      extent *= length;
    }
    bytes.assign(static_cast<std::size_t>(extent + 1), kUnwritten);
    origin = bytes.data() + first;
    store = array_store(shape, origin, strides);
  }

  static constexpr char kUnwritten = 0x5A;
  Strides strides;
  std::vector<char> bytes;
  char* origin;
  std::unique_ptr<Store> store;
};

/// Calls `visit(in the array, in the image, bytes)` for each sample of some rows.
void for_each_sample(const ScatteredArray& array, ConstBand rows,
                     const std::function<void(char*, const std::byte*, std::size_t)>& visit) {
  const std::size_t size = size_of(rows.shape.format.type);
  const int channels = rows.shape.format.channels();
  for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
    for (int i = 0; i < rows.shape.row_samples(); ++i) {
      const auto [row, pixel, channel, is_bgr] = array.strides;
      visit(array.origin + y * row + i / channels * pixel + i % channels * channel,
            rows.row(y) + static_cast<std::size_t>(i) * size, size);
    }
  }
}

}  // namespace

TEST_CASE_METHOD(PlannedRun, "a plan has a step for each statistic, global directive and ring") {
  const Shape small = gray(99, 99);
  CHECK(outline_of(plan_of({"median", "sobel", "resize:50%"}, small)) == "s");
  CHECK(outline_of(plan_of({"canny", "dilate"}, small)) == "gs");
  CHECK(outline_of(plan_of({"median", "otsu"}, small)) == "sms");
  CHECK(outline_of(plan_of({"median", "otsu"}, gray(9999, 9999))) == "ms");
  CHECK(outline_of(plan_of({"=v - image_max(v) + median(v - image_max(v), 3)"}, small)) == "ms");
  CHECK(outline_of(plan_of({"box:border=wrap", "box"}, small)) == "ss");
  CHECK(outline_of(plan_of({"box:3x3x5", "normalize:stack", "project", "canny"}, small,
                           {.frame = {.meaning = {.depth = 9}}})) == "s5m*g*gs");
}

TEST_CASE_METHOD(PlannedRun,
                 "any rows of a result go between arrays of any strides, and touch nothing else") {
  Dice dice(250);
  for (int round = 0; round < 300; ++round) {
    const Trial trial = random_trial(dice);
    const std::vector<std::string> filters{dice.one_in(3) ? random_resize(dice) : random_filter(dice),
                                           random_filter(dice)};
    const Image image = make_image(trial.shape, Content::smooth, 1);
    const Image whole = apply(*backend, filters, image, trial.settings);
    const int top = dice.between(0, whole.shape().height - 1);
    const Span rows{top, dice.between(top, whole.shape().height)};
    INFO(fmt::format("round {}: {}, rows {} to {}", round, fmt::join(filters, " "), rows.begin, rows.end));

    const ScatteredArray input(image.shape(), dice);
    for_each_sample(input, image.band(), [](char* own, const std::byte* sample, std::size_t size) {
      std::memcpy(own, sample, size);
    });
    const ScatteredArray output(whole.shape(), dice);
    run(context, plan_of(filters, image.shape(), trial.settings, rows), *input.store, *output.store);
    bool is_right = true;
    for_each_sample(output, whole.band().part(rows),
                    [&](char* own, const std::byte* sample, std::size_t size) {
                      is_right = is_right && std::memcmp(own, sample, size) == 0;
                      std::memset(own, ScatteredArray::kUnwritten, size);
                    });
    REQUIRE(is_right);
    REQUIRE(std::ranges::count(output.bytes, ScatteredArray::kUnwritten) == std::ssize(output.bytes));
  }
}

TEST_CASE("every store gives any region of the rows that were written to it, in any order") {
  Dice dice(251);
  const Image image = make_image({37, 1500, {SampleType::u16, Color::rgb}}, Content::noise, 1);
  ScatteredArray array(image.shape(), dice);
  MemoryStore in_memory(Image(image.shape()));
  const std::unique_ptr<Store> in_file = file_store(image.shape());
  for (Store* store : std::array<Store*, 3>{&in_memory, array.store.get(), in_file.get()}) {
    for (const Span rows : {Span{1200, 1500}, Span{0, 1200}}) store->write_rows(image.band().part(rows));
    for (const Region region :
         {Region{{0, 37}, {0, 1500}}, {{36, 37}, {1499, 1500}}, {{5, 20}, {1190, 1210}}}) {
      const Image expected = apply(reference_backend(),
                                   {fmt::format("crop:{}x{}+{}+{}", region.columns.size(), region.rows.size(),
                                                region.columns.begin, region.rows.begin)},
                                   image);
      Image found(expected.shape());
      store->read_region(region.columns.begin, found.as_rows(region.rows));
      CHECK_FALSE(first_difference(expected.band(), found.band()));
    }
  }
}

TEST_CASE_METHOD(PlannedRun, "a run stops at the strip after the request, and gives its memory back") {
  const char* const filter = GENERATE("copy", "sharpen", "normalize", "canny");
  Image image = make_image(gray(4000, 4000), Content::smooth, 1);
  const std::unique_ptr<Store> in_strips =
      array_store(image.shape(), image.band().data, {static_cast<std::ptrdiff_t>(image.band().stride), 1, 1});
  Store& input = *in_strips;
  MemoryStore output(Image(input.shape()));
  const Plan plan = plan_of({filter}, input.shape());
  std::stop_source source;
  double done = 0;
  context.stop = source.get_token();
  context.advance = [&](double part) {
    done += part;
    source.request_stop();
  };
  CHECK_THROWS_AS(run(context, plan, input, output), Cancelled);
  CHECK((done > 0 && done < 0.3));
  CHECK(budget.memory_taken == 0);
}

}  // namespace imgfilt::test
