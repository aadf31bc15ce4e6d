#pragma once

#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>

namespace imgfilt {

// Values as bytes, for processes that run the same build. A structure that cannot be copied as it is lists
// its fields once, in a member or a free function `members` that returns a std::tie of them.

/// `copy(address, size)` moves the bytes one way or the other.
template <class Value, class Copy>
void transfer(Value& value, const Copy& copy) {
  if constexpr (std::is_trivially_copyable_v<Value>) {
    copy(&value, sizeof value);
  } else if constexpr (requires { value.resize(0); }) {
    std::size_t size = value.size();
    copy(&size, sizeof size);
    value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename Value::value_type>) {
      if (size > 0) copy(value.data(), size * sizeof value[0]);
    } else {
      for (auto& item : value) transfer(item, copy);
    }
  } else if constexpr (requires { value.members(); }) {
    std::apply([&](auto&... member) { (transfer(member, copy), ...); }, value.members());
  } else {
    std::apply([&](auto&... member) { (transfer(member, copy), ...); }, members(value));
  }
}

template <class Value>
void append_bytes(Value& value, std::string& bytes) {
  transfer(value, [&](const void* source, std::size_t size) {
    bytes.append(static_cast<const char*>(source), size);
  });
}

/// Reads a value from the start of the bytes, and removes it from them.
template <class Value>
void take_bytes(Value& value, std::string_view& bytes) {
  transfer(value, [&](void* target, std::size_t size) {
    if (size > bytes.size()) throw std::logic_error("another process sent too few bytes");
    std::memcpy(target, bytes.data(), size);
    bytes.remove_prefix(size);
  });
}

template <class Value>
std::string to_bytes(Value value) {
  std::string bytes;
  append_bytes(value, bytes);
  return bytes;
}

template <class Value>
Value from_bytes(std::string_view bytes) {
  Value value{};
  take_bytes(value, bytes);
  return value;
}

}  // namespace imgfilt
