#include <cmath>
#include <filesystem>
#include <limits>
#include <regex>

#include "backends/comparison.h"
#include "cli/report/comparison.h"
#include "cli/report/json.h"
#include "core/base/timing.h"
#include "tests/cli/series.h"

namespace imgfilt::test {
namespace {

Json json_of(const Workspace& here, const Words& arguments) {
  return Json::parse(expect_code(0, here.run(arguments + Words{"--json"})).out);
}

void check_says(const std::string& text, const Words& parts) {
  for (const std::string& part : parts) CHECK_THAT(text, ContainsSubstring(part));
}

void check_times(const Json& json, std::size_t runs) {
  const std::vector<double> times = json.at("times_s");
  REQUIRE(times.size() == runs);
  CHECK(json.at("min_s") == std::ranges::min(times));
  CHECK(json.at("median_s") == median(times));
  CHECK(json.at("max_s") == std::ranges::max(times));
  CHECK(json.at("min_s") > 0);
}

TEST_CASE("compare gives every backend's parts, times and maximum as JSON") {
  const Workspace here;
  const Json json = json_of(here, {"compare", "--size", "100x19", "--parts", "2", "--runs", "4"});
  CHECK(json.at("identical") == true);
  CHECK(json.at("image") == Json{{"width", 100}, {"height", 19}, {"channels", 3}, {"type", "u8"}});
  check_times(json.at("copy"), 4);
  Words names;
  for (const Json& backend : json.at("backends")) {
    names.push_back(backend.at("name"));
    CHECK(backend.at(backend.at("available") ? "device" : "reason").is_string());
    if (!backend.at("available")) continue;
    CHECK(backend.at("parts") == Json{{0, 10}, {10, 19}});
    check_times(backend.at("filter"), 4);
    check_times(backend.at("max"), 4);
    CHECK(backend.at("max").at("value") == 255);
    double left = backend.at("filter").at("median_s");
    for (const char* phase : {"upload", "compute", "download"})
      left -= backend["filter"].at("phases_s").at(phase).get<double>();
    CHECK(std::abs(left) < 1e-12);
  }
  CHECK(names == Words{"scalar", "tbb", "cuda"});

  const Json chosen =
      json_of(here, {"compare", "--size", "9x7x4:f32", "-b", "tbb", "-f", "normalize", "--runs", "1"});
  CHECK(chosen.at("image") == Json{{"width", 9}, {"height", 7}, {"channels", 4}, {"type", "f32"}});
  CHECK(chosen.at("backends").size() == 1);
  check_says(here.run({"compare", "--size", "64x64", "--runs", "1"}).out,
             {"emboss on noise, 64x64 RGB u8", "Mpx/s", "\u2588", "1.0x", "  copy ", "Identical"});
}

TEST_CASE("compare times each thread count of a list, and charts them") {
  const Workspace here;
  const Words command{"compare", "-b", "scalar,tbb", "-j", "4,1,2", "--size", "90x40", "--runs", "3"};
  const Json report = json_of(here, command);
  CHECK(report.at("identical") == true);
  REQUIRE(report.at("backends").size() == 4);
  for (std::size_t place = 1; const std::size_t threads : {1U, 2U, 4U}) {
    const Json& run = report.at("backends")[place++];
    CHECK(run.at("threads") == threads);
    CHECK(run.at("parts").size() == threads);
  }
  check_says(expect_code(0, here.run(command + Words{"--chart", "a.svg"})).out,
             {"\nthreads ", "1.0x 100%", "\n  4  "});
  check_says(here.read("a.svg"), {"threads: median time", "1.0x 100%"});
}

TEST_CASE("compare over many files gives the median file, and goes on past a bad one") {
  const Workspace here;
  save_series(here, "in", 3);
  here.write("in/z.png", "");
  const Result result = expect_code(1, here.run({"compare", "in", "-b", "scalar,tbb", "--json"}));
  CHECK_THAT(result.err, ContainsSubstring("in/z.png"));
  const Json json = Json::parse(result.out);
  check_times(json.at("backends").at(1).at("filter"), 3);
  for (std::size_t file = 0; file < 3; ++file) {
    CHECK(json["backends"][1]["filter"]["times_s"][file] ==
          json.at("files").at(file).at("backends").at(1).at("filter").at("median_s"));
  }
  CHECK(json.at("files").at(3).at("error").is_string());
}

/// The reference, but for one sample.
class FaultyBackend final : public Backend {
 public:
  std::string_view name() const override { return "faulty"; }
  std::string device() const override { return ""; }
  std::unique_ptr<PreparedGraph> prepare(const Graph& graph, std::uint64_t /*scratch_limit*/) override {
    return std::make_unique<Faulty>(reference_backend().prepare(graph));
  }

