#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/input_file.h"

// The image file directories that both TIFF and EXIF are made of. libtiff and libexif each rewrite only the
// fields that they know, and move maker notes whose offsets then point astray; these keep every field.
namespace imgfilt {

enum class FieldType : std::uint16_t {
  byte = 1,
  text = 2,
  u16 = 3,
  u32 = 4,
  rational = 5,
  undefined = 7,
  directory = 13,
  u64 = 16,
  directory64 = 18,
  utf8 = 129,  // of EXIF 3
};

struct Field {
  std::uint16_t tag = 0;
  FieldType type = FieldType::undefined;
  std::uint64_t count = 0;
  std::string value;            // little-endian
  std::uint64_t position = 0;   // of the value, where it was read
  std::vector<Field> children;  // of a field that points to an EXIF, GPS or interoperability directory
  /// Where a maker note's value holds 32-bit offsets into the file, which must follow it when it moves.
  std::vector<std::size_t> pointers;
  bool has_big_endian_pointers = false;
  bool is_immovable = false;  // a maker note that would be broken at any other position

  static Field of_bytes(std::uint16_t tag, FieldType type, std::string bytes);
  static Field of_numbers(std::uint16_t tag, FieldType type, const std::vector<std::uint64_t>& numbers);
  static Field of_ratio(std::uint16_t tag, double ratio);

  /// The first value, or 0 if there is none or it is not an unsigned whole number or a ratio.
  double number() const;
  /// All values, if they are unsigned whole numbers.
  std::vector<std::uint64_t> numbers() const;
  /// Of the value; 0 if the type is unknown.
  std::uint64_t bytes() const;
  /// Turns each number of the value to the other byte order.
  void reverse_numbers();
};

using Directory = std::vector<Field>;

/// Of a directory's entry, other than in BigTIFF.
inline constexpr std::size_t kEntryBytes = 12;

/// EXIF's directory lies below the first one, and the interoperability directory below that.
inline constexpr int kDeepestDirectory = 2;

inline constexpr std::uint16_t kExifDirectory = 34665;
inline constexpr std::uint16_t kGpsDirectory = 34853;
inline constexpr std::uint16_t kInteroperabilityDirectory = 40965;

constexpr bool points_to_directory(std::uint16_t tag) {
  return tag == kExifDirectory || tag == kGpsDirectory || tag == kInteroperabilityDirectory;
}

struct TagRange {
  std::uint16_t first;
  std::uint16_t last = first;

  bool has(std::uint16_t tag) const { return tag >= first && tag <= last; }
  static bool any_has(std::initializer_list<TagRange> ranges, std::uint16_t tag) {
    return std::ranges::any_of(ranges, [&](TagRange range) { return range.has(tag); });
  }
};

inline bool any_tag(std::uint16_t /*tag*/) { return true; }

const Field* find_field(const Directory& directory, std::uint16_t tag);
/// The field's first number, or `fallback` if it is absent.
double field_number(const Directory& directory, std::uint16_t tag, double fallback);

/// Throws a RunError wherever the structure is damaged. What it reads must outlive it.
class DirectoryReader {
 public:
  using Wanted = std::function<bool(std::uint16_t tag)>;

  explicit DirectoryReader(const InputFile& file);
  explicit DirectoryReader(std::string_view bytes);

  bool is_big_endian() const { return big_endian_; }
  std::uint64_t header_bytes() const { return 2 * offset_bytes_; }
  std::uint64_t first() const { return first_; }
  /// Where the offset of the directory after the one at `offset` is kept.
  std::uint64_t link_position(std::uint64_t offset) const;
  /// 0 after the last.
  std::uint64_t next(std::uint64_t offset) const;

  /// Where the directory's table ends.
  std::uint64_t end(std::uint64_t offset) const { return link_position(offset) + offset_bytes_; }

  /// Every field, with its position and without its value.
  Directory entries(std::uint64_t offset) const;
  /// Some of the values of one of those entries, so that a long list need not be held. It is empty if the
  /// entry points nowhere.
  Field part_of(Field entry, std::uint64_t first, std::uint64_t count) const;
  /// Of all values of the wanted fields and their children.
  std::uint64_t bytes_to_read(std::uint64_t offset, const Wanted& wanted, int depth = 0) const;
  /// The wanted fields, with their children. Editors leave fields that point nowhere, so those are passed
  /// over. A tag that stands twice is given twice.
  Directory read(std::uint64_t offset, const Wanted& wanted) const;
  /// Whether `read` has passed over a field.
  bool met_damage() const { return met_damage_; }

 private:
  void read_header();
  std::uint64_t number_at(std::uint64_t offset, std::size_t size) const;
  std::uint64_t entry_count(std::uint64_t offset) const;
  bool lies_within(const Field& entry, int depth) const;
  Directory read(std::uint64_t offset, const Wanted& wanted, int depth, std::uint64_t& room) const;
  bool read_children(Field& field, int depth, std::uint64_t& room) const;

  std::function<std::string(std::uint64_t offset, std::uint64_t count)> bytes_at_;
  std::uint64_t size_;
  bool is_file_ = false;
  mutable bool met_damage_ = false;
  bool big_endian_ = false;
  std::size_t offset_bytes_ = 4;  // 8 in BigTIFF
  std::uint64_t first_ = 0;
};

/// The wanted fields of bytes laid out like EXIF, which may be empty.
Directory first_directory(std::string_view bytes, const DirectoryReader::Wanted& wanted);

/// A little-endian file header that points to a directory at `first`.
std::string directory_file_header(std::uint64_t first, bool big_tiff);

/// A directory and its values, to be put at `offset`, which is even. Unless it is the last, it points to
/// whatever comes right after it.
std::string serialize(Directory directory, std::uint64_t offset, bool big_tiff, bool is_last);

/// A header and one directory, as in EXIF. Empty if the directory is.
std::string serialize(Directory directory);

inline constexpr std::uint16_t kMakerNote = 37500;

/// Most maker notes are a directory of their own, whose offsets count from the start of the EXIF data. This
/// readies one to be moved into a little-endian file, or marks it as immovable.
void find_pointers(Field& note, bool is_in_big_endian_file);

/// Some programs state too small a size for a maker note, whose last values then follow it in the EXIF data.
std::uint64_t size_of_note(std::string_view exif, const Field& note, bool is_in_big_endian_file);

/// Writes a maker note anew, without the bytes that its directories do not list, and without the values that
/// may hold a preview. `position` is where it lies in the EXIF data. A note of no known layout becomes empty,
/// unless it is harmless. Returns whether anything was lost that is not plainly a picture.
bool drop_note_previews(std::string& note, std::uint64_t position, bool is_in_big_endian_file);

}  // namespace imgfilt
