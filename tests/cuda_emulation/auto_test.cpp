// When `auto` takes the GPU, and what it does when that fails.

#include "backends/cuda/algorithms.h"
#include "backends/registry.h"
#include "core/base/difference.h"
#include "core/base/error.h"
#include "tests/cuda_emulation/fresh_device.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

Graph on_photo(const char* filter) { return make_graph({filter}, {}, {6000, 4000, kRgb}); }

std::string choice_for(const char* filter, int images, const BackendSettings& settings) {
  BackendRegistry registry(settings);
  const BackendChoice choice = registry.choose(on_photo(filter), images);
  return fmt::format("{}: {}", choice.backend.name(), choice.reason);
}

/// An emulated kernel is always slower than tbb, so the clock is made up. One thread of the CPU takes a
/// second.
struct Auto : FreshH100 {
  BackendRegistry make_registry(int processes = 1) {
    const auto clock = [this, now = 0.0, launches = 0]() mutable {
      ++clock_readings;
      return now += std::exchange(launches, counts().launches) == counts().launches ? 1 : gpu_seconds;
    };
    return BackendRegistry(
        {.threads = 2, .processes = processes},
        [this](std::string_view cause) { causes.emplace_back(cause); }, clock);
  }

  std::unique_ptr<PreparedGraph> prepare(BackendRegistry& registry) const {
    registry.get("cuda");
    return registry.prepare_on_best(make_graph(filters, {}, image.shape()), kNoMemoryLimit, 1);
  }

  void filter_and_check(BackendRegistry& registry) const {
    Image result(image.shape());
    prepare(registry)->filter(image.band(), result.band());
    CHECK_FALSE(first_difference(apply(reference_backend(), filters, image).band(), result.band()));
  }

  void check_maximum(PreparedGraph& graph) const {
    Image scratch(image.shape());
    CHECK(graph.reduce(Statistic::Kind::maximum, image.band(), scratch.band()) ==
          maximum_of(reference_backend(), apply(reference_backend(), filters, image).band()));
  }

  Image image = make_image({40, 30, kRgb}, Content::noise, 1);
  std::vector<std::string> filters{"median:51", "emboss"};
  std::vector<std::string> causes;
  double gpu_seconds = 0.1;
  int clock_readings = 0;
};

}  // namespace

TEST_CASE_METHOD(FreshH100, "auto starts CUDA only for work that repays it") {
  CHECK_THAT(choice_for("emboss", 1000, {.threads = 16}), ContainsSubstring("tbb: the CPU should take"));
  CHECK_THAT(choice_for("gaussian:30", 1, {.threads = 2}), ContainsSubstring("tbb: "));
  CHECK(counts().calls == 0);
  CHECK_THAT(choice_for("gaussian:30", 100, {.threads = 2}), ContainsSubstring("cuda: "));
  controls().failing_name = "cudaMemGetInfo";
  CHECK_THAT(choice_for("gaussian:30", 100, {.threads = 2}),
             ContainsSubstring("tbb: ") && ContainsSubstring("could not create a context"));
}

TEST_CASE_METHOD(FreshH100, "auto prices the threads, and sums in f64") {
  CHECK_THAT(choice_for("median:51", 20, {.threads = 2}), ContainsSubstring("cuda: "));
  CHECK_THAT(choice_for("median:51", 20, {.threads = 1000}), ContainsSubstring("tbb: "));
  const auto seconds_on = [](SampleType type) {
    std::string kernel = "15: ";
    for (int cell = 0; cell < 15 * 15; ++cell) kernel += fmt::format("{} ", 1 + cell * cell % 19);
    return cuda::kernel_seconds(make_graph({kernel + "/ sum"}, {}, gray(600, 400, type)),
                                kH100Multiprocessors);
  };
  CHECK(seconds_on(SampleType::f32) > 10 * seconds_on(SampleType::u8));
}

TEST_CASE_METHOD(Auto, "the faster of the two gets the work, after one trial") {
  int processes = 1;
  bool is_faster = false;
  SECTION("a fast kernel") { is_faster = true; }
  SECTION("a planted slow kernel") { gpu_seconds = 0.6; }
  SECTION("a fast kernel on a GPU that many ranks share") { processes = 8; }
  BackendRegistry registry = make_registry(processes);
  filter_and_check(registry);
  const int launches = counts().launches;
  const int readings = clock_readings;
  filter_and_check(registry);
  CHECK((counts().launches > launches) == is_faster);
  CHECK(clock_readings == readings);
  CHECK(causes.empty());

  filters = {"median:51", "sobel"};
  filter_and_check(registry);
  CHECK(clock_readings > readings);
}

TEST_CASE_METHOD(Auto, "a planted wrong kernel spoils no pixel, is reported once, and gets no more work") {
  BackendRegistry registry = make_registry();
  controls().spoils_results = true;
  const auto chosen = prepare(registry);
  SECTION("in a filter") {}
  SECTION("in a reduction") { check_maximum(*chosen); }
  filter_and_check(registry);
  const int calls = counts().calls;
  filters = {"median:51", "sobel"};
  filter_and_check(registry);
  CHECK(counts().calls == calls);
  REQUIRE(causes.size() == 1);
  CHECK_THAT(causes[0], ContainsSubstring("gave a wrong result") && ContainsSubstring("Please report"));
}

TEST_CASE_METHOD(Auto, "a trial takes one strip of a large image") {
  controls().only_counts = true;
  BackendRegistry registry = make_registry();
  registry.get("cuda");
  const Image large = make_image({3000, 2000, kRgb}, Content::smooth, 1);
  Image result(large.shape());
  registry.prepare_on_best(make_graph({"invert"}, {}, large.shape()), kNoMemoryLimit, 1)
      ->filter(large.band(), result.band());
  CHECK(counts().uploaded_rows < 1000);
  CHECK(causes.size() == 1);
}

TEST_CASE_METHOD(Auto, "when the GPU fails, auto redoes the work on the CPU and says so once") {
  BackendRegistry registry = make_registry();
  const auto chosen = prepare(registry);
  REQUIRE(chosen->backend.name() == "cuda");

  std::string expected;
  SECTION("a kernel kills the context, after the trial") {
    filter_and_check(registry);
    controls().fatal_launch = counts().launches + 2;
    expected = "unspecified launch failure";
  }
  SECTION("another program takes the memory") {
    controls().memory_bytes = 1000;
    expected = "out of memory";
  }
  SECTION("the driver cannot load the kernels") {
    controls().failing_name = "cudaLaunchKernelEx";
    expected = "could not launch a kernel";
  }
  filter_and_check(registry);
  const int calls = counts().calls;
  check_maximum(*chosen);
  CHECK(counts().calls == calls);
  REQUIRE(causes.size() == 1);
  CHECK_THAT(causes[0], ContainsSubstring(expected));
  CHECK(registry.choose(on_photo("gaussian:30"), 100).backend.name() == "tbb");
}

}  // namespace imgfilt::test
