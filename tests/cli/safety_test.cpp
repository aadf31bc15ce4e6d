#include <sys/stat.h>
#include <sys/xattr.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "core/base/error.h"
#include "core/formats/bytes.h"
#include "tests/cli/support/damage.h"
#include "tests/cli/support/files.h"
#include "tests/cli/support/workspace.h"
#include "tests/support/catch.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

namespace fs = std::filesystem;

Words streamed_extensions() { return {"jpg", "png", "tif", "ppm"}; }

Words all_extensions() {
  if (has_opencv()) return {"jpg", "png", "tif", "ppm", "webp", "bmp", "jp2", "exr", "hdr", "pfm"};
  report_skipped("this build lacks the OpenCV or WebP module");
  return streamed_extensions();
}

/// It takes no room on the disk.
void write_black_pgm(const Workspace& here, const std::string& name, int width, int height) {
  const std::string header = fmt::format("P5 {}{}{} 255\n", width, ' ', height);
  here.write(name, header);
  fs::resize_file(here.path(name), header.size() + static_cast<std::size_t>(width) * height);
}

/// A small file for each way of reading that the project has.
Words small_files() {
  const Image image = make_image({24, 20, kRgb}, Content::smooth, 1);
  const Chunk exif{"\xe1", std::string("Exif\0\0", 6) + make_exif(6)};
  TiffPage tiled = tiff_page(image, {{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}});
  tiled.tile_side = 16;
  const Workspace here;
  here.save("directory last.tif", image, {.icc = make_icc("RGB ", 130), .exif = make_exif(1)});
  return {make_jpeg(image, {.sampling = {2, 2}, .segments = {exif}}),
          make_jpeg(image, {.progressive = true}),
          make_png({24, 20, 8, 2, samples_of(image.band()), {{"eXIf", make_exif(3)}}}),
          make_png({9, 9, 1, 3, Samples(81, 1), {{"PLTE", "abcdef"}, {"tRNS", "a"}}, true}),
          make_tiff({tiff_page(image, {{TIFFTAG_ROWSPERSTRIP, 3}})}, "wb"),
          make_tiff({tiled}, "w8"),
          here.read("directory last.tif"),
          "P6 24 20 255\n" + bytes_of(image),
          "P7\nWIDTH 2\nHEIGHT 1\nDEPTH 2\nMAXVAL 9999\nENDHDR\n\1\1\2\2\3\3\4\4"};
}

TEST_CASE("a file cut short at any byte is refused") {
  for (const std::string& bytes : small_files()) {
    REQUIRE(try_to_read(bytes));
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      if (try_to_read(bytes.substr(0, size)))
        FAIL_CHECK(size << " of " << bytes.size() << " bytes passed: " << bytes.substr(0, 2));
    }
  }
}

TEST_CASE("changed bytes lead to a picture or a refusal, and to nothing else") {
  std::minstd_rand random;
  for (const std::string& original : small_files()) {
    int refusals = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::string bytes = original;
      for (int changes = 0; changes <= trial % 4; ++changes)
        bytes[random() % bytes.size()] = static_cast<char>(random());
      mend_png_checksums(bytes);
      if (!try_to_read(bytes)) ++refusals;
    }
    CHECK(refusals > 0);
  }
}

TEST_CASE("a hole in compressed pixels is an error, also in a run that has loaded OpenCV") {
  const Image image = make_image({64, 64, kRgb}, Content::noise, 1);
  const Workspace here;
  const auto write_with_hole = [&](const std::string& name, std::string bytes) {
    here.write("in/" + name, bytes.replace(bytes.size() / 3, 400, 400, 0));
  };
  write_with_hole("b.jpg", make_jpeg(image));
  write_with_hole("c.png", make_png({64, 64, 8, 2, samples_of(image.band())}));
  write_with_hole("d.tif", make_tiff({tiff_page(image, {{TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE}})}));
  std::string with_jpeg = make_tiff({tiff_page(image, {{TIFFTAG_COMPRESSION, COMPRESSION_JPEG}})});
  here.write("in/e.tif", with_jpeg.replace(with_jpeg.size() / 2, 2, "\xff\xd9"));
  here.save("in/a.tif", image);
  const std::string extension = has_opencv() ? "bmp" : "ppm";
  const Result result = here.run({"-f", "copy", "in", "-o", "out/", "-j", "1", "--format", extension});
  INFO(result);
  CHECK(result.code == 1);
  CHECK(here.exists("out/a." + extension));
  for (const std::string name : {"b.jpg", "c.png", "d.tif", "e.tif"}) {
    CHECK_THAT(result.err, ContainsSubstring(name + ": the file is damaged"));
  }
}

