// What only C++ can ask of the library. tests/python covers the rest, through the Python package.

#include <sys/wait.h>
#include <unistd.h>

#include <catch2/catch.hpp>
#include <imgfilt/opencv.hpp>
#include <opencv2/imgproc.hpp>
#include <thread>

namespace {

using Catch::Contains;

cv::Mat noise(int type, int width = 130, int height = 70) {
  cv::Mat mat(height, width, type);
  cv::RNG(28).fill(mat, cv::RNG::UNIFORM, 0, 200);
  return mat;
}

bool same(const cv::Mat& one, const cv::Mat& other) {
  return one.type() == other.type() && one.size == other.size && cv::norm(one, other, cv::NORM_INF) == 0;
}

cv::Mat swapped(const cv::Mat& mat) {
  if (mat.channels() < 3) return mat;
  cv::Mat other;
  cv::cvtColor(mat, other, mat.channels() == 3 ? cv::COLOR_BGR2RGB : cv::COLOR_BGRA2RGBA);
  return other;
}

}  // namespace

TEST_CASE("a view with no strides is in C order, and its result owns its samples") {
  const std::uint8_t samples[] = {1, 2, 3, 4, 5, 9};
  const imgfilt::Result result = imgfilt::apply({samples, imgfilt::Type::u8, {2, 3}},
                                                {imgfilt::kernel("0 0 1"), imgfilt::expression("v * 2")});
  REQUIRE(result.array.shape == std::vector<std::ptrdiff_t>{2, 3});
  const auto* made = static_cast<const std::uint8_t*>(result.owner.get());
  CHECK(std::vector<int>(made, made + 6) == std::vector{4, 6, 6, 10, 18, 18});
  CHECK(imgfilt::Recipe({}).max({samples, imgfilt::Type::u8, {2, 3}}) == 9);
}

TEST_CASE("a matrix is filtered as OpenCV filters it, whole or in part, and in place") {
  const cv::Mat whole = noise(GENERATE(CV_8UC1, CV_8UC3, CV_16UC4, CV_16SC1, CV_32FC3));
  const cv::Rect part = GENERATE(cv::Rect(0, 0, 130, 70), cv::Rect(3, 5, 71, 40));
  cv::Mat expected = whole.clone();
  cv::medianBlur(whole(part).clone(), expected(part), 5);
  CHECK(same(imgfilt::apply(whole(part), {"median:5"}), expected(part)));
  cv::Mat in_place = whole(part);
  imgfilt::apply(in_place, in_place, imgfilt::Recipe({"median:5"}));
  CHECK(same(whole, expected));
}

TEST_CASE("a matrix is BGR to every filter that tells colours apart") {
  const cv::Mat bgr = noise(GENERATE(CV_8UC3, CV_8UC4, CV_32FC3));
  const imgfilt::Step step =
      GENERATE(imgfilt::Step("gray"), imgfilt::Step("canny:1:0.1:0.2"), imgfilt::Step("bilateral:1:0.2"),
               imgfilt::Step("gaussian"), imgfilt::Step("resize:50%"), imgfilt::expression("r, r - g, 0"));
  INFO(step.text);
  const cv::Mat rgb = swapped(bgr);
  imgfilt::View view = imgfilt::view_of(rgb);
  view.is_bgr = false;
  const imgfilt::Result result = imgfilt::apply(view, {step});
  const cv::Mat found = imgfilt::apply(bgr, {step});
  CHECK(same(swapped(found), cv::Mat(found.size(), found.type(), result.array.data)));
}

TEST_CASE("each kind of failure has its own exception") {
  const cv::Mat image = noise(CV_8UC1, 2000, 2000);
  CHECK_THROWS_AS(imgfilt::Recipe({"median:4"}), imgfilt::UsageError);
  CHECK_THROWS_AS(imgfilt::apply(cv::Mat(), {"median"}), imgfilt::UsageError);
  CHECK_THROWS_WITH(imgfilt::apply({image.data, imgfilt::Type::u8, {5, 5}, {1}}, {"median"}),
                    Contains("1 strides"));
  CHECK_THROWS_WITH(imgfilt::apply({nullptr, imgfilt::Type::u8, {5, 5}}, {"median"}), Contains("no data"));
  CHECK_THROWS_AS(imgfilt::apply({image.data, imgfilt::Type::u8, {-5, 5}}, {"median"}), imgfilt::UsageError);
  CHECK_THROWS_WITH(imgfilt::apply(image, {"copy"}, {.type = "u32"}), Contains("no cv::Mat"));
  CHECK_THROWS_AS(imgfilt::read("/no/such.png"), imgfilt::FileError);
  CHECK_THROWS_AS(imgfilt::apply(image, {"median:255"}, {.memory = 1000}), imgfilt::MemoryError);
  const imgfilt::Recipe slow({"nlmeans:0.1:21:101"}, {.backend = GENERATE("tbb", "scalar")});
  const cv::Mat narrow = image.reshape(1, 200'000);  // `scalar` sees a stop between two rows
  CHECK_THROWS_AS(slow(imgfilt::view_of(narrow), {.is_interrupted = [] { return true; }}),
                  imgfilt::Cancelled);
}

TEST_CASE("the child of a fork can filter, whatever the parent's other threads are doing") {
  const cv::Mat image = noise(CV_8UC3, 700, 500);
  const cv::Mat expected = imgfilt::apply(image, {"gaussian:2", "otsu"});
  const auto is_right = [&] { return same(imgfilt::apply(image, {"gaussian:2", "otsu"}), expected); };
  std::jthread other;
  if (GENERATE(false, true))
    other = std::jthread([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) is_right();
    });
  for (int round = 0; round < 20; ++round) {
    const pid_t child = fork();
    if (child == 0) alarm(60), _exit(is_right() ? 0 : 1);
    int status = -1;
    waitpid(child, &status, 0);
    REQUIRE(status == 0);
    REQUIRE(is_right());
  }
}
