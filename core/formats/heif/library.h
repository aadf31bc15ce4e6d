#pragma once

#include "core/formats/heif/coding.h"
#include "core/formats/heif/transforms.h"
#include "core/formats/player.h"

// The interfaces of the AVIF and HEIC modules. They work on bytes in memory, leave EXIF as the file has it,
// and throw a RunError that gives the cause.
namespace imgfilt {

/// What the container says of the primary image, and not every version of the libraries reports.
struct PrimaryItem {
  bool is_grid = false;
  bool has_shuffled_tiles = false;  // a grid's tiles do not lie in the order in which the file lists them
  HevcColor hevc;
  bool is_lossless_av1 = false;
  std::optional<CleanAperture> aperture;
  std::optional<Resolution> aspect;
  int turns = 0;  // these two are as `orientation_after` takes them
  int mirror = 0;
};

struct AvifLibrary {
  std::shared_ptr<Player> (*open)(FileBytes bytes, const PrimaryItem& item, int threads);
  /// `header.storage.bits` must be 8, 10 or 12.
  std::string (*encode)(ConstBand image, const Header& header, const Coding& coding);
};

struct HeicLibrary {
  std::shared_ptr<Player> (*open)(FileBytes bytes, const PrimaryItem& item, int threads);
};

}  // namespace imgfilt