 private:
  struct Faulty final : WrappedGraph {
    using WrappedGraph::WrappedGraph;
    std::uint64_t scratch_bytes(int /*rows*/, int /*calls*/) const override { return 0; }
    Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
      return inner_->reduce(kind, sources, target.part({0, 1}));
    }
    Phases filter(const Sources& sources, Band target) override {
      inner_->filter(sources, target);
      target.row<std::uint8_t>(1)[2] = 7;
      return {.upload = 0.001, .compute = 0.002, .download = 0.001};
    }
  };
};

Comparison compare_with_scalar(FaultyBackend& faulty, const std::string& filter) {
  MemoryStore image(make_image(gray(3, 2), Samples{1, 2, 3, 4, 5, 6}));
  MemoryBudget budget{.memory = 1 << 20};
  MemoryLease memory(budget);
  return compare_backends(
      {{{"scalar", true, "", 0, &reference_backend()}}, {{"faulty", true, "", 0, &faulty}}},
      make_recipe({filter}, {}, {}), image, memory, {.runs = 1}, 1);
}

TEST_CASE("a backend that differs is reported with the first pixel and both values") {
  FaultyBackend faulty;
  const Comparison comparison = compare_with_scalar(faulty, "invert");
  CHECK(Json::parse(comparison_json(comparison)).at("identical") == false);
  check_says(
      comparison_table(comparison),
      {"DIFFERENT", "pixel (2, 1), channel 0: scalar gives 249, faulty gives 7",
       "maximum: scalar gives 6, faulty gives 3", "upload 1.00 ms, compute 2.00 ms, download 1.00 ms"});
}

TEST_CASE("compare measures the defaults that come from the image") {
  FaultyBackend faulty;
  const Comparison comparison = compare_with_scalar(faulty, "threshold:auto");
  check_says(comparison_table(comparison), {"scalar gives 255, faulty gives 7"});
}

TEST_CASE("the chart stacks phases to scale, and cuts short a bar that dwarfs the rest") {
  const auto run_of = [](const char* name, Phases phases) {
    return BackendRun{{name, true}, 0, {}, summarize({phases}), summarize({{.compute = 0.001}})};
  };
  const Comparison comparison{.shape = gray(1000, 1000),
                              .copy = summarize({{.compute = 0.001}}),
                              .backends = {run_of("slow", {0, 1, 0}), run_of("gpu", {0.002, 0.001, 0.002})}};
  const std::string svg = comparison_chart(comparison);
  Words boxes;
  const std::regex box(R"re(<rect x="([\d.]+)" y="\d+" width="([\d.]+)"[^>]*><title>(\w+) )re");
  for (std::sregex_iterator match(svg.begin(), svg.end(), box), end; match != end; ++match) {
    boxes.push_back(match->format("$3 $1+$2"));
  }
  boxes.resize(5);
  CHECK(boxes == Words{"compute 90.0+440.0", "upload 90.0+22.0", "compute 112.0+11.0", "download 123.0+22.0",
                       "compute 90.0+11.0"});
  check_says(svg, {"broken bar", "5.00 ms \u00b7 200 Mpx/s \u00b7 200x"});
}

TEST_CASE("a file's name stays text in the chart, and the chart harms no input") {
  const Workspace here;
  const std::string name = "<a>&\x01\xff\xef\xbf\xbf.pgm";
  save_row(here, name, {1});
  expect_code(0, here.run({"compare", name, "--runs", "1", "--chart", "new/c.svg"}));
  check_says(here.read("new/c.svg"),
             {"<svg ", ">&lt;a&gt;&amp;\\x01\\xff\ufffd.pgm, 1x1", ">tbb<", "</svg>"});
  std::filesystem::create_symlink(name, here.path("link.svg"));
  expect_code(2, here.run({"compare", name, "--chart", "link.svg"}));
  expect_code(1, here.run({"compare", name, "--runs", "1", "--chart", "link.svg/c.svg"}));
  CHECK(samples_in(here, name) == Samples{1});
}

TEST_CASE("max reduces colour channels, ignores NaN, and spells out infinities") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double nan = std::nan("");
  const Workspace here;
  const Shape floats{2, 1, {SampleType::f32, Color::rgb}};
  here.save("a.png", make_image({2, 1, {SampleType::u8, Color::rgba}}, Samples{1, 9, 3, 255, 4, 5, 6, 200}));
  here.save("b.tif", make_image(floats, Samples{-3, nan, -kInfinity, -2.5, -7, -kInfinity}));
  here.save("c.tif", make_image(floats, Samples{nan}));
  here.save("d.tif", make_image(gray(2, 1, SampleType::f32), Samples{1, kInfinity}));
  const Result result = expect_code(1, here.run({"max", ".", "none.png", "--json", "--verify"}));
  const std::vector<Json> lines = json_lines(result.out);
  REQUIRE(lines.size() == 5);
  CHECK(lines[0] == Json::parse(R"({"path": "./a.png", "max": 9, "channels": [4, 9, 6, 255]})"));
  CHECK(lines[1] == Json::parse(R"({"path": "./b.tif", "max": -2.5, "channels": [-2.5, -7, "-inf"]})"));
  CHECK(lines[2] == Json::parse(R"({"path": "./c.tif", "max": null, "channels": [null, null, null]})"));
  CHECK(lines[3] == Json::parse(R"({"path": "./d.tif", "max": "inf", "channels": ["inf"]})"));
  CHECK(lines[4].at("error").is_string());
  CHECK(here.run({"max", "-f", "invert", "-"}, {here.read("a.png")}).out ==
        "standard input: 254 (RGBA 254 250 252 255)\n");
  CHECK(json_of(here, {"max", "-k", "2", "-b", "scalar", "a.png"}).at("max") == 18);
}

