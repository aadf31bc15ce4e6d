// Puts `cuda` through the conformance suite on the emulated device, and tests what its host side promises.

#include <thread>

#include "backends/cuda/cuda_backend.h"
#include "backends/registry.h"
#include "core/error.h"
#include "core/image/difference.h"
#include "tests/conformance/subjects.h"
#include "tests/cuda_emulation/runtime/controls.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {

using emulation::controls;
using emulation::counts;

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

struct FreshDevice {
  FreshDevice() { counts() = {}; }
  ~FreshDevice() { controls() = {}; }
};

constexpr Shape kShape{90, 60, {SampleType::u8, Color::rgb}};

bool matches_reference(Backend& backend, const std::vector<std::string>& filters, const Image& image) {
  return !first_difference(apply(backend, filters, image).band(),
                           apply(reference_backend(), filters, image).band());
}

}  // namespace

TEST_CASE_METHOD(FreshDevice, "bands are on several streams at once, and go through pinned memory") {
  const auto backend = make_cuda_backend({.parts = 7});
  CHECK(matches_reference(*backend, {"gaussian:1"}, make_image(kShape, Content::noise, 1)));
  CHECK(counts().most_busy_streams == 3);
  CHECK(counts().unpinned_row_copies == 0);
}

TEST_CASE_METHOD(FreshDevice, "a chain's intermediates stay on the device") {
  const auto backend = make_cuda_backend({.parts = 1});
  CHECK(matches_reference(*backend, {"median:3", "unsharp", "gray", "sobel"},
                          make_image(kShape, Content::noise, 1)));
  CHECK(counts().uploaded_rows == 60);
}

TEST_CASE_METHOD(FreshDevice, "later images allocate nothing") {
  const auto backend = make_cuda_backend({.parts = 4});
  const auto filter_one = [&] {
    const Image source(kShape, backend->memory());
    Image target(kShape, backend->memory());
    backend->prepare(make_chain({"gaussian:1", "sharpen"}, {}, kShape))->filter(source.band(), target.band());
    backend->maximum(target.band());
  };
  filter_one();
  const int after_first = counts().allocations;
  REQUIRE(after_first > 0);
  filter_one();
  CHECK(counts().allocations == after_first);
}

TEST_CASE_METHOD(FreshDevice, "an image larger than the device's memory goes in bands") {
  const Image image = make_image({400, 700, kShape.format}, Content::noise, 1);
  controls().memory_bytes = image.shape().bytes() / 2;
  const auto backend = make_cuda_backend({});
  CHECK(matches_reference(*backend, {"emboss"}, image));
  CHECK(matches_reference(*backend, {"unsharp:1", "f32"}, image));
  CHECK(backend->maximum(image.band()) == reference_backend().maximum(image.band()));
  CHECK_THROWS_WITH(apply(*backend, {"box:301"}, image), ContainsSubstring("use -b tbb"));
}

TEST_CASE_METHOD(FreshDevice,
                 "a failure of any one call is an error, leaks nothing, and spoils no later work") {
  const Image image = make_image(gray(20, 12, SampleType::u16), Content::noise, 1);
  const std::vector<std::string> filters = {"1 2 3 4 5 / 15", "normalize"};
  CHECK(matches_reference(*make_cuda_backend({.parts = 4}), filters, image));
  const int calls = counts().calls;
  REQUIRE(calls > 50);
  for (int failing = 1; failing <= calls; ++failing) {
    INFO("call " << failing);
    counts().calls = 0;
    controls().failing_call = failing;
    std::unique_ptr<Backend> backend;
    REQUIRE_THROWS_WITH(apply(*(backend = make_cuda_backend({.parts = 4})), filters, image),
                        ContainsSubstring("CUDA could not") && ContainsSubstring("injected failure"));
    if (backend) REQUIRE(matches_reference(*backend, filters, image));
    backend.reset();
    REQUIRE(counts().live_resources == 0);
  }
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
  const auto backend = make_cuda_backend({.parts = 5});
  const Image source = make_image(kShape, Content::noise, 1);
  Image target(kShape);
  const Phases phases =
      backend->prepare(make_chain({"emboss"}, {}, kShape))->filter(source.band(), target.band());
  CHECK(phases.upload > 0);
  CHECK(phases.compute > 0);
  CHECK(phases.download > 0);
  CHECK(backend->startup_seconds() > 0);
}

TEST_CASE_METHOD(FreshDevice, "the device is picked by its number") {
  controls().devices = 2;
  make_cuda_backend({.device = 1});
  CHECK(counts().current_device == 1);
  make_cuda_backend({.device = 4, .device_wraps = true});
  CHECK(counts().current_device == 0);
  CHECK_THROWS_WITH(make_cuda_backend({.device = 2}), "there is no GPU 2; --device takes 0 to 1");
  controls().devices = 0;
  CHECK_THROWS_WITH(make_cuda_backend({}), "no NVIDIA GPU");
}

TEST_CASE_METHOD(FreshDevice, "auto starts CUDA only for work that repays it, and falls back") {
  constexpr Shape kPhoto{6000, 4000, kShape.format};
  const Chain heavy = make_chain({"gaussian:30"}, {}, kPhoto);
  const auto choose = [](const Chain& chain, int images) {
    BackendRegistry registry({.threads = 2});
    const BackendChoice choice = registry.choose(chain, images);
    return concat(choice.backend.name(), ": ", choice.reason);
  };
  CHECK_THAT(choose(make_chain({"emboss"}, {}, kPhoto), 1000), ContainsSubstring("tbb: the CPU should take"));
  CHECK_THAT(choose(heavy, 1), ContainsSubstring("tbb: "));
  CHECK(counts().calls == 0);
  CHECK_THAT(choose(heavy, 100), ContainsSubstring("cuda: "));
  controls().failing_name = "cudaMemGetInfo";
  CHECK_THAT(choose(heavy, 100),
             ContainsSubstring("tbb: ") && ContainsSubstring("could not create a context"));
}

}  // namespace imgfilt::test
