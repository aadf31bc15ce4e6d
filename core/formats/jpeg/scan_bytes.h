#pragma once

#include <memory>
#include <span>
#include <vector>

#include "core/io/input_file.h"

namespace imgfilt {

/// Thrown for a scan that is damaged, or so unusual that libjpeg must decide what it means.
struct UnusualScan : std::exception {};

/// A window on a scan's coded data, without the stuffed bytes and the markers.
class ScanBytes {
 public:
  /// The scan's data starts at `offset`. The window holds up to `capacity` bytes, and `slack` more can be
  /// read.
  ScanBytes(const InputFile& file, std::uint64_t offset, int capacity, int slack);

  /// Drops the first `bytes` bytes and `markers` markers, and then reads on until it has about `wanted`
  /// bytes.
  void slide(int bytes, int markers, int wanted);

  const std::uint8_t* data() const { return bytes_.get(); }
  int size() const { return size_; }
  /// The places in the window, in bits, at which the file has a marker. All but the scan's last are restart
  /// markers in their due order.
  std::span<const int> markers() const { return markers_; }
  /// Whether the marker that ends the image has been read.
  bool has_ended() const { return has_ended_; }
  /// The offset in the file of the first byte that has not been read.
  std::uint64_t offset() const { return offset_; }

 private:
  void unstuff(const std::uint8_t* next, const std::uint8_t* end);

  const InputFile& file_;
  std::uint64_t offset_;
  int slack_;
  std::unique_ptr<std::uint8_t[]> bytes_;
  int size_ = 0;
  std::vector<int> markers_;
  int next_restart_ = 0;
  int escapes_ = 0;  // how many bytes of 0xff were read last: none, one, or 2 for more
  bool has_ended_ = false;
};

}  // namespace imgfilt
