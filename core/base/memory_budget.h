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
  std::atomic<std::uint64_t> reserved = 0;  // the bytes set aside for threads and for what all files share
  std::atomic<std::uint64_t> memory_taken = reserved.load();
  /// Set only for a *rehearsal*: a dry run that finds out how much memory a refused file needs. It asks for
  /// all that the real work would, and is never refused. It touches no pixels, and really uses at most this
  /// much.
  std::optional<std::uint64_t> real_memory;
  std::atomic<std::uint64_t> most_taken = 0;  // the peak of a rehearsal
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
  /// Starts the lease of one file.
  explicit MemoryLease(MemoryBudget& budget) : budget_(budget), file_(*this) {}
  /// Starts a shorter lease within the same file's. Each thread needs one of its own.
  explicit MemoryLease(MemoryLease* outer) : budget_(outer->budget_), file_(outer->file_) {}
  MemoryLease(const MemoryLease&) = delete;
  MemoryLease& operator=(const MemoryLease&) = delete;
  ~MemoryLease();

  /// Throws unless an image may have this size.
  void admit(std::uint64_t width, std::uint64_t height, std::string_view noun = "image") const;
  /// Throws a MemoryShortage, or MemoryBusy.
  void take(std::uint64_t bytes, std::string_view purpose);
  /// Takes what the lease lacks of so many bytes, for something that grows.
  void grow_to(std::uint64_t bytes, std::string_view purpose) {
    if (bytes > taken_) take(bytes - taken_, purpose);
  }

  /// Takes memory for something that all files share. It is never given back.
  void take_for_run(std::uint64_t bytes, std::string_view purpose);
  /// The bytes that no file has taken.
  std::uint64_t spare() const;
  /// In a rehearsal, whoever has taken memory must not write to it.
  bool is_rehearsal() const { return budget_.real_memory.has_value(); }
  /// Whether a rehearsal can afford to really use this many bytes. For real work it is always true.
  bool can_hold(std::uint64_t bytes) const { return bytes <= budget_.real_memory.value_or(UINT64_MAX); }

 private:
  MemoryBudget& budget_;
  MemoryLease& file_;
  std::uint64_t taken_ = 0;
  std::atomic<std::uint64_t> taken_by_file_ = budget_.reserved.load();  // including the inner leases
};

}  // namespace imgfilt
