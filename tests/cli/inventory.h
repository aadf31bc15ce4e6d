#pragma once

#include "core/formats/bytes.h"
#include "tests/cli/series.h"
#include "tests/cli/support/files.h"

// What the tests of kept and lost metadata share.
namespace imgfilt::test {

using namespace std::string_literals;

struct Converted {
  std::string bytes;
  std::string warnings;
};

/// Filters these bytes to `out.EXTENSION`, which must succeed. Without options the filter is `copy`.
inline Converted convert(const Workspace& here, const std::string& bytes, const std::string& extension,
                         const Words& options = {"-f", "copy"}) {
  here.write("in", bytes);
  const Result result = expect_code(0, here.run(options + Words{"in", "-o", "out." + extension}));
  return {here.read("out." + extension), result.err};
}

/// The first directory of a TIFF, or of EXIF data.
inline Directory fields_in(const std::string& tiff) { return first_directory(tiff, any_tag); }

inline std::string value_in(const std::string& tiff, std::uint16_t tag) {
  const Directory fields = fields_in(tiff);
  const Field* field = find_field(fields, tag);
  return field != nullptr ? field->value : "";
}

inline std::string small_jpeg(std::vector<Chunk> segments = {}) {
  return make_jpeg(make_image({16, 8, kRgb}, Content::smooth, 1), {.segments = std::move(segments)});
}

inline Chunk exif_of(Directory main) { return {"\xe1", "Exif\0\0"s + serialize(std::move(main))}; }
inline Chunk xmp_of(const std::string& xmp) { return {"\xe1", "http://ns.adobe.com/xap/1.0/\0"s + xmp}; }

inline std::string png_with_chunks(std::vector<Chunk> chunks) {
  return make_png({.samples = {1}, .chunks = std::move(chunks)});
}

inline std::string photoshop_resource(int number, const std::string& data) {
  return "8BIM" + big_bytes(number, 2) + big_bytes(0, 2) + big_bytes(data.size(), 4) + data +
         std::string(data.size() % 2, 0);
}

inline Field pointer_field(std::uint16_t tag, Directory children) {
  return {.tag = tag, .children = std::move(children)};
}

/// A loss is named in a warning and by `info`, and fails --strict. A grave one also stops --in-place.
inline void check_lost(const std::string& bytes, const std::string& words, bool is_grave,
                       const Words& options = {"-f", "copy"}) {
  INFO(words);
  const Workspace here;
  here.write("in", bytes);
  CHECK_THAT(expect_code(0, here.run(options + Words{"in", "-o", "out"})).err,
             ContainsSubstring("warning") && ContainsSubstring(words));
  expect_code(1, here.run(options + Words{"in", "-o", "strict", "--strict"}));
  if (options == Words{"-f", "copy"}) {
    const Json facts = Json::parse(expect_code(0, here.run({"info", "--json", "in"})).out);
    CHECK_THAT(facts["losses"].dump(), ContainsSubstring(words));
    CHECK(facts["in_place"] == !is_grave);
  }
  expect_code(is_grave ? 1 : 0, here.run(options + Words{"in", "--in-place"}));
  CHECK((here.read("in") == bytes) == is_grave);
  CHECK(here.files() == Words{"in", "out"});
}

/// `content` survives filtering in place, and its loss in another format is named with `words`.
inline void check_carried(const std::string& bytes, const std::string& content, const std::string& words) {
  INFO(words);
  const Workspace here;
  CHECK_THAT(convert(here, bytes, bytes.starts_with('P') ? "tif" : "pam").warnings, ContainsSubstring(words));
  expect_code(0, here.run({"-f", "invert", "in", "--in-place", "--strict"}));
  CHECK(here.read("in") != bytes);
  CHECK(here.read("in").find(content) != std::string::npos);
}

}  // namespace imgfilt::test
