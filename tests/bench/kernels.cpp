// Filters in memory on the tbb backend. It prints Markdown tables.
//
//   bench_kernels race [NAME...]   each filter beside OpenCV and a plain copy
//   bench_kernels windows [NAME...]  the same for shaped windows, denoisers and edges
//   bench_kernels tone [NAME...]   the same for thresholds, clahe, resize and expressions
//   bench_kernels sweep [NAME...]  the cost of each filter across types, channels and alpha modes

#include <fmt/format.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <opencv2/imgproc.hpp>
#include <opencv2/photo.hpp>
#include <random>

#include "backends/factories.h"
#include "core/base/timing.h"
#include "core/filters/kernel.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

using Names = std::vector<std::string>;
using Rival = std::function<void(const cv::Mat&, cv::Mat&)>;

struct Race {
  std::string name;
  PixelFormat format;
  Names filters;  // none: the max-reduction
  Rival opencv;
  int side = 2000;  // the image is three of these wide, and two high
};

double median_ms(const std::function<void()>& run) {
  const Stopwatch warmup;
  run();
  const int runs = std::clamp(static_cast<int>(0.3 / warmup.seconds()), 3, 21);
  return 1e3 * measure({.warmup = 0, .runs = runs}, run).median();
}

double filter_ms(Backend& backend, const Names& filters, const Image& image,
                 const FilterSettings& settings = {}) {
  if (filters.empty()) return median_ms([&] { maximum_of(backend, image.band()); });
  const Recipe recipe = make_recipe(filters, settings, image.shape());
  MemoryStore result(Image(build_graph(recipe.filters, settings, image.shape()).output()));
  return median_ms([&] { apply(backend, recipe, image, result); });
}

double copy_ms(Backend& backend, const Image& image) {
  Image copy(image.shape());
  const std::vector<Span> parts = backend.prepare({image.shape()})->split(image.band().rows);
  return median_ms([&] {
    tbb::parallel_for(std::size_t{0}, parts.size(), [&](std::size_t i) {
      const ConstBand part = image.band().part(parts[i]);
      std::memcpy(copy.band().row(part.rows.begin), part.data,
                  part.stride * static_cast<std::size_t>(part.rows.size()));
    });
  });
}

std::string seeded_kernel(int size, int least, int greatest) {
  std::mt19937 random(1);
  std::string text = fmt::format("{}:", size);
  for (int cell = 0; cell < size * size; ++cell) {
    text +=
        fmt::format(" {}", least + static_cast<int>(random() % static_cast<unsigned>(greatest - least + 1)));
  }
  return text + " / sum";
}

