#pragma once

#include <mutex>
#include <vector>

#include "core/base/memory_budget.h"
#include "core/io/descriptor.h"

namespace imgfilt {

/// Keeps lists for later: in memory up to a limit, and from then on in a temporary file. Several threads may
/// use it at once.
class Spill {
 public:
  template <class Item>
  struct Kept {
    std::vector<Item> items;  // unless they are in the file
    std::uint64_t offset = 0;
    std::size_t count = 0;
  };

  /// By default it keeps as much in memory as a small image takes.
  explicit Spill(MemoryLease& memory, std::optional<std::uint64_t> most_in_memory = {});

  template <class Item>
  Kept<Item> keep(std::vector<Item> items) {
    const std::size_t count = items.size();
    if (admit(items.capacity() * sizeof(Item))) return {std::move(items), 0, count};
    return {{}, append(items.data(), count * sizeof(Item)), count};
  }

  /// Some of the items. If they are in the file, they are read into `room`.
  template <class Item>
  const Item* view(const Kept<Item>& kept, std::size_t first, std::size_t count,
                   std::vector<Item>& room) const {
    if (!kept.items.empty()) return kept.items.data() + first;
    room.resize(count);
    read_file(kept.offset + first * sizeof(Item), room.data(), count * sizeof(Item));
    return room.data();
  }

  template <class Item>
  std::vector<Item> read(const Kept<Item>& kept) const {
    if (!kept.items.empty()) return kept.items;
    std::vector<Item> items;
    view(kept, 0, kept.count, items);
    return items;
  }

 private:
  bool admit(std::size_t bytes);
  std::uint64_t append(const void* data, std::size_t bytes);
  void read_file(std::uint64_t offset, void* target, std::size_t bytes) const;

  std::mutex mutex_;
  MemoryLease memory_;
  std::uint64_t room_;  // that is left in memory
  bool yields_;         // it leaves the last of the memory to work that cannot use a file
  Descriptor file_;
  std::uint64_t file_bytes_ = 0;
};

}  // namespace imgfilt
