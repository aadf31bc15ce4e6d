#include "core/base/memory_budget.h"

#include <algorithm>
#include <cmath>

namespace imgfilt {
namespace {

/// Bytes as people read and type them, rounded up to a tenth of their unit.
struct Amount {
  explicit Amount(std::uint64_t exact) {
    for (; static_cast<double>(exact) >= 1024 * unit; unit *= 1024) prefixes.remove_prefix(1);
    count = std::ceil(static_cast<double>(exact) / unit * 10) / 10;
  }

  std::uint64_t bytes() const { return static_cast<std::uint64_t>(count * unit); }
  std::string text() const { return fmt::format("{:.1f} {}iB", count, prefixes[0]); }

  double unit = 1024;
  std::string_view prefixes = "KMGTPE";
  double count;
};

}  // namespace

MemoryShortage::MemoryShortage(std::string purpose, std::uint64_t needed, std::uint64_t limit)
    : RunError(fmt::format("{} needs {}, past the memory limit of {}", purpose, Amount(needed).text(),
                           Amount(limit).text()),
               Hint::raise_memory_limit),
      purpose(std::move(purpose)),
      needed(Amount(needed).bytes()) {}

MemoryLease::~MemoryLease() {
  budget_.memory_taken -= taken_;
  file_.taken_by_file_ -= taken_;
}

void MemoryLease::admit(std::uint64_t width, std::uint64_t height, std::string_view noun) const {
  if (width == 0 || height == 0) throw RunError("the file is damaged: its size is {}x{}", width, height);
  if (std::max(width, height) > limits::kImageSide)
    throw RunError("the image is {}x{}; the limit is {} pixels a side", width, height, limits::kImageSide);
  if (width * height > static_cast<std::uint64_t>(budget_.pixels)) {
    throw RunError(
        fmt::format("the {} is {}x{}, past the limit of {} pixels", noun, width, height, budget_.pixels),
        Hint::raise_pixel_limit);
  }
}

void MemoryLease::take(std::uint64_t bytes, std::string_view purpose) {
  if (is_rehearsal()) {
    budget_.most_taken = std::max<std::uint64_t>(budget_.most_taken, budget_.memory_taken += bytes);
  } else if (bytes > budget_.memory - file_.taken_by_file_) {
    throw MemoryShortage(std::string(purpose), file_.taken_by_file_ + bytes, budget_.memory);
  } else {
    std::uint64_t before = budget_.memory_taken;
    do {
      if (bytes > budget_.memory - before) throw MemoryBusy();
    } while (!budget_.memory_taken.compare_exchange_weak(before, before + bytes));
  }
  taken_ += bytes;
  file_.taken_by_file_ += bytes;
}

void MemoryLease::take_for_run(std::uint64_t bytes, std::string_view purpose) {
  take(bytes, purpose);
  taken_ -= bytes;
  budget_.reserved += bytes;
}

std::uint64_t MemoryLease::spare() const {
  return budget_.memory - std::min<std::uint64_t>(budget_.memory_taken, budget_.memory);
}

}  // namespace imgfilt
