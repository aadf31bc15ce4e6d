#pragma once

#include "core/formats/player.h"

// The interfaces of the AVIF and HEIC modules. They work on bytes in memory, leave EXIF as the file has it,
// and throw a RunError that gives the cause.
namespace imgfilt {

class AvifLibrary {
 public:
  virtual std::shared_ptr<Player> open(FileBytes bytes, int threads) const = 0;
  /// `header.storage.bits` must be 8, 10 or 12.
  virtual std::string encode(ConstBand image, const Header& header, const Coding& coding) const = 0;

 protected:
  ~AvifLibrary() = default;
};

class HeicLibrary {
 public:
  /// The player gives pixels that are already turned upright.
  virtual std::shared_ptr<Player> open(FileBytes bytes, int threads) const = 0;

 protected:
  ~HeicLibrary() = default;
};

}  // namespace imgfilt