TEST_CASE("max and stats read every image of a Netpbm run, from a file or a pipe") {
  const Workspace here;
  here.write("run.pgm", "P5 2 1 255\n\1\2P2 1 1 255\n9\nP5 3 1 255\n\3\xc8\3");
  for (const std::string input : {"run.pgm", "- < <(cat run.pgm)"}) {
    const auto report = [&](const std::string& words) {
      return Json::parse(
          expect_code(0, here.shell(fmt::format("\"$IMGFILT\" {} --json {}", words, input))).out);
    };
    CHECK(report("max")["max"] == 200);
    CHECK(report("max -f crop:1x1")["max"] == 9);
    CHECK(report("max -e 'v - image_min(v)'")["max"] == 197);
    CHECK(report("max --page 1")["max"] == 2);
    CHECK(report("stats")["channels"][0]["count"] == 6);
  }
  CHECK_THAT(expect_code(1, here.run({"max", "-e", "other", "--with", "other=run.pgm", "run.pgm"})).err,
             ContainsSubstring("run of images"));
}

TEST_CASE("explain shows weights, anchor, border, halo, algorithm, backend and split") {
  const Workspace here;
  check_says(expect_code(0, here.run({"explain", "-f", "emboss", "-f", "copy", "--size", "8x19", "--parts",
                                      "2", "-b", "tbb"}))
                 .out,
             {"8x19 RGB u8", " 1  0 -1\n", "anchor (1, 1)", "border zero", "halo     1x1", "algorithm: ",
              "backend  tbb", "named by --backend", "[0, 10) [10, 19)", "copy\n  changes nothing"});
  here.save("a.png", make_image(gray(5, 4, SampleType::u16), Samples{1}));
  check_says(expect_code(0, here.run({"explain", "-f", "gaussian:2", "a.png"})).out,
             {"5x4", "u16", "halo     8x8"});
  std::map<std::string, std::string> required{
      {"crop", ":5x5"}, {"resize", ":5x5"}, {"levels", ":0.1:0.9"}, {"pad", ":3"},
      {"rotate", ":7"}, {"sieve", ":9"},    {"overlay", ":a.png"},  {"warp", ":1,1,8,0,7,8,0,7"}};
  for (const Json& filter : json_lines(here.run({"filters", "--json"}).out)) {
    std::string name = filter.at("name");
    name += required[name];
    check_says(expect_code(0, here.run({"explain", "-f", name, "--size", "9x9x4:f32"})).out,
               {"\n" + name + "\n  "});
  }
}

TEST_CASE("a backend that cannot run is listed with its reason, and is an error when named") {
  const Workspace here;
  save_row(here, "a.pgm", {1});
  const Launch no_gpu{.environment = {"CUDA_VISIBLE_DEVICES=-1"}};
  const std::vector<Json> backends =
      json_lines(expect_code(0, here.run({"backends", "--json", "-j", "3"}, no_gpu)).out);
  REQUIRE(backends.size() == 3);
  check_says(backends[1].at("device"), {"3 threads"});
  const std::string reason = backends[2].at("reason");
  check_says(here.run({"backends"}, no_gpu).out, {"cuda    unavailable: " + reason});
  for (const Words& command :
       {Words{"-f", "copy", "-o", "b.pgm"}, {"max"}, {"compare"}, {"explain", "-f", "copy"}}) {
    check_says(expect_code(1, here.run(command + Words{"a.pgm", "-b", "cuda"}, no_gpu)).err, {reason});
  }
  CHECK(here.files() == Words{"a.pgm"});
}