TEST_CASE("a truncated input is an error in every format, and --in-place keeps it") {
  const Workspace here;
  Words names;
  for (const std::string& extension : all_extensions()) {
    const bool holds_floats = extension == "exr" || extension == "hdr" || extension == "pfm";
    const std::string name = names.emplace_back("cut." + extension);
    here.save(name, make_image({64, 64, {holds_floats ? SampleType::f32 : SampleType::u8, Color::rgb}},
                               Content::noise, 1));
    const std::string cut = here.read(name).substr(0, here.read(name).size() * 3 / 4);
    here.write(name, cut);
    const Result result = here.run({"-f", "sharpen", name, "--in-place"});
    CHECK(result.code == 1);
    CHECK_THAT(result.err, ContainsSubstring(name) && ContainsSubstring("truncated"));
    CHECK(std::ranges::count(result.err, '\n') == 1);
    CHECK((here.read(name) == cut));
  }
  std::ranges::sort(names);
  CHECK(here.files() == names);
}

TEST_CASE("a file-size limit or a full disk fails the file and keeps the old one, in every format") {
  for (const std::string& extension : all_extensions()) {
    const Workspace here;
    here.save("in.ppm", make_image({128, 128, kRgb}, Content::noise, 1));
    const std::string name = "out." + extension;
    here.write(name, "old");
    fs::create_directory(here.path("tmp"));
    const Result limited = here.run({"-f", "copy", "in.ppm", "-o", name},
                                    {.environment = {"TMPDIR=" + here.path("tmp")}, .file_size_limit = 4096});
    CAPTURE(extension, limited);
    CHECK(limited.code == 1);
    CHECK(here.read(name) == "old");
    CHECK(here.files() == Words{"in.ppm", name});
    CHECK(fs::is_empty(here.path("tmp")));

    const Result full = here.shell("\"$IMGFILT\" -f copy in.ppm -o - --format " + extension + " >/dev/full");
    CHECK(full.code == 1);
    CHECK_THAT(full.err, ContainsSubstring("No space left"));
  }
}

