#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <string>
#include <string_view>

#include "core/limits.h"

namespace imgfilt {

/// The limits of a run. The files in progress share its memory.
struct MemoryBudget {
  std::uint64_t memory = 0;
  std::int64_t pixels = limits::kDefaultPixels;
  std::atomic<std::uint64_t> memory_taken = 0;
};

/// The memory would do, but other files have it now.
struct MemoryBusy : std::exception {};

/// One page's part of the budget, which is given back with it. Ask before allocating.
class MemoryLease {
 public:
  explicit MemoryLease(MemoryBudget& budget) : budget_(budget) {}
  MemoryLease(const MemoryLease&) = delete;
  MemoryLease& operator=(const MemoryLease&) = delete;
  ~MemoryLease() { budget_.memory_taken -= taken_; }

  /// Throws unless an image may have this size.
  void admit(std::uint64_t width, std::uint64_t height) const;
  /// `purpose` is the subject of "... needs so many bytes".
  void take(std::uint64_t bytes, std::string_view purpose);
  /// What no file has taken.
  std::uint64_t spare() const;

 private:
  MemoryBudget& budget_;
  std::uint64_t taken_ = 0;
};

/// As in "1.5 GiB".
std::string describe_bytes(std::uint64_t bytes);

}  // namespace imgfilt
