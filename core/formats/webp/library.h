#pragma once

#include "core/formats/header.h"

namespace imgfilt {

struct WebpContents {
  int width = 0;
  int height = 0;
  bool animated = false;
  bool lossy = false;
};

/// What the module offers. It works on bytes, and throws a RunError with the cause.
class WebpLibrary {
 public:
  virtual WebpContents inspect(std::string_view bytes) const = 0;
  virtual Raster decode(std::string_view bytes) const = 0;
  virtual Raster decode_frame(std::string_view bytes, int index) const = 0;
  /// Without a quality it is lossless.
  virtual std::string encode(ConstBand image, std::optional<int> quality,
                             const std::vector<Chunk>& chunks) const = 0;

 protected:
  ~WebpLibrary() = default;
};

}  // namespace imgfilt
