#include "core/io/spill.h"

#include <unistd.h>

#include "core/io/store.h"

namespace imgfilt {
namespace {

template <class Call, class Byte>
void transfer_all(Call call, int file, Byte* data, std::size_t bytes, std::uint64_t offset) {
  for (std::size_t done = 0; done < bytes;) {
    const ssize_t more = call(file, data + done, bytes - done, static_cast<off_t>(offset + done));
    if (more <= 0) throw_system_error("cannot keep an intermediate result in a temporary file (TMPDIR)");
    done += static_cast<std::size_t>(more);
  }
}

}  // namespace

Spill::Spill(MemoryLease& memory, std::optional<std::uint64_t> most_in_memory)
    : memory_(&memory),
      room_(most_in_memory.value_or(small_bytes(memory.spare()))),
      yields_(!most_in_memory) {}

bool Spill::admit(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  if (bytes > room_ || (yields_ && bytes > memory_.spare() / 2)) return false;
  memory_.take(bytes, "keeping an intermediate result");
  room_ -= bytes;
  return true;
}

std::uint64_t Spill::append(const void* data, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  if (!file_) file_ = open_scratch_file();
  const std::uint64_t offset = std::exchange(file_bytes_, file_bytes_ + bytes);
  lock.unlock();
  transfer_all(pwrite, file_.get(), static_cast<const char*>(data), bytes, offset);
  return offset;
}

void Spill::read_file(std::uint64_t offset, void* target, std::size_t bytes) const {
  if (bytes > 0) transfer_all(pread, file_.get(), static_cast<char*>(target), bytes, offset);
}

}  // namespace imgfilt
