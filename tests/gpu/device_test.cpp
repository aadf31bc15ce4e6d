// Puts `cuda` through the conformance suite on a real GPU.

#include <cstdlib>
#include <iostream>

#include "backends/factories.h"
#include "core/base/error.h"
#include "tests/conformance/subjects.h"
#include "tests/conformance/trial.h"
#include "tests/support/catch.h"

namespace imgfilt::test {

std::vector<Subject> subjects() {
  // Kept, so that the context is made once.
  static const std::unique_ptr<Backend> first = [] {
    try {
      return make_cuda_backend({});
    } catch (const RunError& error) {
      std::cout << "SKIPPED: " << error.what() << std::endl;
      std::_Exit(kSkippedExitCode);
    }
  }();
  return {{first->device(), make_cuda_backend}};
}

TEST_CASE("images large enough to fill the device and overlap its streams", "[large]") {
  subjects();
  Dice dice(30);
  for (const char* filter :
       {"emboss", "gaussian:2", "unsharp:3", "box:31", "dilate:31", "median:5", "normalize"}) {
    for (const SampleType type : kFileTypes)
      require_conformance({{filter}, {}, {2001, 1103, {type, Color::rgb}}}, dice);
  }
  require_conformance({{"median:11"}, {}, gray(1500, 700, SampleType::u16)}, dice);
}

// The reference is slow at these, so the images are smaller. Each still takes many blocks at once.
TEST_CASE("heavy filters, on many blocks", "[heavy]") {
  subjects();
  Dice dice(31);
  for (const char* filter : {"median:11", "median:15:disk", "tophat:21:disk", "bilateral", "guided", "canny",
                             "nlmeans:0.04:3:7", "sauvola", "clahe", "resize:37%", "resize:3%", "resize:160%",
                             "gaussian:30", "majority:7", "slope", "aspect", "=abs(v-v[1,0])*sqrt(v)"}) {
    for (const SampleType type : kFileTypes) require_conformance({{filter}, {}, gray(701, 403, type)}, dice);
  }
}

}  // namespace imgfilt::test
