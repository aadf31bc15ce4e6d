// The order of the folders, as core/README.md gives it.

#include <filesystem>
#include <fstream>

#include "core/base/error.h"
#include "tests/support/catch.h"

namespace imgfilt::test {
namespace {

constexpr std::string_view kFolderOrder[] = {
    "core/base/",    "core/io/",     "core/ops/",     "core/meaning/", "core/graph/",  "core/filters/",
    "core/global/",  "core/plan/",   "core/formats/", "core/jobs/",    "backends/",    "cli/system/",
    "cli/terminal/", "cli/options/", "cli/batch/",    "cli/report/",   "cli/cluster/", "cli/manual/",
    "cli/commands/", "cli/main.cpp", "cli/python/"};

/// The first of each pair may not include the second, although the order would allow it.
constexpr std::pair<std::string_view, std::string_view> kKeptApart[] = {
    {"core/formats/", "core/graph/"},           {"core/formats/", "core/filters/"},
    {"core/formats/", "core/global/"},          {"core/formats/", "core/plan/"},
    {"core/formats/", "core/ops/operations.h"}, {"backends/scalar/", "backends/tbb/"},
    {"backends/scalar/", "backends/cuda/"},     {"backends/tbb/", "backends/cuda/"},
    {"backends/cuda/", "backends/tbb/"}};

bool may_include(std::string_view file, std::string_view header) {
  const auto folder_of = [](std::string_view path) {
    return std::ranges::find_if(kFolderOrder, [&](std::string_view one) { return path.starts_with(one); });
  };
  return folder_of(file) != std::end(kFolderOrder) && folder_of(header) <= folder_of(file) &&
         std::ranges::none_of(kKeptApart, [&](const auto& pair) {
           return file.starts_with(pair.first) && header.starts_with(pair.second);
         });
}

}  // namespace

TEST_CASE("an include against the order of the folders is recognised") {
  CHECK(may_include("core/jobs/page.h", "core/formats/document.h"));
  CHECK_FALSE(may_include("core/formats/document.h", "core/jobs/page.h"));
  CHECK_FALSE(may_include("core/formats/png/decoder.cpp", "core/graph/graph.h"));
  CHECK_FALSE(may_include("core/formats/jpeg/kernels/ycc.cpp", "backends/tbb/row_kernel.h"));
  CHECK_FALSE(may_include("core/unlisted/file.cpp", "core/base/band.h"));
  CHECK_FALSE(may_include("core/plan/run.cpp", "../jobs/page.h"));
}

TEST_CASE("a folder includes only the folders that come before it") {
  namespace fs = std::filesystem;
  constexpr std::string_view kStart = "#include \"";
  int includes = 0;
  std::string faults;
  for (const char* top : {"core", "backends", "cli"}) {
    for (const auto& entry : fs::recursive_directory_iterator(fs::path(IMGFILT_SOURCE_DIR) / top)) {
      if (!entry.is_regular_file()) continue;
      const std::string file = entry.path().lexically_relative(IMGFILT_SOURCE_DIR);
      std::ifstream lines(entry.path());
      for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with(kStart)) continue;
        ++includes;
        if (!may_include(file, line.substr(kStart.size()))) faults += fmt::format("{}: {}\n", file, line);
      }
    }
  }
  CHECK(includes > 500);
  CHECK(faults == "");  // NOLINT(readability-container-size-empty): so that a failure prints them
}

}  // namespace imgfilt::test
