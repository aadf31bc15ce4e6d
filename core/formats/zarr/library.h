#pragma once

#include <cstddef>
#include <span>

namespace imgfilt {

/// What the module with Blosc exports. Each function returns the number of bytes that it made, or 0 if it
/// failed.
struct BloscLibrary {
  /// The most that a chunk grows by.
  static constexpr std::size_t kOverhead = 16;

  std::size_t (*compress)(const char* method, int level, std::size_t number_bytes,
                          std::span<const std::byte> plain, std::span<std::byte> packed);
  std::size_t (*decompress)(std::span<const std::byte> packed, std::span<std::byte> plain);
};

}  // namespace imgfilt
