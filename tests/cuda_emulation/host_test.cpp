// Puts `cuda` through the conformance suite on the emulated device, and tests what its host side promises.

#include <latch>
#include <thread>

#include "backends/engine.h"
#include "backends/factories.h"
#include "core/base/error.h"
#include "tests/conformance/subjects.h"
#include "tests/cuda_emulation/fresh_device.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {

std::vector<Subject> subjects() {
  const auto in_order = [](bool reversed) {
    return [reversed](const BackendSettings& settings) {
      controls().reversed = reversed;
      return make_cuda_backend(settings);
    };
  };
  return {{"cuda, threads in order", in_order(false)}, {"cuda, threads reversed", in_order(true)}};
}

namespace {

constexpr Shape kShape{90, 60, {SampleType::u8, Color::rgb}};

void filter_pinned(Backend& backend, const std::vector<std::string>& filters, const Shape& shape) {
  const Graph graph = make_graph(filters, {}, shape);
  const Image source(shape, backend.memory());
  Image target(graph.output(), backend.memory());
  backend.prepare(graph)->filter(source.band(), target.band());
}

}  // namespace

TEST_CASE_METHOD(FreshDevice, "bands are on several streams at once, and go through pinned memory") {
  const auto backend = make_cuda_backend({.parts = 7});
  counts() = {};
  filter_pinned(*backend, {"emboss"}, kShape);
  CHECK(counts().most_busy_streams == 3);
  CHECK(counts().waits == 3);
  CHECK(counts().spinning_waits == 0);
  CHECK(counts().unpinned_row_copies == 0);
}

TEST_CASE_METHOD(FreshDevice, "the strips of several threads are in flight together") {
  constexpr int kThreads = 5;
  const auto backend = make_cuda_backend({.threads = kThreads});
  // No thread may wait for its strip until every thread has queued one.
  std::latch queued(kThreads);
  controls().before_wait = [&] { queued.arrive_and_wait(); };
  {
    std::array<std::jthread, kThreads> threads;
    for (std::jthread& thread : threads)
      thread = std::jthread([&] { filter_pinned(*backend, {"emboss"}, kShape); });
  }
  CHECK(counts().most_busy_streams == kThreads);
}

TEST_CASE_METHOD(FreshH100, "a strip of a file has three streams") {
  controls().only_counts = true;
  const auto backend = make_cuda_backend({});
  filter_pinned(*backend, {"emboss"}, {6000, static_cast<int>(backend->strip_bytes() / 18000), kRgb});
  CHECK(counts().most_busy_streams == 3);
}

TEST_CASE_METHOD(FreshDevice, "an image that is kept between two steps is pinned") {
  Engine engine({.backend = "cuda", .memory = 1 << 30});
  const Recipe recipe = make_recipe({"box:3", "normalize"}, {}, kShape);
  MemoryStore input(make_image(kShape, Content::noise, 1));
  MemoryStore output{Image(kShape, engine.image_memory())};
  engine.with_memory([&](MemoryLease& memory) {
    run(engine.context(memory), recipe, recipe.graph_for(kShape, {}), input, output);
  });
  CHECK(counts().uploaded_rows >= 120);
  CHECK(counts().unpinned_row_copies == 1);  // of the input
}

TEST_CASE_METHOD(FreshDevice, "one launch fills the halos of all of a node's inputs") {
  const auto backend = make_cuda_backend({.parts = 1});
  const auto launches_for = [&](const char* formula) {
    const int before = counts().launches;
    CHECK(matches_reference(*backend, {formula}, make_image(kShape, Content::noise, 1)));
    return counts().launches - before;
  };
  CHECK(launches_for("=v[1,0] + gamma(v)[0,1] + sobel(v)[1,1]") ==
        launches_for("=v + gamma(v) + sobel(v)") + 1);
}

