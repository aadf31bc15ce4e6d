// Device and pinned memory, and copies between them.

#include <sanitizer/asan_interface.h>

#include <cstring>
#include <map>
#include <new>

#include "tests/cuda_emulation/runtime/internals.h"

namespace emulation {
namespace {

constexpr std::align_val_t kAlignment{256};

class Blocks {
 public:
  void add(const void* data, std::size_t bytes) {
    sizes_[data] = bytes;
    ++counts().allocations;
    ++counts().live_resources;
  }

  /// Gives the block's size. It waits for the device, as the real calls do.
  std::size_t remove(const void* data) {
    finish_all_streams();
    const auto block = sizes_.extract(data);
    if (block.empty()) report_fault("freeing memory that is not allocated, or is of the other kind");
    return block.mapped();
  }

  bool holds(const void* data, std::size_t bytes) const {
    auto block = sizes_.upper_bound(data);
    if (block == sizes_.begin()) return false;
    --block;
    return reinterpret_cast<std::uintptr_t>(data) + bytes <=
           reinterpret_cast<std::uintptr_t>(block->first) + block->second;
  }

  void set_open(bool open) const {
    for (const auto& [data, bytes] : sizes_)
      (open ? __asan_unpoison_memory_region : __asan_poison_memory_region)(data, bytes);
  }

 private:
  std::map<const void*, std::size_t> sizes_;
};

Blocks device_blocks;
Blocks pinned_blocks;

struct Copy {
  void* to;
  std::size_t to_pitch;
  const void* from;
  std::size_t from_pitch;
  std::size_t row_bytes;
  std::size_t rows;
  cudaMemcpyKind kind;

  bool ends_in(const Blocks& blocks) const { return blocks.holds(to, to_pitch * (rows - 1) + row_bytes); }
  bool starts_in(const Blocks& blocks) const {
    return blocks.holds(from, from_pitch * (rows - 1) + row_bytes);
  }

  cudaError_t queue_on(cudaStream_t stream) const {
    if (row_bytes > min(to_pitch, from_pitch) || ends_in(device_blocks) == (kind == cudaMemcpyDeviceToHost) ||
        starts_in(device_blocks) == (kind == cudaMemcpyHostToDevice)) {
      return cudaErrorInvalidValue;
    }
    counts().copied_bytes += row_bytes * rows;
    queue(stream, [*this] {
      for (std::size_t y = 0; y < rows; ++y)
        std::memcpy(static_cast<char*>(to) + y * to_pitch, static_cast<const char*>(from) + y * from_pitch,
                    row_bytes);
      if (controls().spoils_results && kind == cudaMemcpyDeviceToHost)
        static_cast<char*>(to)[(rows - 1) * to_pitch + row_bytes - 1] ^= 1;
    });
    return cudaSuccess;
  }
};

}  // namespace

void set_device_memory_open(bool open) { device_blocks.set_open(open); }

void fill_with_junk(void* data, std::size_t bytes) {
  // A new value each time, so that no result can be left over from an earlier run.
  static unsigned next = 0;
  std::memset(data, static_cast<int>(1 + ++next * 37 % 255), bytes);
}

}  // namespace emulation

using namespace emulation;

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  return call(__func__, [&] {
    *total_bytes = controls().memory_bytes;
    *free_bytes = *total_bytes - counts().device_bytes;
    return cudaSuccess;
  });
}

cudaError_t cudaMalloc(void** data, std::size_t bytes) {
  return call(__func__, [&] {
    if (counts().device_bytes + bytes > controls().memory_bytes) return cudaErrorMemoryAllocation;
    counts().device_bytes += bytes;
    *data = ::operator new(bytes, kAlignment);
    if (!controls().only_counts) fill_with_junk(*data, bytes);
    device_blocks.add(*data, bytes);
    __asan_poison_memory_region(*data, bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* data) {
  return release([&] {
    counts().device_bytes -= device_blocks.remove(data);
    ::operator delete(data, kAlignment);
  });
}

cudaError_t cudaHostRegister(void* data, std::size_t bytes, unsigned /*flags*/) {
  return call(__func__, [&] {
    pinned_blocks.add(data, bytes);
    return cudaSuccess;
  });
}

cudaError_t cudaHostUnregister(void* data) {
  return release([&] { pinned_blocks.remove(data); });
}

cudaError_t cudaMemsetAsync(void* data, int value, std::size_t bytes, cudaStream_t stream) {
  return call(__func__, [&] {
    if (!device_blocks.holds(data, bytes)) return cudaErrorInvalidValue;
    queue(stream, [=] { std::memset(data, value, bytes); });
    return cudaSuccess;
  });
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call(__func__, [&] { return Copy{to, bytes, from, bytes, bytes, 1, kind}.queue_on(stream); });
}

cudaError_t cudaMemcpy2DAsync(void* to, std::size_t to_pitch, const void* from, std::size_t from_pitch,
                              std::size_t row_bytes, std::size_t rows, cudaMemcpyKind kind,
                              cudaStream_t stream) {
  return call(__func__, [&] {
    const Copy copy{to, to_pitch, from, from_pitch, row_bytes, rows, kind};
    if (!copy.starts_in(pinned_blocks) && !copy.ends_in(pinned_blocks)) ++counts().unpinned_row_copies;
    if (kind == cudaMemcpyHostToDevice) counts().uploaded_rows += rows;
    return copy.queue_on(stream);
  });
}
