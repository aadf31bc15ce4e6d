#pragma once

#include "core/base/memory_budget.h"
#include "core/formats/header.h"

namespace imgfilt {

/// Enforces the limits on one page's metadata, and reserves the memory for all copies that are made of it.
class MetadataMeter {
 public:
  explicit MetadataMeter(MemoryLease& memory) : memory_(memory) {}

  /// Call this before reading more metadata. False means that a rehearsal has no room, and must skip it.
  [[nodiscard]] bool admit(std::uint64_t bytes, std::uint64_t pieces = 1);
  /// Accounts for metadata that a library has read by itself: whatever exceeds the amount admitted so far.
  [[nodiscard]] bool admit_rest(const Metadata& metadata);

 private:
  MemoryLease& memory_;
  std::uint64_t bytes_ = 0;
  std::uint64_t pieces_ = 0;
  std::uint64_t held_ = 0;  // the memory reserved for metadata that was not skipped
};

/// Throws if one page's metadata is in more pieces than the limit.
void check_piece_count(std::uint64_t pieces);

}  // namespace imgfilt
