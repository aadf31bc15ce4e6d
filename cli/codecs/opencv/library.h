#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "cli/codecs/header.h"
#include "cli/codecs/raster.h"

namespace imgfilt {

struct WebpContents {
  int width = 0;
  int height = 0;
  bool animated = false;
  bool lossy = false;
};

/// What the module offers. It works on bytes, and throws a RunError with the cause.
class OpenCvLibrary {
 public:
  virtual Raster decode(std::string_view bytes) const = 0;
  /// It may change the image.
  virtual std::string encode(std::string_view extension, Band image) const = 0;

 protected:
  ~OpenCvLibrary() = default;
};

/// The module also offers libwebp: OpenCV knows nothing of WebP's container, and its lossless files lose the
/// colour of transparent pixels.
class WebpLibrary {
 public:
  virtual WebpContents inspect(std::string_view bytes) const = 0;
  virtual Raster decode_frame(std::string_view bytes, int index) const = 0;
  /// Without a quality it is lossless.
  virtual std::string encode(ConstBand image, std::optional<int> quality,
                             const std::vector<Chunk>& chunks) const = 0;

 protected:
  ~WebpLibrary() = default;
};

/// Sets the variables that OpenCV reads. Call it before any other thread starts.
void prepare_opencv_environment();

// Each loads the module on first use.
const OpenCvLibrary& opencv_library();
const WebpLibrary& webp_library();

}  // namespace imgfilt