TEST_CASE_METHOD(FreshDevice, "long work is cut into launches that a watchdog allows") {
  const auto backend = make_cuda_backend({.parts = 1});
  const auto bands = [](int width, int height, int channels) {
    return Shape{width, height, {SampleType::f32, color_without_alpha(channels)}};
  };
  const auto launches_for = [&](const char* filter, const Shape& shape) {
    const int before = counts().launches;
    CHECK(matches_reference(*backend, {filter}, make_image(shape, Content::noise, 1)));
    return counts().launches - before;
  };
  CHECK(launches_for("nlmeans:0.5:7:11", bands(3, 2, 60)) ==
        launches_for("nlmeans:0.5:3:11", bands(3, 2, 60)) + 2);
  CHECK(launches_for("bilateral:0.3", bands(530, 500, 5)) ==
        launches_for("bilateral:0.3", bands(53, 50, 5)) + 1);
  CHECK(backend->prepare(make_graph({"nlmeans:0.1:7:41"}, {}, gray(6000, 4000)))->split({0, 4000}).size() >
        100);
}

TEST_CASE_METHOD(
    FreshDevice,
    "a device that cannot run the kernels is not available, and the message says how to rebuild") {
  controls().rejects_code = true;
  CHECK_THROWS_WITH(make_cuda_backend({}),
                    ContainsSubstring("unsupported toolchain") && ContainsSubstring("-DIMGFILT_GPUS=sm_75"));
}

TEST_CASE_METHOD(FreshDevice, "a chain's intermediates stay on the device") {
  const auto backend = make_cuda_backend({.parts = 1});
  CHECK(matches_reference(*backend, {"median:3", "unsharp", "gray", "sobel"},
                          make_image(kShape, Content::noise, 1)));
  CHECK(counts().uploaded_rows == 60);
}

TEST_CASE_METHOD(FreshDevice, "rows that are filtered only to be reduced never come back to the host") {
  const auto backend = make_cuda_backend({.parts = 1});
  const Image image = make_image(kShape, Content::noise, 1);
  const Graph graph = make_graph({"sobel"}, {}, kShape);
  const Statistic found =
      backend->prepare(graph)->reduce(Statistic::Kind::maximum, image.band(), {kShape, image.band().rows});
  CHECK(found == maximum_of(reference_backend(), apply(reference_backend(), {"sobel"}, image).band()));
  CHECK(counts().copied_bytes < kShape.bytes() + 100);
}

TEST_CASE_METHOD(FreshDevice, "later files allocate, pin and free nothing, and upload no weights") {
  const auto backend = make_cuda_backend({.parts = 1});
  const std::vector<std::string> filters = {"gaussian:9", "1 2 3 4 5; 5 1 1 1 2; 1 0 0 0 1 / 28", "median:9"};
  filter_pinned(*backend, filters, kShape);
  const emulation::Counts before = counts();
  REQUIRE(before.allocations > 0);
  constexpr Shape kSmaller{70, 50, kShape.format};
  filter_pinned(*backend, filters, kSmaller);
  CHECK(counts().allocations == before.allocations);
  CHECK(counts().waits == before.waits + 1);
  CHECK(counts().copied_bytes == before.copied_bytes + 2 * kSmaller.bytes());
}

TEST_CASE_METHOD(FreshDevice, "an image larger than the device's memory goes in bands") {
  const Image image = make_image({400, 700, kShape.format}, Content::noise, 1);
  controls().memory_bytes = image.shape().bytes() / 2;
  const auto backend = make_cuda_backend({});
  CHECK(matches_reference(*backend, {"emboss"}, image));
  CHECK(matches_reference(*backend, {"unsharp:1", "f32"}, image));
  CHECK(maximum_of(*backend, image.band()) == maximum_of(reference_backend(), image.band()));
  CHECK_THROWS_WITH(apply(*backend, {"box:301"}, image),
                    ContainsSubstring("bytes free, and one row of this image"));
}