TEST_CASE("IMGFILT_VECTORS holds the CPU to an instruction set") {
  const Workspace here;
  const auto held_to = [&](const std::string& name) {
    return here.run({"backends"}, {.environment = {"IMGFILT_VECTORS=" + name}});
  };
  check_says(expect_code(2, held_to("avx9")).err, {"avx9", "avx2"});
#ifdef __x86_64__
  check_says(held_to("none").out, {"no vector instructions"});
  CHECK(held_to("avx2").out.find("AVX-512") == std::string::npos);
  CHECK(held_to("sse4").out.find("AVX") == std::string::npos);
  CHECK(held_to("avx512").out == held_to("").out);
#endif
}

TEST_CASE("options reach the chain, in the order given") {
  const Workspace here;
  save_row(here, "a,b.pgm", {0, 0, 10, 10});
  here.write("k.mat", "3 1 2 5\n1 0 1\n");
  std::string longest = "1";  // an argument of 130 kB
  for (int cell = 1; cell < 255 * 255; ++cell) longest += cell % 255 == 0 ? ";0" : " 0";
  const std::pair<Words, Samples> cases[] = {
      {{"-k", "2", "-f", "invert"}, {255, 255, 235, 235}},
      {{"--filter=invert", "--kernel", "1/5"}, {51, 51, 49, 49}},
      {{"-k", "-1,0,1"}, {0, 10, 10, 0}},
      {{"-k", "-1,0,1", "--flip", "--range", "shift"}, {128, 118, 118, 128}},
      {{"-k", "1 0 0", "--border", "wrap", "--verify", "-j3", "--parts", "7"}, {10, 0, 0, 10}},
      {{"-k", "@k.mat", "-b", "scalar"}, {5, 10, 10, 15}},
      {{"-k", longest}, {0, 0, 0, 0}}};
  for (const auto& [options, samples] : cases) {
    INFO(options[1].substr(0, 20));
    CHECK(expect_code(0, here.run(options + Words{"a,b.pgm", "-o", "out.pgm"})).err.empty());
    CHECK(samples_in(here, "out.pgm") == samples);
  }
}

TEST_CASE("timing reports decode, filter and encode, of the median file in a batch") {
  const Workspace here;
  save_series(here, "in", 3);
  const std::string times = R"(decode [\d.]+ m?s, filter [\d.]+ m?s, encode [\d.]+ m?s;.*\n)";
  const Words command{"-f", "sharpen", "--time", "-o", "out/"};
  CHECK(std::regex_match(here.run(command + Words{"in/f00.png"}).err, std::regex(times)));
  CHECK(std::regex_match(here.run(command + Words{"in", "-q"}).err, std::regex("median file: " + times)));
  const Json line = json_of(here, command + Words{"in/f00.png"});
  for (const char* phase : {"decode", "filter", "encode"}) CHECK(line.at("phases_s").at(phase) > 0);
}

