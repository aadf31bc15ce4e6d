#pragma once

#include <imgfilt/imgfilt.hpp>
#include <opencv2/core/mat.hpp>

// imgfilt for cv::Mat. A matrix of three or four channels is taken to be BGR, and so is its result.
namespace imgfilt::v1 {

/// The types of CV_8U to CV_16F, in the order of those numbers.
inline constexpr Type kMatTypes[] = {Type::u8,  Type::i8,  Type::u16, Type::i16,
                                     Type::i32, Type::f32, Type::f64, Type::f16};

/// The matrix's own samples, with its channels as the last axis.
inline View view_of(const cv::Mat& mat) {
  if (mat.depth() >= static_cast<int>(std::size(kMatTypes)))
    throw UsageError("the matrix's depth is not supported");
  View view{mat.data, kMatTypes[mat.depth()], {}};
  for (int axis = 0; axis < mat.dims; ++axis) {
    view.shape.push_back(mat.size[axis]);
    view.strides.push_back(static_cast<std::ptrdiff_t>(mat.step[axis]));
  }
  view.shape.push_back(mat.channels());
  view.strides.push_back(static_cast<std::ptrdiff_t>(mat.elemSize1()));
  view.is_bgr = mat.channels() == 3 || mat.channels() == 4;
  return view;
}

/// Makes `output` the filtered `input`, which may be the same matrix. As in OpenCV, it keeps its memory if it
/// has the result's size and type already.
inline Warnings apply(const cv::Mat& input, cv::Mat& output, const Recipe& recipe) {
  // The copy holds on to the samples, in case the output lets go of them.
  const cv::Mat source = input;  // NOLINT(performance-unnecessary-copy-initialization)
  const auto create = [&output](const std::vector<std::ptrdiff_t>& shape, Type type) {
    int depth = 0;
    for (; kMatTypes[depth] != type; ++depth) {
      if (depth + 1 == static_cast<int>(std::size(kMatTypes)))
        throw UsageError("no cv::Mat holds the result's type");
    }
    if (shape.back() > CV_CN_MAX) throw UsageError("no cv::Mat holds the result's channels");
    output.create(std::vector<int>(shape.begin(), shape.end() - 1),
                  CV_MAKETYPE(depth, static_cast<int>(shape.back())));
    return view_of(output);
  };
  Call call;
  call.out = create;
  return recipe(view_of(source), call).warnings;
}

inline cv::Mat apply(const cv::Mat& input, const std::vector<Step>& steps, const Options& options = {}) {
  cv::Mat output;
  apply(input, output, Recipe(steps, options));
  return output;
}

}  // namespace imgfilt::v1