std::vector<Race> races() {
  constexpr int kEdge = cv::BORDER_REPLICATE;
  const auto convolve = [](const std::string& text, int border) -> Rival {
    const Kernel kernel = parse_kernel(text);
    cv::Mat weights;
    cv::Mat(kernel.weights).reshape(1, kernel.height).convertTo(weights, CV_32F, 1 / kernel.divisor);
    return [=](const cv::Mat& in, cv::Mat& out) { cv::filter2D(in, out, -1, weights, {-1, -1}, 0, border); };
  };
  const auto gaussian = [](int size, double sigma) -> Rival {
    return [=](const cv::Mat& in, cv::Mat& out) {
      cv::GaussianBlur(in, out, {size, size}, sigma, sigma, kEdge);
    };
  };
  const auto box = [](int size) -> Rival {
    return [=](const cv::Mat& in, cv::Mat& out) { cv::blur(in, out, {size, size}, {-1, -1}, kEdge); };
  };
  const auto median = [](int size) -> Rival {
    return [=](const cv::Mat& in, cv::Mat& out) { cv::medianBlur(in, out, size); };
  };
  const auto dilate = [](int size) -> Rival {
    return [=](const cv::Mat& in, cv::Mat& out) { cv::dilate(in, out, cv::Mat::ones(size, size, CV_8U)); };
  };
  const Rival emboss = convolve("0 1 0; 1 0 -1; 0 -1 0", cv::BORDER_CONSTANT);
  const Rival sharpen = convolve("0 -1 0; -1 5 -1; 0 -1 0", kEdge);
  const Rival sobel = [gx = cv::Mat(), gy = cv::Mat()](const cv::Mat& in, cv::Mat& out) mutable {
    cv::Sobel(in, gx, CV_32F, 1, 0, 3, 1, 0, kEdge);
    cv::Sobel(in, gy, CV_32F, 0, 1, 3, 1, 0, kEdge);
    cv::magnitude(gx, gy, gx);
    cv::convertScaleAbs(gx, out);
  };
  const Rival chain = [=, between = cv::Mat()](const cv::Mat& in, cv::Mat& out) mutable {
    gaussian(7, 1)(in, out);
    sharpen(out, between);
    median(3)(between, out);
  };
  const auto outline = [](int size) -> Rival {
    return [=](const cv::Mat& in, cv::Mat& out) {
      cv::morphologyEx(in, out, cv::MORPH_GRADIENT, cv::Mat::ones(size, size, CV_8U), {-1, -1}, 1, kEdge);
    };
  };
  cv::Mat levels(1, 256, CV_8U);
  for (int level = 0; level < 256; ++level)
    levels.data[level] = cv::saturate_cast<uchar>(255 * std::pow(level / 255.0, 1 / 2.2));
  const Rival table = [=](const cv::Mat& in, cv::Mat& out) { cv::LUT(in, levels, out); };
  const Rival power = [](const cv::Mat& in, cv::Mat& out) { cv::pow(in, 1 / 2.2, out); };
  const Rival maximum = [](const cv::Mat& in, cv::Mat&) {
    double greatest = 0;
    cv::minMaxLoc(in, nullptr, &greatest);
  };
  const std::string kernel5 = seeded_kernel(5, -3, 5);
  const std::string kernel15 = seeded_kernel(15, 1, 19);
  const PixelFormat u16{SampleType::u16, Color::gray};
  const PixelFormat f32{SampleType::f32, Color::gray};
  return {
      {"emboss", kRgb, {"emboss"}, emboss},
      {"sharpen", kRgb, {"sharpen"}, sharpen},
      {"kernel5", kRgb, {kernel5}, convolve(kernel5, kEdge)},
      {"kernel15", kRgb, {kernel15}, convolve(kernel15, kEdge)},
      {"gaussian:1", kRgb, {"gaussian:1"}, gaussian(7, 1)},
      {"gaussian:2", kRgb, {"gaussian:2"}, gaussian(13, 2)},
      {"gaussian:10", kRgb, {"gaussian:10"}, gaussian(61, 10)},
      {"gaussian:50", kRgb, {"gaussian:50"}, gaussian(301, 50)},
      {"box:3", kRgb, {"box:3"}, box(3)},
      {"box:31", kRgb, {"box:31"}, box(31)},
      {"sobel", kRgb, {"sobel"}, sobel},
      {"median:3", kRgb, {"median:3"}, median(3)},
      {"median:5", kRgb, {"median:5"}, median(5)},
      {"median:7", kRgb, {"median:7"}, median(7)},
      {"median:11", kRgb, {"median:11"}, median(11)},
      {"median:15", kRgb, {"median:15"}, median(15)},
      {"median:21", kRgb, {"median:21"}, median(21)},
      {"dilate:3", kRgb, {"dilate:3"}, dilate(3)},
      {"dilate:31", kRgb, {"dilate:31"}, dilate(31)},
      {"morph-gradient:3", kRgb, {"morph-gradient:3"}, outline(3)},
      {"morph-gradient:31", kRgb, {"morph-gradient:31"}, outline(31)},
      {"gamma", kRgb, {"gamma:2.2"}, table},
      {"gamma-f32", f32, {"gamma:2.2"}, power},
      {"chain", kRgb, {"gaussian:1", "sharpen", "median:3"}, chain},
      {"emboss-u16", u16, {"emboss"}, emboss},
      {"gaussian:2-u16", u16, {"gaussian:2"}, gaussian(17, 2)},
      {"gaussian:2-f32", f32, {"gaussian:2"}, gaussian(17, 2)},
      {"sharpen-f32", f32, {"sharpen"}, sharpen},
      {"box:31-f32", f32, {"box:31"}, box(31)},
      {"max-f32", f32, {}, maximum},
  };
}

std::vector<Race> window_races() {
  using cv::Mat;
  constexpr int kEdge = cv::BORDER_REPLICATE;
  const auto morphology = [](int operation, int shape, int width, int height) -> Rival {
    const Mat window = cv::getStructuringElement(shape, {width, height});
    return [=](const Mat& in, Mat& out) { cv::morphologyEx(in, out, operation, window, {-1, -1}, 1, kEdge); };
  };
  const Rival canny = [smooth = Mat()](const Mat& in, Mat& out) mutable {
    cv::GaussianBlur(in, smooth, {7, 7}, 1, 1, kEdge);
    cv::Canny(smooth, out, 25.5, 76.5, 3, true);
  };
  const PixelFormat u8{SampleType::u8, Color::gray};
  return {
      {"dilate:31:disk", kRgb, {"dilate:31:disk"}, morphology(cv::MORPH_DILATE, cv::MORPH_ELLIPSE, 31, 31)},
      {"tophat:51:disk-u16",
       {SampleType::u16, Color::gray},
       {"tophat:51:disk"},
       morphology(cv::MORPH_TOPHAT, cv::MORPH_ELLIPSE, 51, 51)},
      {"open:41x1-u8", u8, {"open:41x1"}, morphology(cv::MORPH_OPEN, cv::MORPH_RECT, 41, 1)},
      {"median:31:disk-u8",
       u8,
       {"median:31:disk"},
       [](const Mat& in, Mat& out) { cv::medianBlur(in, out, 31); }},
      {"bilateral",
       kRgb,
       {"bilateral"},
       [](const Mat& in, Mat& out) { cv::bilateralFilter(in, out, 9, 25.5, 2, kEdge); }},
      {"nlmeans",
       kRgb,
       {"nlmeans"},
       [](const Mat& in, Mat& out) { cv::fastNlMeansDenoising(in, out, 10.2F, 7, 21); },
       500},
      {"canny-u8", u8, {"canny"}, canny},
  };
}