TEST_CASE("wrong usage exits 2, names its cause, and writes nothing") {
  const Workspace here;
  save_row(here, "a.pgm", {1});
  here.write("huge.txt", std::string((4 << 20) + 1, ' '));
  const Words files{"a.pgm", "-o", "out/b.png"};
  const Words copy = files + Words{"-f", "copy"};
  Words long_chain = files;
  for (int count = 0; count < 65; ++count) long_chain = long_chain + Words{"-f", "copy"};
  std::string wide_kernel;
  for (int count = 0; count < 256; ++count) wide_kernel += "1 ";
  const std::pair<Words, std::string> cases[] = {
      {files, "no filter"},
      {{"-f", "copy", "-o", "b.png"}, "no input"},
      {{"-f", "copy", "a.pgm", "b.png"}, "no output"},
      {{"-f", "copy", "a.pgm", "-o", "b.xyz"}, "'xyz' cannot be written"},
      {{"-f", "copy", "-", "-o", "out/"}, "standard input"},
      {{"-f", "copy", "a.pgm", "-o", "-", "--json"}, "--json"},
      {copy + Words{"-swirl"}, "translates ImageMagick"},
      {{"-f", "copy", "-rotate", "a.pgm"}, "'-rotate' is not an option"},
      {copy + Words{"-quality", "80"}, "write --quality"},
      {copy + Words{"-o", "c.png"}, "--output is given twice"},
      {{"-f", "copy", "a.pgm", "-o", "png:-"}, "--format png"},
      {{"-f", "copy", "a.pgm", "-o", "{stem}.png"}, "--name"},
      {{"-f", "copy", "a.pgm", "-o", "/dev/stdout", "--json"}, "--json"},
      {files + Words{"-f", "median", "3"}, "-f median:3"},
      {files + Words{"-f", "unsharp:0x2"}, "one number"},
      {files + Words{"-f", "gray,sobel"}, "its own -f"},
      {files + Words{"-k", "huge.txt"}, "@huge.txt"},
      {files + Words{"-k", "1 2 1, 2 4 2, 1 2 1"}, "column 8: a comma parts cells"},
      {{"comprae", "--size", "9x9"}, "did you mean compare?"},
      {{"compare", "--size", "9"}, "WxH"},
      {{"compare", "--size", "1000001x1"}, "1000000"},
      {{"compare", "--runs", "0"}, "--runs"},
      {{"compare", "--chart", "a.pgm"}, ".svg"},
      {{"max"}, "no input"},
      {{"max", "a.pgm", "-o", "b.png"}, "--output does not apply to max"},
      {{"explain"}, "needs a filter"},
      {{"filters", "a.pgm"}, "no filter 'a.pgm'"},
      {{"backends", "a.pgm"}, "takes no files"},
      {{"completions"}, "bash, zsh or fish"},
      {{"completions", "csh"}, "bash, zsh or fish"},
      {files + Words{"-f", "gausian"}, "did you mean 'gaussian'?"},
      {files + Words{"-f", "gaussian:251"}, "250"},
      {files + Words{"-f", "median:257"}, "255"},
      {files + Words{"-f", "box:2003"}, "2001"},
      {files + Words{"-f", "open:2003"}, "2001"},
      {files + Words{"-k", wide_kernel}, "255"},
      {files + Words{"-k", "@huge.txt"}, "4 MiB"},
      {files + Words{"-k", "@none.txt"}, "none.txt"},
      {files + Words{"-k", "1 x"}, "column 3"},
      {long_chain, "64"},
      {copy + Words{"--qualty", "3"}, "did you mean --quality?"},
      {copy + Words{"--quality", "101"}, "100"},
      {copy + Words{"--threads"}, "--threads needs a value"},
      {copy + Words{"-j", "0"}, "--threads"},
      {copy + Words{"-j", "1,2"}, "only compare"},
      {copy + Words{"-b", "gpu"}, "auto, scalar, tbb or cuda"},
      {copy + Words{"-b", "tbb,scalar"}, "only compare"},
      {copy + Words{"--border", "mirror"}, "reflect101"},
      {copy + Words{"--memory", "lots"}, "512M"},
      {copy + Words{"--shard", "0/4"}, "from 1"},
      {copy + Words{"--in-place"}, "-o"},
      {copy + Words{"--shared-fs"}, "--mpi"},
      {copy + Words{"-dash.png"}, "./"}};
  for (const auto& [arguments, cause] : cases) {
    const Result result = here.run(arguments);
    INFO(cause);
    CHECK(expect_code(2, result).out.empty());
    check_says(result.err, {"imgfilt: error: ", cause});
  }
  CHECK(here.files() == Words{"a.pgm", "huge.txt"});
}

TEST_CASE("every command refuses an image past a limit, by the limit's name") {
  const Workspace here;
  here.save("a.pgm", make_image(gray(40, 30), Samples{1}));
  for (const Words& command :
       {Words{"-f", "copy", "-o", "b.pgm"}, {"max"}, {"compare"}, {"explain", "-f", "copy"}}) {
    check_says(expect_code(1, here.run(command + Words{"a.pgm", "--max-pixels", "1.1k"})).err,
               {"a.pgm: ", "--max-pixels"});
  }
  expect_code(0, here.run({"max", "a.pgm", "--max-pixels", "1200"}));
  check_says(expect_code(1, here.run({"compare", "--size", "1000000x1000000"})).err, {"--max-pixels"});
  check_says(expect_code(1, here.run({"compare", "--size", "99999x99999", "--memory", "1GiB"})).err,
             {"1.0 GiB", "--memory"});
  CHECK(here.files() == Words{"a.pgm"});
}

TEST_CASE("results that cannot be written are a failure") {
  const Workspace here;
  save_series(here, "in", 3);
  for (const std::string command : {"filters", "max in", "compare in", "-f copy in -o out/ --json"}) {
    check_says(expect_code(1, here.shell("\"$IMGFILT\" " + command + " > /dev/full")).err,
               {"standard output"});
  }
}

}  // namespace
}  // namespace imgfilt::test
