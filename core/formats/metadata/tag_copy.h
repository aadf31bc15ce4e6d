#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/formats/metadata/directory.h"

namespace imgfilt {

/// Copies directories into zeroed bytes, one field at a time, so that no byte is copied unless a tag points
/// to it. Each value keeps its offset and byte order, because maker notes depend on both in undocumented
/// ways.
class TagCopy {
 public:
  struct Entry {
    std::uint16_t directory;  // the tag that points to the entry's directory, or 0 in the first
    std::uint16_t tag;
    FieldType type;
    std::uint64_t position;  // of the value
    std::string value;       // as stored; a judge may change it, but not its size
  };
  enum class Verdict : std::uint8_t { drop, keep, enter };  // `enter` follows a pointer to a directory
  using Judge = std::function<Verdict(Entry&)>;

  /// Stored offsets give `bytes[0]` the offset `base`. The first `header` bytes are copied unchanged.
  TagCopy(std::string_view bytes, bool is_big_endian, std::int64_t base, std::size_t header);

  /// Copies the directory at `position`, without its link to the next directory. Fields that point outside
  /// the bytes are dropped. Throws a RunError if the directory itself is damaged. Returns how many fields it
  /// kept.
  std::size_t copy(std::uint64_t position, const Judge& judge, std::uint16_t parent = 0, int depth = 0);
  /// After this call, a dropped field keeps its table entry, under a meaningless tag. Readers of maker notes
  /// infer the base of the offsets from the gap between the table and the first value, so the table must keep
  /// its size.
  void keep_tables() { keeps_tables_ = true; }
  /// The result ends with the last byte that was copied.
  std::string result() const { return output_.substr(0, end_); }

 private:
  bool keeps(std::string& stored, std::uint64_t at, const Judge& judge, std::uint16_t parent, int depth);
  void put(std::uint64_t position, std::string_view bytes);
  void spend(std::uint64_t bytes);

  std::string_view bytes_;
  bool big_;
  std::int64_t base_;
  bool keeps_tables_ = false;
  std::string output_;
  std::size_t end_ = 0;
  std::uint64_t room_;  // fields may all point to the same bytes, so the work has a limit
};

}  // namespace imgfilt
