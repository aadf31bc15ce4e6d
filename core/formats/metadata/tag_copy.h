#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "core/formats/metadata/directory.h"

namespace imgfilt {

/// Writes directories anew into blank bytes, one field at a time, so that nothing passes unless a tag points
/// to it. Each value keeps its place and byte order, because maker notes count on both in ways that only
/// their makers know.
class TagCopy {
 public:
  struct Entry {
    std::uint16_t directory;  // the tag that points to the entry's own, or 0 in the first
    std::uint16_t tag;
    FieldType type;
    std::uint64_t position;  // of the value
    std::string value;       // as it is stored; it may be changed, but not in size
  };
  enum class Verdict : std::uint8_t { drop, keep, enter };  // the last for a pointer to a directory
  using Judge = std::function<Verdict(Entry&)>;

  /// The first of the bytes is at the offset `base`, and the first `header` of them are copied as they are.
  TagCopy(std::string_view bytes, bool is_big_endian, std::int64_t base, std::size_t header);

  /// Copies the directory at this place of the bytes, without its link to a next one. Fields that point
  /// nowhere are dropped. Throws a RunError if the directory itself is damaged.
  void copy(std::uint64_t position, const Judge& judge) { copy(position, judge, 0, 0); }
  /// From now on, a dropped field leaves its entry, under a tag that means nothing. Readers of maker notes
  /// infer where offsets count from by the gap between the table and the first value, so the table must keep
  /// its shape.
  void keep_tables() { keeps_tables_ = true; }
  /// They end with the last byte that was copied.
  std::string result() const { return fresh_.substr(0, end_); }

 private:
  /// Returns how many fields it kept.
  std::size_t copy(std::uint64_t position, const Judge& judge, std::uint16_t parent, int depth);
  bool keeps(std::string& stored, std::uint64_t at, const Judge& judge, std::uint16_t parent, int depth);
  void put(std::uint64_t position, std::string_view bytes);
  void spend(std::uint64_t bytes);

  std::string_view bytes_;
  bool big_;
  std::int64_t base_;
  bool keeps_tables_ = false;
  std::string fresh_;
  std::size_t end_ = 0;
  std::uint64_t room_;  // fields may all point to the same bytes, so the work has a limit
};

}  // namespace imgfilt
