#pragma once

#include <memory>

#include "backends/tbb/compiler/vector_loop.h"

namespace imgfilt::cpu {

/// The machine code of a VectorLoop. Its memory is executable, and is never writable at the same time.
struct MachineCode {
  /// `data` is aligned, and holds the loop's slots, then its pointers, and then room for the values that the
  /// registers cannot hold. The function moves the pointers on. It also fetches the bytes from `upcoming` on
  /// into the cache. With `streams`, the output passes the caches by.
  using Function = void(std::byte* data, std::byte* output, std::int64_t turns, bool streams,
                        const std::byte* upcoming);

  /// Returns null if this is no x86 processor, or if the system forbids generated code. Recent loops are
  /// remembered.
  static std::shared_ptr<const MachineCode> of(const VectorLoop& loop);

  Function* function = nullptr;
  std::size_t data_bytes = 0;
  std::shared_ptr<void> owner;
};

}  // namespace imgfilt::cpu
