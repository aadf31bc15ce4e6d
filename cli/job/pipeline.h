#pragma once

#include <functional>

#include "cli/job/engine.h"
#include "cli/job/outcome.h"
#include "core/formats/codec.h"
#include "core/formats/conversion.h"

namespace imgfilt {

/// Where filtered rows go, and in what form.
struct Outlet {
  BlockSink& sink;
  PixelFormat format;
  int block_rows = 0;  // 0: any height
  AlphaChange alpha_change = AlphaChange::none;
  /// Sees each strip as the filters left it, on any thread.
  std::function<void(ConstBand)> inspect;
};

/// One trip of a page's rows through a chain.
struct Pass {
  Engine& engine;
  Backend& backend;
  const Graph& chain;
  RowSource& source;
  Outlet outlet;
  MemoryLease& memory;
  StageTimes& times;  // added to
  std::function<void(double fraction_of_page)> advance;
};

/// Decodes, filters and encodes different strips at the same time, in memory that does not grow with height.
void run_pass(const Pass& pass);

}  // namespace imgfilt
