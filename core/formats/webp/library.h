#pragma once

#include "core/formats/player.h"

namespace imgfilt {

/// One frame, held as the complete still WebP file that `compress` returns.
struct WebpFrame {
  std::string bytes;
  int milliseconds = 0;
};

/// The libwebp module's interface. It works on bytes in memory, and throws a RunError that gives the cause.
class WebpLibrary {
 public:
  /// The player's header has no metadata.
  virtual std::shared_ptr<Player> open(FileBytes bytes) const = 0;
  /// Compression is lossless if `quality` is empty.
  virtual std::string compress(ConstBand image, std::optional<int> quality) const = 0;
  /// Builds the file, which is an animation if there are several frames.
  virtual std::string assemble(const std::vector<WebpFrame>& frames, int plays,
                               const std::vector<Chunk>& chunks) const = 0;

 protected:
  ~WebpLibrary() = default;
};

}  // namespace imgfilt