std::vector<Race> tone_races() {
  using cv::Mat;
  constexpr int kEdge = cv::BORDER_REPLICATE;
  const Rival sauvola = [mean = Mat(), spread = Mat(), samples = Mat()](const Mat& in, Mat& out) mutable {
    cv::boxFilter(in, mean, CV_32F, {25, 25}, {-1, -1}, true, kEdge);
    cv::sqrBoxFilter(in, spread, CV_32F, {25, 25}, {-1, -1}, true, kEdge);
    cv::multiply(mean, mean, samples);
    cv::absdiff(spread, samples, spread);
    cv::sqrt(spread, spread);
    spread.convertTo(spread, CV_32F, 0.4 / 255, 0.8);
    cv::multiply(mean, spread, mean);
    in.convertTo(samples, CV_32F);
    cv::compare(samples, mean, out, cv::CMP_GT);
  };
  const Rival blur_difference = [fine = Mat()](const Mat& in, Mat& out) mutable {
    cv::GaussianBlur(in, fine, {7, 7}, 1, 1, kEdge);
    cv::GaussianBlur(in, out, {19, 19}, 3, 3, kEdge);
    cv::absdiff(fine, out, out);
    out.convertTo(out, CV_8U, 4);
  };
  const Rival steps = [down = Mat()](const Mat& in, Mat& out) mutable {
    const auto moved = [&](int dx, int dy) { return in(cv::Rect(dx, dy, in.cols - 1, in.rows - 1)); };
    cv::absdiff(moved(0, 0), moved(1, 0), out);
    cv::absdiff(moved(0, 0), moved(0, 1), down);
    cv::max(out, down, out);
  };
  const PixelFormat u8{SampleType::u8, Color::gray};
  return {
      {"clahe-u8",
       u8,
       {"clahe"},
       [](const Mat& in, Mat& out) {
         cv::createCLAHE(2, {8, 8})->apply(in, out);
       }},
      {"otsu-u8",
       u8,
       {"otsu"},
       [](const Mat& in, Mat& out) { cv::threshold(in, out, 0, 255, cv::THRESH_OTSU); }},
      {"sauvola-u8", u8, {"sauvola"}, sauvola},
      {"resize:1600x",
       kRgb,
       {"resize:1600x"},
       [](const Mat& in, Mat& out) {
         cv::resize(in, out, {1600, 1067}, 0, 0, cv::INTER_AREA);
       }},
      {"blur-difference", kRgb, {"=abs(gaussian(v, 1) - gaussian(v, 3)) * 4"}, blur_difference},
      {"steps", kRgb, {"=max(abs(v - v[1,0]), abs(v - v[0,1]))"}, steps},
  };
}

bool is_wanted(const Names& wanted, const std::string& name) {
  return wanted.empty() ||
         std::ranges::any_of(wanted, [&](const std::string& start) { return name.starts_with(start); });
}

void race(Backend& backend, const std::vector<Race>& entries, const Names& wanted) {
  fmt::print("| filter | imgfilt ms | OpenCV {} ms | times faster | plain copies |\n|---|--:|--:|--:|--:|\n",
             CV_VERSION);
  Image image;
  for (const Race& entry : entries) {
    if (!is_wanted(wanted, entry.name)) continue;
    if (const Shape shape{3 * entry.side, 2 * entry.side, entry.format}; image.shape() != shape)
      image = make_image(shape, Content::smooth, 1);
    const double best = filter_ms(backend, entry.filters, image);
    const int depth = entry.format.type == SampleType::u8    ? CV_8U
                      : entry.format.type == SampleType::u16 ? CV_16U
                                                             : CV_32F;
    const cv::Mat in(2 * entry.side, 3 * entry.side, CV_MAKETYPE(depth, entry.format.channels()),
                     image.band().data, image.band().stride);
    cv::Mat out;
    const double rival = median_ms([&] { entry.opencv(in, out); });
    fmt::print("| {} | {:.1f} | {:.1f} | {:.1f} | {:.1f} |\n", entry.name, best, rival, rival / best,
               best / copy_ms(backend, image));
    std::fflush(stdout);
  }
}

