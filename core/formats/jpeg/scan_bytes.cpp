#include "core/formats/jpeg/scan_bytes.h"

#include <algorithm>
#include <cstring>

#include "core/formats/jpeg/library.h"

namespace imgfilt {

ScanBytes::ScanBytes(const InputFile& file, std::uint64_t offset, int capacity, int slack)
    : file_(file),
      offset_(offset),
      slack_(slack),
      bytes_(std::make_unique_for_overwrite<std::uint8_t[]>(capacity + slack)) {}

void ScanBytes::slide(int bytes, int markers, int wanted) {
  size_ -= bytes;
  std::memmove(bytes_.get(), bytes_.get() + bytes, size_);
  markers_.erase(markers_.begin(), markers_.begin() + markers);
  for (int& marker : markers_) marker -= 8 * bytes;
  if (!has_ended_ && size_ < wanted) {
    if (offset_ >= file_.size()) throw UnusualScan();
    const std::size_t count = std::min<std::uint64_t>(wanted - size_, file_.size() - offset_);
    std::uint8_t* const start = bytes_.get() + size_;
    file_.read(offset_, start, count);
    offset_ += count;
    unstuff(start, start + count);
  }
  std::fill_n(bytes_.get() + size_, slack_, 0);
}

/// Works in place, since no byte of the file gives more than one.
void ScanBytes::unstuff(const std::uint8_t* next, const std::uint8_t* end) {
  while (next < end && !has_ended_) {
    if (escapes_ == 0) {
      const std::size_t plain = std::min<std::size_t>(as_text(next, end - next).find('\xff'), end - next);
      std::memmove(bytes_.get() + size_, next, plain);
      size_ += static_cast<int>(plain);
      if ((next += plain) == end) break;
    }
    const int code = *next++;
    const int escapes = std::exchange(escapes_, 0);
    if (code == 0xff) {
      escapes_ = std::min(escapes + 1, 2);
    } else if (code == 0 && escapes == 1) {
      bytes_[size_++] = 0xff;
    } else if (code == JPEG_EOI || code == JPEG_RST0 + next_restart_) {
      // No interval is empty. Without this test, a file of nothing but markers would fill the memory.
      if (!markers_.empty() && markers_.back() == 8 * size_) throw UnusualScan();
      markers_.push_back(8 * size_);
      next_restart_ = (next_restart_ + 1) % 8;
      has_ended_ = code == JPEG_EOI;
    } else {
      throw UnusualScan();
    }
  }
  offset_ -= end - next;
}

}  // namespace imgfilt
