#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.h"
#include "core/base/limits.h"

namespace imgfilt {

/// The limits of a run. The files in progress share its memory.
struct MemoryBudget {
  std::uint64_t memory = 0;
  std::int64_t pixels = limits::kDefaultPixels;
  std::atomic<std::uint64_t> reserved = 0;  // of the memory, for the threads and what all files share
  std::atomic<std::uint64_t> memory_taken = reserved.load();
  /// Set for a rehearsal, which finds out how much a refused file needs. It takes all that the real work
  /// would, and is refused nothing. But it touches no pixels, and really holds no more than this.
  std::optional<std::uint64_t> real_memory;
  std::atomic<std::uint64_t> most_taken = 0;  // by a rehearsal
};

/// The file does not fit the limit, even alone.
struct MemoryShortage : RunError {
  /// `purpose` is the subject of "... needs so many bytes".
  MemoryShortage(std::string purpose, std::uint64_t needed, std::uint64_t limit);

  std::string purpose;
  std::uint64_t needed;  // rounded up to the amount that the message names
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
  /// Throws a MemoryShortage, or MemoryBusy.
  void take(std::uint64_t bytes, std::string_view purpose);
  /// For what all files share. It is not given back.
  void take_for_run(std::uint64_t bytes, std::string_view purpose);
  /// What no file has taken.
  std::uint64_t spare() const;
  /// In a rehearsal, whoever has taken memory must not write to it.
  bool is_rehearsal() const { return budget_.real_memory.has_value(); }
  /// Whether a rehearsal may write to so many bytes all the same. Real work always may.
  bool can_hold(std::uint64_t bytes) const { return bytes <= budget_.real_memory.value_or(UINT64_MAX); }

 private:
  MemoryBudget& budget_;
  MemoryLease& file_;
  std::uint64_t taken_ = 0;
  std::atomic<std::uint64_t> taken_by_file_ = budget_.reserved.load();  // with the inner leases
};

}  // namespace imgfilt