void sweep(Backend& backend, const Names& wanted) {
  struct Column {
    std::string name;
    Image image;
    AlphaMode alpha;
  };
  std::vector<Column> columns;
  const auto add = [&](const char* name, SampleType type, Color color,
                       AlphaMode alpha = AlphaMode::automatic) {
    columns.push_back({name, make_image({3000, 2000, {type, color}}, Content::smooth, 1), alpha});
  };
  add("u8 grey", SampleType::u8, Color::gray);
  add("u8 RGB", SampleType::u8, Color::rgb);
  add("u8 RGBA plain", SampleType::u8, Color::rgba, AlphaMode::plain);
  add("u8 RGBA weight", SampleType::u8, Color::rgba, AlphaMode::weight);
  add("u16 RGBA plain", SampleType::u16, Color::rgba, AlphaMode::plain);
  add("u16 RGBA weight", SampleType::u16, Color::rgba, AlphaMode::weight);
  add("f32 RGBA plain", SampleType::f32, Color::rgba, AlphaMode::plain);
  add("f32 RGBA weight", SampleType::f32, Color::rgba, AlphaMode::weight);

  std::vector<std::pair<std::string, std::string>> filters;
  for (const char* name :
       {"copy", "invert", "gray", "threshold", "normalize", "u8", "f32", "sharpen", "sobel", "unsharp"}) {
    filters.emplace_back(name, name);
  }
  const auto add_sizes = [&](const char* name, std::initializer_list<int> sizes) {
    for (const int size : sizes) {
      const std::string label = fmt::format("{}:{}", name, size);
      filters.emplace_back(label, name == std::string("kernel") ? seeded_kernel(size, 1, 19) : label);
    }
  };
  add_sizes("kernel", {3, 5, 9, 15});
  add_sizes("gaussian", {1, 10});
  add_sizes("box", {3, 31});
  add_sizes("dilate", {3, 31});
  add_sizes("median", {3, 11});
  for (const char* name : {"box:31:disk",
                           "dilate:31:disk",
                           "dilate:301:disk",
                           "dilate:101x3:disk",
                           "tophat:31:disk",
                           "blackhat:41x1",
                           "median:5:disk",
                           "median:31:disk",
                           "percentile:25:3",
                           "percentile:25:15",
                           "outliers",
                           "stddev:9",
                           "stddev:31:disk",
                           "gaussian:4x1",
                           "gaussian:4x0",
                           "dog",
                           "log:2",
                           "flatten",
                           "guided",
                           "bilateral",
                           "nlmeans",
                           "deconvolve",
                           "canny",
                           "otsu",
                           "sauvola",
                           "clahe",
                           "stretch",
                           "linear",
                           "resize:25%",
                           "resize:150%",
                           "=sqrt(v * v[1,1])"})
    filters.emplace_back(name, name);

  fmt::print("| ns a sample |");
  for (const Column& column : columns) fmt::print(" {} |", column.name);
  fmt::print("\n|---|");
  for (std::size_t i = 0; i < columns.size(); ++i) fmt::print("--:|");
  for (const auto& [label, filter] : filters) {
    if (!is_wanted(wanted, label)) continue;
    fmt::print("\n| {} |", label);
    for (const Column& column : columns) {
      const Shape& shape = column.image.shape();
      const double ms = filter_ms(backend, {filter}, column.image, {.alpha = column.alpha});
      fmt::print(" {:.2f} |", 1e6 * ms / shape.row_samples() / shape.height);
    }
    std::fflush(stdout);
  }
  fmt::print("\n");
}

}  // namespace
}  // namespace imgfilt::test

int main(int argc, char** argv) {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode != "race" && mode != "windows" && mode != "tone" && mode != "sweep") {
    fmt::print(stderr, "usage: bench_kernels race|windows|tone|sweep [NAME...]\n");
    return 2;
  }
  imgfilt::limit_vectors_by_environment();
  const int threads = tbb::info::default_concurrency();
  cv::setNumThreads(threads);
  const auto backend = imgfilt::make_tbb_backend({.threads = threads});
  fmt::print("{}\n\n", backend->device());
  using namespace imgfilt::test;
  const Names wanted(argv + 2, argv + argc);
  mode == "sweep" ? sweep(*backend, wanted)
                  : race(*backend,
                         mode == "race"   ? races()
                         : mode == "tone" ? tone_races()
                                          : window_races(),
                         wanted);
}
