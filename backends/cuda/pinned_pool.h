#pragma once

#include <cstddef>
#include <list>
#include <map>
#include <memory_resource>
#include <mutex>

namespace imgfilt::cuda {

/// Page-locked memory, which the GPU copies from and to directly. Locking pages is slow and stalls every
/// other thread's calls, so it is done for large slabs, which then serve strips and files of any size.
///
/// The slabs are the process's own memory, so they stay usable on the CPU if the device fails.
class PinnedPool final : public std::pmr::memory_resource {
 public:
  static constexpr std::size_t kSlabBytes = std::size_t{8} << 20;

  explicit PinnedPool(int device) : device_(device) {}

 private:
  class Slab {
   public:
    Slab(std::size_t bytes, int device);
    Slab(const Slab&) = delete;
    Slab& operator=(const Slab&) = delete;
    ~Slab();

    /// The first gap that is large enough, or null.
    void* take(std::size_t bytes);
    /// False if the block is another slab's.
    bool give_back(void* data) { return lent_.erase(static_cast<std::byte*>(data)) > 0; }
    bool is_idle() const { return lent_.empty(); }
    std::size_t size() const { return size_; }

   private:
    std::size_t size_;
    int device_;
    std::byte* data_;
    bool is_pinned_;
    std::map<std::byte*, std::size_t> lent_;
  };

  void* do_allocate(std::size_t bytes, std::size_t alignment) override;
  void do_deallocate(void* data, std::size_t bytes, std::size_t alignment) override;
  bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

  int device_;
  std::mutex mutex_;
  std::list<Slab> slabs_;
};

}  // namespace imgfilt::cuda
