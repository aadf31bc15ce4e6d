#include "core/base/image.h"

#include <new>
#include <stdexcept>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace imgfilt {
namespace {

class HostMemory final : public std::pmr::memory_resource {
  static constexpr std::size_t kHugePage = std::size_t{2} << 20;

  // A huge page becomes resident as a whole, so use them only for blocks of several pages.
  static bool is_huge(std::size_t bytes) { return bytes >= 4 * kHugePage; }

  /// Before glibc 2.38, a freed aligned block is too small for the next request of the same size, so a long
  /// stack of slices would grow the heap at each slice. This function therefore aligns the data within a
  /// plain block, and stores the block's address just before the data.
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    const std::size_t step = std::max(is_huge(bytes) ? kHugePage : alignment, sizeof(void*));
    auto* block = static_cast<std::byte*>(::operator new(bytes + step));
    std::byte* data = block + step - reinterpret_cast<std::uintptr_t>(block) % step;
    reinterpret_cast<void**>(data)[-1] = block;
#ifdef __linux__
    if (is_huge(bytes)) madvise(data, bytes, MADV_HUGEPAGE);
#endif
    return data;
  }

  void do_deallocate(void* data, std::size_t /*bytes*/, std::size_t /*alignment*/) override {
    ::operator delete(static_cast<void**>(data)[-1]);
  }

  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }
};

}  // namespace

std::pmr::memory_resource& host_memory() {
  static HostMemory memory;
  return memory;
}

Image::Image(const Shape& shape, int row_capacity, std::pmr::memory_resource& memory)
    : shape_(shape), row_capacity_(row_capacity) {
  const std::size_t bytes = bytes_for(shape, row_capacity);
  data_ = {static_cast<std::byte*>(memory.allocate(bytes, kRowAlignment)), {&memory, bytes}};
}

Band Image::as_rows(Span rows) {
  if (rows.size() > row_capacity_) throw std::logic_error("a band is taller than its buffer");
  return {shape_, rows, data_.get(), stride_for(shape_)};
}

}  // namespace imgfilt
