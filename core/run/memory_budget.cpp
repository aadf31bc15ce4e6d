#include "core/run/memory_budget.h"

#include <algorithm>

#include "core/error.h"

namespace imgfilt {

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
  if (bytes > budget_.memory - file_.taken_by_file_) {
    throw RunError(fmt::format("{} needs {}, past the memory limit of {}", purpose,
                               describe_bytes(file_.taken_by_file_ + bytes), describe_bytes(budget_.memory)),
                   Hint::raise_memory_limit);
  }
  std::uint64_t before = budget_.memory_taken;
  do {
    if (bytes > budget_.memory - before) throw MemoryBusy();
  } while (!budget_.memory_taken.compare_exchange_weak(before, before + bytes));
  taken_ += bytes;
  file_.taken_by_file_ += bytes;
}

void MemoryLease::take_for_run(std::uint64_t bytes, std::string_view purpose) {
  take(bytes, purpose);
  taken_ -= bytes;
  budget_.reserved += bytes;
}

std::uint64_t MemoryLease::spare() const { return budget_.memory - budget_.memory_taken; }

std::string describe_bytes(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  auto amount = static_cast<double>(bytes) / 1024;
  std::string_view prefixes = "KMGTPE";
  for (; amount >= 1024; amount /= 1024) prefixes.remove_prefix(1);
  return fmt::format("{:.1f} {}iB", amount, prefixes[0]);
}

}  // namespace imgfilt
