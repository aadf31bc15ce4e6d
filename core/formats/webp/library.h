#pragma once

#include "core/formats/player.h"

namespace imgfilt {

/// One frame, held as the complete still WebP file that `compress` returns.
struct WebpFrame {
  std::string bytes;
  int milliseconds = 0;
};

/// The libwebp module's interface. It works on bytes in memory, and throws a RunError that gives the cause.
struct WebpLibrary {
  /// The player's header has no metadata.
  std::shared_ptr<Player> (*open)(FileBytes bytes);
  /// Compression is lossless if `quality` is empty.
  std::string (*compress)(ConstBand image, std::optional<int> quality);
  /// Builds the file, which is an animation if there are several frames.
  std::string (*assemble)(const std::vector<WebpFrame>& frames, int plays, const std::vector<Chunk>& chunks);
};

}  // namespace imgfilt
