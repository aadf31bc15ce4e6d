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
  std::atomic<std::uint64_t> reserved = 0;  // of the memory, for the threads and what all files share
  std::atomic<std::uint64_t> memory_taken = reserved.load();
};

/// The file would fit the limit, but other files hold the memory now.
struct MemoryBusy : std::exception {};

/// A part of the budget, which is given back when the lease ends. Ask before allocating.
class MemoryLease {
 public:
  /// For one file.
  explicit MemoryLease(MemoryBudget& budget) : budget_(budget), file_(*this) {}
  /// For a shorter time within the same file. Each thread needs one of its own.
  explicit MemoryLease(MemoryLease* outer) : budget_(outer->budget_), file_(outer->file_) {}
  MemoryLease(const MemoryLease&) = delete;
  MemoryLease& operator=(const MemoryLease&) = delete;
  ~MemoryLease();

  /// Throws unless an image may have this size.
  void admit(std::uint64_t width, std::uint64_t height, std::string_view noun = "image") const;
  /// `purpose` is the subject of "... needs so many bytes".
  void take(std::uint64_t bytes, std::string_view purpose);
  /// For what all files share. It is not given back.
  void take_for_run(std::uint64_t bytes, std::string_view purpose);
  /// What no file has taken.
  std::uint64_t spare() const;

 private:
  MemoryBudget& budget_;
  MemoryLease& file_;
  std::uint64_t taken_ = 0;
  std::atomic<std::uint64_t> taken_by_file_ = budget_.reserved.load();  // with the inner leases
};

/// As in "1.5 GiB".
std::string describe_bytes(std::uint64_t bytes);

}  // namespace imgfilt
