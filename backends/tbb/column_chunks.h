#pragma once

#include <memory>

#include "backends/tbb/row_kernel.h"

namespace imgfilt::cpu {

/// Makes a stage that keeps no state, but reads more rows than the cache holds, work on many rows at a time
/// and a narrow chunk of columns after another. Each chunk then comes from memory once for all those rows.
Stage in_column_chunks(Stage stage);

}  // namespace imgfilt::cpu
