#pragma once

#include <cstddef>
#include <memory>
#include <memory_resource>

#include "core/base/band.h"

namespace imgfilt {

/// Ordinary memory; large blocks ask the system for huge pages.
std::pmr::memory_resource& host_memory();

/// Owns uninitialised memory for an image, or for a strip of one.
class Image {
 public:
  Image() = default;
  explicit Image(const Shape& shape, std::pmr::memory_resource& memory = host_memory())
      : Image(shape, shape.height, memory) {}
  Image(const Shape& shape, int row_capacity, std::pmr::memory_resource& memory = host_memory());

  static std::size_t stride_for(const Shape& shape) { return round_up(shape.row_bytes(), kRowAlignment); }
  static std::size_t bytes_for(const Shape& shape, int rows) {
    return stride_for(shape) * static_cast<std::size_t>(rows) + kReadSlack;
  }

  const Shape& shape() const { return shape_; }

  /// Views the memory as holding `rows`, which must not be more than the row capacity.
  Band as_rows(Span rows);
  Band band() { return as_rows({0, row_capacity_}); }
  ConstBand as_rows(Span rows) const { return {shape_, rows, data_.get(), stride_for(shape_)}; }
  ConstBand band() const { return as_rows({0, row_capacity_}); }

 private:
  struct Release {
    std::pmr::memory_resource* memory;
    std::size_t bytes;
    void operator()(std::byte* data) const { memory->deallocate(data, bytes, kRowAlignment); }
  };

  Shape shape_;
  int row_capacity_ = 0;
  std::unique_ptr<std::byte, Release> data_{nullptr, {nullptr, 0}};
};

}  // namespace imgfilt
