#pragma once

#include <optional>

#include "core/formats/png/run_code.h"
#include "core/formats/png/scanlines.h"

namespace imgfilt {

/// If the run coder suits the block, filters the scanlines for it and returns its code. Otherwise the block
/// needs ISA-L, which looks for matches and is several times slower on a photograph.
std::optional<RunCode> filter_for_run_coder(Scanlines& lines);

}  // namespace imgfilt
