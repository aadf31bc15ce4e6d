#pragma once

#include "core/formats/player.h"

// The interfaces of the AVIF and HEIC modules. They work on bytes in memory, leave EXIF as the file has it,
// and throw a RunError that gives the cause.
namespace imgfilt {

struct AvifLibrary {
  std::shared_ptr<Player> (*open)(FileBytes bytes, int threads);
  /// `header.storage.bits` must be 8, 10 or 12.
  std::string (*encode)(ConstBand image, const Header& header, const Coding& coding);
};

struct HeicLibrary {
  /// The player gives pixels that are already turned upright.
  std::shared_ptr<Player> (*open)(FileBytes bytes, int threads);
};

}  // namespace imgfilt
