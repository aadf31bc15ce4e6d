#include <climits>
#include <opencv2/core/utils/logger.hpp>
#include <opencv2/imgcodecs.hpp>

#include "core/formats/opencv/library.h"

namespace imgfilt {
namespace {

/// OpenCV stores colours in BGR order.
void swap_red_and_blue(Band band) {
  const int channels = band.shape.format.channels();
  if (channels < 3) return;
  with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      Sample* pixel = band.row<Sample>(y);
      for (int x = 0; x < band.shape.width; ++x, pixel += channels) std::swap(pixel[0], pixel[2]);
    }
  });
}

/// Returns an empty matrix on failure, which OpenCV itself reports in several ways.
cv::Mat try_decode(const void* bytes, std::size_t size) {
  if (size > INT_MAX) throw RunError("the limit for a file of this format is 2 GiB; use TIFF or PNG");
  try {
    return cv::imdecode(cv::Mat(1, static_cast<int>(size), CV_8U, const_cast<void*>(bytes)),
                        cv::IMREAD_UNCHANGED);
  } catch (const cv::Exception&) {
    return {};
  }
}

// OpenCV would print its own error messages, which do not name the file, so loading the module silences it.
[[maybe_unused]] const auto former_log_level =
    cv::utils::logging::setLogLevel(cv::utils::logging::LOG_LEVEL_SILENT);

Raster decode(std::string_view bytes) {
  const auto image = std::make_shared<cv::Mat>(try_decode(bytes.data(), bytes.size()));
  if (image->empty() || image->channels() > kMaxChannels)
    throw RunError("OpenCV cannot read it: the file is damaged, truncated, or of a rare kind");
  const int depth = image->depth();
  const SampleType type = depth == CV_8U    ? SampleType::u8
                          : depth == CV_16U ? SampleType::u16
                                            : SampleType::f32;
  if (type == SampleType::f32 && depth != CV_32F) image->convertTo(*image, CV_32F);
  const Band band{{image->cols, image->rows, {type, color_with_channels(image->channels())}},
                  {0, image->rows},
                  reinterpret_cast<std::byte*>(image->data),
                  image->step};
  swap_red_and_blue(band);
  return {band, image};
}

std::string encode(std::string_view extension, Band image) {
  constexpr int kDepths[] = {CV_8U, CV_16U, CV_32F};
  const PixelFormat format = image.shape.format;
  swap_red_and_blue(image);
  const cv::Mat matrix(image.shape.height, image.shape.width,
                       CV_MAKETYPE(kDepths[static_cast<int>(format.type)], format.channels()), image.data,
                       image.stride);
  std::vector<uchar> bytes;
  try {
    if (!cv::imencode(fmt::format(".{}", extension), matrix, bytes)) bytes.clear();
  } catch (const cv::Exception&) {
    bytes.clear();
  }
  // OpenCV writes through a temporary file and ignores a full disk, so the result is decoded as a check.
  if (bytes.empty() || try_decode(bytes.data(), bytes.size()).empty())
    throw RunError("OpenCV could not encode it; see that the temporary folder (TMPDIR) has room");
  return {bytes.begin(), bytes.end()};
}

const OpenCvLibrary library{decode, encode};

}  // namespace

extern "C" const OpenCvLibrary* const imgfilt_opencv_library = &library;

}  // namespace imgfilt
