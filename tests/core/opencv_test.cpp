// The reference backend against an implementation that shares nothing with it.

#include "tests/support/catch.h"

#ifdef IMGFILT_HAS_IMGPROC
#include <functional>
#include <opencv2/imgproc.hpp>

#include "core/base/error.h"
#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

using Call = std::function<void(const cv::Mat& in, cv::Mat& out, int border)>;

struct Peer {
  std::string filter;
  double levels;  // that integer results may differ by
  Call call;
};

cv::Mat as_mat(Band band) {
  const int depths[] = {CV_8U, CV_16U, CV_32F};
  const auto& [width, height, format] = band.shape;
  return {height, width, CV_MAKETYPE(depths[static_cast<int>(format.type)], format.channels()), band.data,
          band.stride};
}

Call correlation(int rows, const std::vector<float>& weights) {
  return [=](const cv::Mat& in, cv::Mat& out, int border) {
    cv::filter2D(in, out, -1, cv::Mat(weights).reshape(1, rows), {-1, -1}, 0, border);
  };
}

Call morphology(int operation, int size) {
  return [=](const cv::Mat& in, cv::Mat& out, int border) {
    cv::morphologyEx(in, out, operation, cv::Mat::ones(size, size, CV_8U), {-1, -1}, 1, border,
                     cv::Scalar::all(0));
  };
}

Call gradient(int aperture) {
  return [=](const cv::Mat& in, cv::Mat& out, int border) {
    cv::Mat gx;
    cv::Mat gy;
    cv::Sobel(in, gx, CV_64F, 1, 0, aperture, 1, 0, border);
    cv::Sobel(in, gy, CV_64F, 0, 1, aperture, 1, 0, border);
    cv::magnitude(gx, gy, gx);
    gx.convertTo(out, in.depth());
  };
}

/// In f64, since OpenCV's own fixed-point weights are the coarser.
cv::Mat blurred(const cv::Mat& in, int sigma, int border) {
  const int size = 2 * sigma * (in.depth() == CV_8U ? 3 : 4) + 1;
  cv::Mat result;
  in.convertTo(result, CV_64F);
  cv::GaussianBlur(result, result, {size, size}, sigma, sigma, border);
  return result;
}

std::vector<Peer> peers() {
  using cv::Mat;
  return {
      {"emboss", 0, correlation(3, {0, 1, 0, 1, 0, -1, 0, -1, 0})},
      {"sharpen", 0, correlation(3, {0, -1, 0, -1, 5, -1, 0, -1, 0})},
      {"1 -2 3 -4; -5 6 -7 9", 0, correlation(2, {1, -2, 3, -4, -5, 6, -7, 9})},
      {"1 2 1 / 4", 1, correlation(1, {0.25, 0.5, 0.25})},  // OpenCV rounds ties to even
      {"laplacian", 0,
       [](const Mat& in, Mat& out, int border) { cv::Laplacian(in, out, -1, 1, 1, 0, border); }},
      {"sobel:x", 0,
       [](const Mat& in, Mat& out, int border) { cv::Sobel(in, out, -1, 1, 0, 3, 1, 0, border); }},
      {"scharr:y", 0,
       [](const Mat& in, Mat& out, int border) { cv::Scharr(in, out, -1, 0, 1, 1, 0, border); }},
      {"sobel", 0, gradient(3)},
      {"scharr", 0, gradient(cv::FILTER_SCHARR)},
      {"box:5", 0,
       [](const Mat& in, Mat& out, int border) {
         cv::blur(in, out, {5, 5}, {-1, -1}, border);
       }},
      {"gaussian:2", 1,
       [](const Mat& in, Mat& out, int border) { blurred(in, 2, border).convertTo(out, in.depth()); }},
      {"unsharp:1:0.5", 1,
       [](const Mat& in, Mat& out, int border) {
         cv::addWeighted(in, 1.5, blurred(in, 1, border), -0.5, 0, out, in.depth());
       }},
      {"median:5", 0,
       [](const Mat& in, Mat& out, int border) {
         cv::copyMakeBorder(in, out, 2, 2, 2, 2, border);
         cv::medianBlur(out, out, 5);
         out = out(cv::Rect(2, 2, in.cols, in.rows));
       }},
      {"erode:7", 0, morphology(cv::MORPH_ERODE, 7)},
      {"dilate", 0, morphology(cv::MORPH_DILATE, 3)},
      {"open:5", 0, morphology(cv::MORPH_OPEN, 5)},
      {"close", 0, morphology(cv::MORPH_CLOSE, 3)},
      {"tophat:7x3", 0,
       [](const Mat& in, Mat& out, int border) {
         cv::morphologyEx(in, out, cv::MORPH_TOPHAT, Mat::ones(3, 7, CV_8U), {-1, -1}, 1, border,
                          cv::Scalar::all(0));
       }},
      {"gray", 2, [](const Mat& in, Mat& out, int) { cv::cvtColor(in, out, cv::COLOR_RGB2GRAY); }},
  };
}

}  // namespace