TEST_CASE("a signal in the middle of a write keeps the old file and leaves no other") {
  const int signal = GENERATE(SIGINT, SIGTERM);
  for (const std::string& extension : streamed_extensions()) {
    const Workspace here;
    write_black_pgm(here, "in.pgm", 4000, 60'000);
    const std::string name = "out/a." + extension;
    here.write(name, "old");
    Process process = here.start({"-b", "scalar", "-f", "box:5", "in.pgm", "-o", name});
    REQUIRE(eventually([&] { return has_open(process, here.path("out/")); }));
    process.send(signal);
    CHECK(process.wait().signal == signal);
    CHECK(here.read(name) == "old");
    CHECK(here.files() == Words{"in.pgm", name});
  }
}

TEST_CASE("a signal leaves none of OpenCV's temporary files") {
  if (!has_opencv()) return report_skipped("this build lacks the OpenCV or WebP module");
  const Workspace here;
  write_black_pgm(here, "in.pgm", 6000, 6000);
  fs::create_directory(here.path("tmp"));
  Process process =
      here.start({"-f", "copy", "in.pgm", "-o", "out.pfm"}, {.environment = {"TMPDIR=" + here.path("tmp")}});
  REQUIRE(eventually([&] { return !fs::is_empty(here.path("tmp")); }));
  process.send(SIGTERM);
  CHECK(process.wait().signal == SIGTERM);
  CHECK(fs::is_empty(here.path("tmp")));
  CHECK(here.files() == Words{"in.pgm"});
}

TEST_CASE("a closed pipe ends the run quietly") {
  const Workspace here;
  write_black_pgm(here, "in.pgm", 2000, 2000);
  const Result result = here.shell("\"$IMGFILT\" -f copy in.pgm -o - | head -c 2");
  CHECK(result.code == 128 + SIGPIPE);
  CHECK(result.out == "P5");
  CHECK(result.err.empty());
}

TEST_CASE("an output that is a named pipe is written, not replaced") {
  const Workspace here;
  here.write("in.pgm", "P5\n1 1\n255\na");
  REQUIRE(mkfifo(here.path("out.pgm").c_str(), 0600) == 0);
  CHECK(here.shell("timeout 60 cat out.pgm & \"$IMGFILT\" -f copy in.pgm -o out.pgm; wait").out ==
        here.read("in.pgm"));
  CHECK(fs::is_fifo(here.path("out.pgm")));
}

TEST_CASE("an output that names a descriptor reaches whoever holds it, once it is whole") {
  const Workspace here;
  here.write("in.pgm", "P5\n1 1\n255\na");
  here.write("cut.pgm", "P5\n1 9\n255\na");
  const auto seen_after = [&](const std::string& start, const std::string& input) {
    return here
        .shell(fmt::format("echo 'the longer old bytes' >held; exec 3<>held; {}; "
                           "cat {} | \"$IMGFILT\" -f copy - -o /dev/fd/3; cat <&3; rm -f held",
                           start, input))
        .out;
  };
  CHECK(seen_after("rm held", "in.pgm") == here.read("in.pgm"));
  CHECK(seen_after("true", "in.pgm") == here.read("in.pgm"));
  CHECK(seen_after("true", "cut.pgm") == "the longer old bytes\n");
  CHECK_THAT(here.shell("\"$IMGFILT\" -f invert --in-place /dev/fd/3 3<in.pgm").err,
             ContainsSubstring("descriptor"));
  CHECK(here.files() == Words{"cut.pgm", "in.pgm"});
}

TEST_CASE("filtering in place keeps a file's mode, its extended attributes and the link to it") {
  const Workspace here;
  here.write("real.pgm", "P5\n1 1\n255\n\1");
  const std::string real = here.path("real.pgm");
  fs::permissions(real, fs::perms{0640});
  fs::create_symlink("real.pgm", here.path("link.pgm"));
  const bool has_tag = setxattr(real.c_str(), "user.tags", "sea", 3, 0) == 0;
  REQUIRE(here.run({"-f", "invert", "link.pgm", "--in-place"}).code == 0);
  CHECK(here.read("real.pgm") == "P5\n1 1\n255\n\xfe");
  CHECK(fs::is_symlink(here.path("link.pgm")));
  CHECK(fs::status(real).permissions() == fs::perms{0640});
  if (!has_tag) return report_skipped("the temporary folder has no extended attributes");
  std::string tags(3, 0);
  getxattr(real.c_str(), "user.tags", tags.data(), tags.size());
  CHECK(tags == "sea");
}

TEST_CASE("memory does not grow with height, normalize included") {
#ifdef IMGFILT_SANITIZE
  return report_skipped("ASan cannot start under a limit on memory");
#endif
  const Workspace here;
  write_black_pgm(here, "tall.pgm", 2000, 40'000);
  const auto within_half_the_image = [&](const std::string& arguments) {
    return here.shell(
        "ulimit -s 2048 -d 40000; \"$IMGFILT\" -b tbb -j 2 -f sharpen -f normalize --compression fast " +
        arguments);
  };
  for (const char* files : {"tall.pgm -o tall.png", "tall.png -o tall.jpg", "tall.jpg -o tall.tif",
                            "tall.tif -o - --format pgm >/dev/null"}) {
    const Result result = within_half_the_image(files);
    CAPTURE(files, result);
    CHECK(result.code == 0);
  }
  CHECK(within_half_the_image("tall.pgm -o whole.png --border wrap").code == 1);
}

TEST_CASE("past a limit comes a refusal that names it") {
  const auto refusal = [](const std::string& bytes, const std::string& output, Words options) {
    const Workspace here;
    here.write("in", bytes);
    options.insert(options.end(), {"-f", "sharpen", "in", "-o", output});
    const Result result = here.run(options);
    CHECK(result.code == 1);
    CHECK(here.files() == Words{"in"});
    return result.err;
  };
  CHECK_THAT(refusal("P5 1000001 1 255\n", "a.png", {}), ContainsSubstring("1000000 pixels a side"));
  CHECK_THAT(refusal("P5 1000000 1000000 255\n", "a.png", {}), ContainsSubstring("--max-pixels"));
  CHECK_THAT(refusal("P5 2 2 255\nabcd", "a.png", {"--max-pixels", "3"}), ContainsSubstring("--max-pixels"));
  CHECK_THAT(refusal("P5 65501 1 255\n" + std::string(65501, 0), "a.jpg", {}), ContainsSubstring("65500"));

  const Image image = make_image(gray(1500, 1500), Content::smooth, 1);
  const std::string plain = make_tiff({tiff_page(image)});
  const Words tight{"--memory", "2M"};
  const auto names_memory = ContainsSubstring("--memory");
  const auto check_needs_memory = [&](const std::string& message, const std::string& cause) {
    CHECK_THAT(message, names_memory && ContainsSubstring(cause));
  };
  check_needs_memory(refusal(make_jpeg(image, {.progressive = true}), "a.png", tight), "progressive");
  check_needs_memory(refusal(plain, "a.pfm", tight), "cannot be written in strips");
  check_needs_memory(refusal(plain, "a.png", {"--memory", "2M", "--border", "wrap"}), "wrap");
  std::string interlaced = make_png({.samples = {0}, .interlaced = true});
  mend_png_checksums(interlaced.replace(16, 8, big_bytes(1500, 4) + big_bytes(1500, 4)));
  check_needs_memory(refusal(interlaced, "a.png", tight), "interlaced");
}

TEST_CASE("verifying catches a backend that differs from the reference") {
  const Image image = make_image(gray(1, 2), {1, 2});
  Image result(image.shape());
  const auto taken_for_invert = [&](const char* filter) {
    return verified(reference_backend().prepare(make_graph({"invert"}, {}, image.shape())),
                    reference_backend(), make_graph({filter}, {}, image.shape()));
  };
  taken_for_invert("invert")->filter(image.band(), result.band());
  CHECK(samples_of(result.band()) == Samples{254, 253});
  CHECK_THROWS_AS(taken_for_invert("sharpen")->filter(image.band(), result.band()), MismatchError);
  const auto halving = verified(reference_backend().prepare(make_graph({"1/2"}, {}, image.shape())),
                                reference_backend(), {image.shape()});
  CHECK_THROWS_AS(halving->reduce(Statistic::Kind::maximum, image.band(), result.band()), MismatchError);
}

}  // namespace
}  // namespace imgfilt::test
