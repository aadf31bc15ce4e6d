#include "core/formats/opencv/library.h"

#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <cstdlib>

#include "core/io/interrupts.h"
#include "core/io/module.h"

namespace imgfilt {
namespace {

// Some OpenCV codecs use a temporary file. It goes in a folder of ours, which an interrupt removes.
const std::string& scratch_folder() {
  static const std::string path = fmt::format("{}/imgfilt-{:x}-{:x}", temporary_folder(), getpid(),
                                              std::chrono::system_clock::now().time_since_epoch().count());
  return path;
}

}  // namespace

void prepare_opencv_environment() { setenv("OPENCV_TEMP_PATH", scratch_folder().c_str(), 1); }

const OpenCvLibrary& opencv_library() {
  static const OpenCvLibrary& library = []() -> const OpenCvLibrary& {
    const auto& loaded = module_library<OpenCvLibrary>("opencv");
    static TemporaryPath folder;
    folder.create(scratch_folder(), [] {
      if (mkdir(scratch_folder().c_str(), 0700) != 0)
        throw_system_error("cannot make a temporary folder (TMPDIR)");
    });
    return loaded;
  }();
  return library;
}

}  // namespace imgfilt