TEST_CASE("the reference agrees with OpenCV") {
  const std::pair<Border, int> borders[] = {{Border::replicate, cv::BORDER_REPLICATE},
                                            {Border::zero, cv::BORDER_CONSTANT},
                                            {Border::reflect, cv::BORDER_REFLECT},
                                            {Border::reflect101, cv::BORDER_REFLECT_101}};
  cv::setNumThreads(0);
  for (const SampleType type : kFileTypes) {
    Image image = make_image({37, 23, {type, Color::rgb}}, Content::noise, 1);
    for (const Peer& peer : peers()) {
      for (const auto& border : borders) {
        INFO(peer.filter << " on " << name_of(type) << ", " << kBorderNames[static_cast<int>(border.first)]);
        Image ours = apply(reference_backend(), {peer.filter}, image, {border.first});
        cv::Mat theirs;
        peer.call(as_mat(image.band()), theirs, border.second);
        CHECK(cv::norm(as_mat(ours.band()), theirs, cv::NORM_INF) <= (is_integer(type) ? peer.levels : 1e-5));
      }
    }
  }
}

TEST_CASE("bilateral is within a level of OpenCV's") {
  for (const Color color : {Color::gray, Color::rgb}) {
    Image image = make_image({61, 43, {SampleType::u8, color}}, Content::smooth, 1);
    Image ours = apply(reference_backend(), {"bilateral:2:0.1"}, image);
    cv::Mat theirs;
    cv::bilateralFilter(as_mat(image.band()), theirs, 9, 25.5, 2, cv::BORDER_REPLICATE);
    CHECK(cv::norm(as_mat(ours.band()), theirs, cv::NORM_INF) <= 1);
  }
}

TEST_CASE("clahe is within a level of OpenCV's, whether or not its tiles divide the image") {
  for (const Shape shape : {gray(64, 48), gray(64, 51), gray(101, 77), gray(5, 3)}) {
    for (const auto& [tiles, limit] : {std::pair{8, 2.0}, {3, 40.0}, {2, 0.0}}) {
      CAPTURE(shape.width, shape.height, tiles);
      Image image = make_image(shape, Content::smooth, 1);
      Image ours = apply(reference_backend(), {fmt::format("clahe:{}:{}", tiles, limit)}, image);
      cv::Mat theirs;
      cv::createCLAHE(limit, {tiles, tiles})->apply(as_mat(image.band()), theirs);
      CHECK(cv::norm(as_mat(ours.band()), theirs, cv::NORM_INF) <= 1);
    }
  }
}

TEST_CASE("otsu marks the pixels that OpenCV marks") {
  for (const Content content : {Content::noise, Content::extremes, Content::smooth}) {
    for (const SampleType type : {SampleType::u8, SampleType::u16}) {
      Image image = make_image(gray(90, 70, type), content, 1);
      Image ours = apply(reference_backend(), {"otsu"}, image);
      cv::Mat theirs;
      cv::threshold(as_mat(image.band()), theirs, 0, white_of(type), cv::THRESH_BINARY | cv::THRESH_OTSU);
      CHECK(cv::norm(as_mat(ours.band()), theirs, cv::NORM_INF) == 0);
    }
  }
}

TEST_CASE("canny marks the pixels that OpenCV marks") {
  for (const Shape shape : {gray(1, 1), gray(2, 7), gray(64, 64), gray(333, 201)}) {
    for (const Content content : {Content::noise, Content::extremes, Content::smooth}) {
      for (const auto& [sigma, low, high] :
           {std::tuple{0, 0.1, 0.3}, {0, 0.0, 840.0}, {1, 0.02, 0.6}, {2, 0.0, 0.25}}) {
        const std::string filter = fmt::format("canny:{}:{}:{}", sigma, low, high);
        CAPTURE(filter, shape.width, content);
        const Image image = make_image(shape, content, 2);
        Image blurred =
            apply(reference_backend(), {sigma > 0 ? fmt::format("gaussian:{}", sigma) : "copy"}, image);
        Image ours = apply(reference_backend(), {filter}, image);
        cv::Mat theirs;
        cv::Canny(as_mat(blurred.band()), theirs, low * 255, high > 1 ? high : high * 255, 3, true);
        CHECK(cv::norm(as_mat(ours.band()), theirs, cv::NORM_INF) == 0);
      }
    }
  }
}

}  // namespace imgfilt::test
#else
TEST_CASE("the reference agrees with OpenCV") {
  imgfilt::test::report_skipped("OpenCV's imgproc is not installed");
}
#endif
