#include "core/image/band.h"

#include <cstring>

namespace imgfilt {

void copy_rows(ConstBand source, Band target) {
  for (int y = target.rows.begin; y < target.rows.end; ++y) {
    std::memcpy(target.row(y), source.row(y), target.shape.row_bytes());
  }
}

}  // namespace imgfilt
