#pragma once

#include "core/base/memory_budget.h"
#include "core/formats/header.h"

namespace imgfilt {

/// Holds the metadata of one page to its limits, and takes the memory for all copies that are made of it.
class MetadataMeter {
 public:
  explicit MetadataMeter(MemoryLease& memory) : memory_(memory) {}

  /// Call it before reading so much more, and skip that if it returns false: a rehearsal has no room for it.
  [[nodiscard]] bool admit(std::uint64_t bytes, std::uint64_t pieces = 1);
  /// For what a library has read unasked. It counts whatever the metadata has beyond the amount so far.
  [[nodiscard]] bool admit_rest(const Metadata& metadata);

 private:
  MemoryLease& memory_;
  std::uint64_t bytes_ = 0;
  std::uint64_t pieces_ = 0;
  std::uint64_t held_ = 0;  // memory, for what was not skipped
};

/// Throws if one page's metadata is in more pieces than the limit.
void check_piece_count(std::uint64_t pieces);

}  // namespace imgfilt
