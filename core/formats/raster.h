#pragma once

#include <memory>

#include "core/image/band.h"

namespace imgfilt {

/// Rows that are not aligned as an Image's are, with whatever owns them.
struct Raster {
  Band band;
  std::shared_ptr<void> owner;
};

}  // namespace imgfilt
