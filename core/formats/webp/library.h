#pragma once

#include "core/formats/player.h"

namespace imgfilt {

/// A whole file of one picture, as `compress` makes it.
struct WebpFrame {
  std::string bytes;
  int milliseconds = 0;
};

/// What the module offers. It works on bytes, and throws a RunError with the cause.
class WebpLibrary {
 public:
  /// Its header lacks the metadata.
  virtual std::shared_ptr<Player> open(FileBytes bytes) const = 0;
  /// Without a quality it is lossless.
  virtual std::string compress(ConstBand image, std::optional<int> quality) const = 0;
  /// Several frames make an animation.
  virtual std::string assemble(const std::vector<WebpFrame>& frames, int plays,
                               const std::vector<Chunk>& chunks) const = 0;

 protected:
  ~WebpLibrary() = default;
};

}  // namespace imgfilt
