#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/io/input_file.h"

namespace imgfilt {

static_assert(std::endian::native == std::endian::little, "the codecs take samples to be little-endian");

/// The unsigned number of `size` bytes at `offset`, which must lie within `bytes`.
inline std::uint64_t load_number(std::string_view bytes, std::size_t offset, std::size_t size, bool big) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw_damaged("a header is too short");
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size; ++i)
    value = value << 8 | static_cast<std::uint8_t>(bytes[offset + (big ? i : size - 1 - i)]);
  return value;
}

inline std::uint32_t load_big(std::string_view bytes, std::size_t offset, std::size_t size) {
  return static_cast<std::uint32_t>(load_number(bytes, offset, size, true));
}

inline std::uint32_t load_little(std::string_view bytes, std::size_t offset, std::size_t size) {
  return static_cast<std::uint32_t>(load_number(bytes, offset, size, false));
}

inline std::string number_bytes(std::uint64_t value, std::size_t size, bool big) {
  std::string bytes(size, 0);
  for (std::size_t i = 0; i < size; ++i) bytes[big ? size - 1 - i : i] = static_cast<char>(value >> (8 * i));
  return bytes;
}

inline std::string big_bytes(std::uint64_t value, std::size_t size) {
  return number_bytes(value, size, true);
}

inline std::string little_bytes(std::uint64_t value, std::size_t size) {
  return number_bytes(value, size, false);
}

/// These casts convert between strings and the byte pointers that C libraries use.
inline std::uint8_t* unsigned_data(std::string& bytes) {
  return reinterpret_cast<std::uint8_t*>(bytes.data());
}

inline const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

inline std::string_view as_text(const void* data, std::size_t size) {
  return {static_cast<const char*>(data), size};
}

}  // namespace imgfilt
