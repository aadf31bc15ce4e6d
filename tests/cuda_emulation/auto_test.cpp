// When `auto` takes the GPU, and what it does when that fails.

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

TEST_CASE_METHOD(FreshH100, "auto prices the threads, the card's size, and the processes that share it") {
  CHECK_THAT(choice_for("median:51", 1000, {.threads = 40}), ContainsSubstring("cuda: "));
  const BackendSettings one_of_many{.threads = 16, .device_wraps = true, .processes = 16};
  CHECK_THAT(choice_for("median:51", 1000, one_of_many), ContainsSubstring("tbb: "));
  controls().devices = 16;
  CHECK_THAT(choice_for("median:51", 1000, one_of_many), ContainsSubstring("cuda: "));
  controls().multiprocessors = 8;
  CHECK_THAT(choice_for("median:51", 1000, one_of_many), ContainsSubstring("tbb: "));
}

TEST_CASE_METHOD(FreshH100, "when the GPU fails, auto redoes the work on the CPU and says so once") {
  std::vector<std::string> causes;
  BackendRegistry registry({.threads = 2}, [&](std::string_view cause) { causes.emplace_back(cause); });
  const Image image = make_image({90, 60, kRgb}, Content::noise, 1);
  const std::vector<std::string> filters{"median:51", "emboss"};
  const auto chosen =
      registry.prepare_on_best(make_graph(filters, {}, image.shape()), kNoMemoryLimit, 1'000'000);
  REQUIRE(chosen->backend.name() == "cuda");
  std::string expected;
  SECTION("a kernel kills the context") {
    controls().fatal_launch = 2;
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
  const Image expected_image = apply(reference_backend(), filters, image);
  Image result(image.shape());
  chosen->filter(image.band(), result.band());
  CHECK_FALSE(first_difference(expected_image.band(), result.band()));
  const int calls = counts().calls;
  CHECK(chosen->reduce(Statistic::Kind::maximum, image.band(), result.band()) ==
        maximum_of(reference_backend(), expected_image.band()));
  CHECK(counts().calls == calls);
  REQUIRE(causes.size() == 1);
  CHECK_THAT(causes[0], ContainsSubstring(expected));
  CHECK(registry.choose(on_photo("gaussian:30"), 100).backend.name() == "tbb");
}

}  // namespace imgfilt::test
