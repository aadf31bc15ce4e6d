#pragma once

#include <vector>

#include "core/io/input_file.h"

namespace imgfilt {

/// A box is the unit of a JPEG 2000, AVIF, HEIC or JPEG XL file. It may contain further boxes.
struct Box {
  std::string type;
  std::uint64_t begin;  // the offset of the content, after the box's header
  std::uint64_t end;

  std::string read(const InputFile& file) const { return file.read(begin, end - begin); }
  /// Reads at most `limit` bytes. This suits a box that is not metadata and has its important fields first.
  std::string read_start(const InputFile& file, std::uint64_t limit = 256 << 10) const {
    return file.read(begin, std::min(end - begin, limit));
  }
};

/// Lists the boxes between two offsets. The list ends at the first bytes that are not a valid box.
std::vector<Box> list_boxes(const InputFile& file, std::uint64_t begin, std::uint64_t end);

}  // namespace imgfilt