TEST_CASE_METHOD(FreshDevice,
                 "a failure of any one call is an error, leaks nothing, and spoils no later work") {
  const Image image = make_image(gray(20, 12, SampleType::u16), Content::noise, 1);
  const std::vector<std::string> filters = {"1 2 3 4 5 / 15", "normalize"};
  const auto works = [&](Backend& backend) {
    const Image pinned(image.shape(), backend.memory());
    return matches_reference(backend, filters, image);
  };
  auto sound = make_cuda_backend({.parts = 4});
  CHECK(works(*sound));
  const int calls = counts().calls;
  sound.reset();
  REQUIRE(calls > 50);
  int harmless = 0;
  for (int failing = 1; failing <= calls; ++failing) {
    INFO("call " << failing);
    counts().calls = 0;
    controls().failing_call = failing;
    std::unique_ptr<Backend> backend;
    try {
      backend = make_cuda_backend({.parts = 4});
      const bool matches = works(*backend);  // REQUIRE would catch the error
      REQUIRE(matches);
      ++harmless;
    } catch (const RunError& error) {
      REQUIRE_THAT(error.what(),
                   ContainsSubstring("CUDA could not") && ContainsSubstring("injected failure"));
    }
    if (backend) REQUIRE(matches_reference(*backend, filters, image));
    backend.reset();
    REQUIRE(counts().live_resources == 0);
  }
  CHECK(harmless == 2);  // the two calls that pin memory, which works unpinned too
}

TEST_CASE_METHOD(FreshDevice, "several host threads share one backend") {
  const auto backend = make_cuda_backend({.parts = 2});
  const Image image = make_image(kShape, Content::noise, 1);
  std::array<bool, 3> matches{};
  {
    std::vector<std::jthread> threads;
    threads.reserve(matches.size());
    for (bool& match : matches)
      threads.emplace_back([&] { match = matches_reference(*backend, {"box:9", "emboss"}, image); });
  }
  CHECK(matches == std::array{true, true, true});
}

TEST_CASE_METHOD(FreshDevice, "the phases of a run are measured") {
  const auto backend = make_cuda_backend({.parts = 5, .times_phases = true});
  const Image source = make_image(kShape, Content::noise, 1);
  Image target(kShape);
  const Phases phases =
      backend->prepare(make_graph({"emboss"}, {}, kShape))->filter(source.band(), target.band());
  CHECK(phases.upload > 0);
  CHECK(phases.compute > 0);
  CHECK(phases.download > 0);
  CHECK(backend->startup_seconds() > 0);
}

TEST_CASE_METHOD(FreshDevice, "the device is picked by its number") {
  controls().devices = 2;
  make_cuda_backend({.device = 1});
  CHECK(std::exchange(counts().opened_devices, {}) == std::set{1});
  make_cuda_backend({.device = 4, .device_wraps = true});
  CHECK(counts().opened_devices == std::set{0});
  CHECK_THROWS_WITH(make_cuda_backend({.device = 2}),
                    "there is no GPU 2; the devices here are numbered 0 to 1");
  controls().devices = 0;
  CHECK_THROWS_WITH(make_cuda_backend({}), "no NVIDIA GPU");
}

TEST_CASE_METHOD(FreshDevice, "no thread opens any device but the chosen one") {
  controls().devices = 2;
  const auto on_new_thread = [](const auto& work) { std::thread(work).join(); };
  auto backend = make_cuda_backend({.device = 1});
  on_new_thread([&] { filter_pinned(*backend, {"box:9"}, kShape); });
  on_new_thread([&] { maximum_of(*backend, make_image(kShape, Content::noise, 1).band()); });
  on_new_thread([&] { backend.reset(); });
  CHECK(counts().opened_devices == std::set{1});
  CHECK(counts().live_resources == 0);
}

TEST_CASE_METHOD(FreshDevice, "an unfit driver is named, with the one that is needed") {
  controls().driver_version = 12040;
  CHECK_THROWS_WITH(make_cuda_backend({}),
                    "the NVIDIA driver is for CUDA 12.4, and this build needs CUDA 13 (driver 580 or later); "
                    "update the driver, or build with CUDA Toolkit 12");
  controls().driver_version = 0;
  CHECK_THROWS_WITH(make_cuda_backend({}), "no NVIDIA driver");
}

}  // namespace imgfilt::test
