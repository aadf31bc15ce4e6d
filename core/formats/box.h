#pragma once

#include <vector>

#include "core/io/input_file.h"

namespace imgfilt {

/// A part of a JPEG 2000, AVIF, HEIC or JPEG XL file, which may hold further ones.
struct Box {
  std::string type;
  std::uint64_t begin;  // of its content
  std::uint64_t end;

  std::string read(const InputFile& file) const { return file.read(begin, end - begin); }
  /// For a box that is no metadata, and has what matters at its start.
  std::string read_start(const InputFile& file) const {
    return file.read(begin, std::min<std::uint64_t>(end - begin, 256 << 10));
  }
};

/// Stops at whatever is no box.
std::vector<Box> list_boxes(const InputFile& file, std::uint64_t begin, std::uint64_t end);

}  // namespace imgfilt
