#pragma once

#include <fmt/format.h>
#include <sys/stat.h>

#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "core/io/file_identity.h"
#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

// What the tests of runs over several files share.
namespace imgfilt::test {

using Json = nlohmann::json;
using Tree = std::map<std::string, std::uint64_t>;

inline Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// One row of 8-bit grey.
inline void save_row(const Workspace& here, const std::string& name, const Samples& samples) {
  here.save(name, make_image(gray(static_cast<int>(samples.size()), 1), samples));
}

inline Samples samples_in(const Workspace& here, const std::string& name) {
  return samples_of(here.load(name).image.band());
}

/// Different pictures in several formats, every fourth in a subfolder.
inline void save_series(const Workspace& here, const std::string& folder, int count) {
  const char* const extensions[] = {"png", "jpg", "ppm"};
  for (int index = 0; index < count; ++index) {
    const Shape shape{40 + index, 30, {SampleType::u8, Color::rgb}};
    here.save(
        fmt::format("{}/{}f{:02}.{}", folder, index % 4 == 3 ? "sub/" : "", index, extensions[index % 3]),
        make_image(shape, Content::smooth, index));
  }
}

/// A hash of each file below the folder. Hidden files count, journals only if asked for.
inline Tree tree_of(const Workspace& here, const std::string& folder, bool with_journals = true) {
  Tree tree;
  for (const std::string& name : here.files(folder)) {
    if (with_journals || name.find(".imgfilt-journal") == std::string::npos) {
      tree[name] = stable_hash(here.read(fmt::format("{}/{}", folder, name)));
    }
  }
  return tree;
}

/// An input that holds up the thread which opens it, and so keeps a run from ending.
inline void make_pipe(const Workspace& here, const std::string& name) {
  REQUIRE(mkfifo(here.path(name).c_str(), 0600) == 0);
}

inline std::vector<Json> json_lines(const std::string& text) {
  std::vector<Json> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(Json::parse(line));
  return lines;
}

/// The sorted inputs that a run with --json gave this status.
inline Words inputs_with(const std::string& status, const Result& result) {
  Words inputs;
  for (const Json& line : json_lines(result.out)) {
    if (line.at("status") == status) inputs.push_back(line.at("input"));
  }
  std::ranges::sort(inputs);
  return inputs;
}

inline Result expect_code(int code, Result result) {
  INFO(result);
  REQUIRE(result.code == code);
  return result;
}

}  // namespace imgfilt::test
