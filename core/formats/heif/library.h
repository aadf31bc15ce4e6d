#pragma once

#include "core/formats/player.h"

// What the two modules offer. They work on bytes, leave EXIF as the file has it, and throw a RunError with
// the cause.
namespace imgfilt {

class AvifLibrary {
 public:
  virtual std::shared_ptr<Player> open(FileBytes bytes, int threads) const = 0;
  /// The header's `bits` are 8, 10 or 12.
  virtual std::string encode(ConstBand image, const Header& header, const Coding& coding) const = 0;

 protected:
  ~AvifLibrary() = default;
};

class HeicLibrary {
 public:
  /// Its pixels are upright.
  virtual std::shared_ptr<Player> open(FileBytes bytes, int threads) const = 0;

 protected:
  ~HeicLibrary() = default;
};

}  // namespace imgfilt
