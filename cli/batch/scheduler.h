#pragma once

#include <cstddef>
#include <functional>

namespace imgfilt {

/// Calls `work` for each index in turn, up to `lanes` at a time. A thread with no file left to start helps
/// with the strips of those in progress. Work that throws MemoryBusy is tried again with less company.
void run_side_by_side(std::size_t count, int workers, const std::function<void(std::size_t index)>& work);

}  // namespace imgfilt
