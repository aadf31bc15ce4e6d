#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/input_file.h"

// TIFF and EXIF are both made of image file directories. libtiff and libexif rewrite only the fields that
// they know, and move maker notes without correcting their offsets. This code keeps every field.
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
  std::uint64_t position = 0;   // the offset from which the value was read
  std::vector<Field> children;  // the EXIF, GPS or interoperability directory that it points to
  /// The positions in a maker note's value of 32-bit file offsets, which must be adjusted when it moves.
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
  /// The size of the value, or 0 if the type is unknown.
  std::uint64_t bytes() const;
  /// Reverses the byte order of each number in the value.
  void reverse_numbers();
};

using Directory = std::vector<Field>;

/// The size of a directory entry in classic TIFF, as opposed to BigTIFF.
inline constexpr std::size_t kEntryBytes = 12;

/// The EXIF directory is a child of the first directory, and the interoperability directory a grandchild.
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

/// Throws a RunError wherever the structure is damaged. The file or the bytes must outlive the reader.
class DirectoryReader {
 public:
  using Wanted = std::function<bool(std::uint16_t tag)>;

  explicit DirectoryReader(const InputFile& file) : DirectoryReader(&file, {}) {}
  explicit DirectoryReader(std::string_view bytes) : DirectoryReader(nullptr, bytes) {}

  bool is_big_endian() const { return big_endian_; }
  std::uint64_t header_bytes() const { return 2 * offset_bytes_; }
  std::uint64_t first() const { return first_; }
  /// Returns the position of the link from the directory at `offset` to the next directory.
  std::uint64_t link_position(std::uint64_t offset) const;
  /// Returns the offset of the next directory, or 0 after the last.
  std::uint64_t next(std::uint64_t offset) const;

  /// Where the directory's table ends.
  std::uint64_t end(std::uint64_t offset) const { return link_position(offset) + offset_bytes_; }

  /// Returns every field of the directory, with its position but without its value.
  Directory entries(std::uint64_t offset) const;
  /// Reads `count` of an entry's values from index `first` on, so that a long list need not be held whole.
  /// The value is empty if the entry points outside the file.
  Field part_of(Field entry, std::uint64_t first, std::uint64_t count) const;
  /// The memory that `read` needs for the wanted fields and their children.
  std::uint64_t bytes_to_read(std::uint64_t offset, const Wanted& wanted, int depth = 0) const;
  /// Reads the wanted fields, with their children. Editors leave fields that point outside the file, so such
  /// fields are skipped. A tag that occurs twice is returned twice.
  Directory read(std::uint64_t offset, const Wanted& wanted) const;
  /// Whether `read` has skipped a damaged field.
  bool found_damage() const { return found_damage_; }

 private:
  DirectoryReader(const InputFile* file, std::string_view bytes);
  std::string bytes_at(std::uint64_t offset, std::uint64_t count) const;
  std::uint64_t number_at(std::uint64_t offset, std::size_t size) const;
  std::uint64_t entry_count(std::uint64_t offset) const;
  bool lies_within(const Field& entry, int depth) const;
  Directory read(std::uint64_t offset, const Wanted& wanted, int depth, std::uint64_t& room) const;
  bool read_children(Field& field, int depth, std::uint64_t& room) const;

  const InputFile* file_;  // if this is null, `bytes_` is read
  std::string_view bytes_;
  std::uint64_t size_;
  mutable bool found_damage_ = false;
  bool big_endian_ = false;
  std::size_t offset_bytes_ = 4;  // 8 in BigTIFF
  std::uint64_t first_ = 0;
};

/// Reads the wanted fields of the first directory in EXIF-style bytes. The bytes may be empty.
Directory first_directory(std::string_view bytes, const DirectoryReader::Wanted& wanted);

/// A little-endian file header that points to a directory at `first`.
std::string directory_file_header(std::uint64_t first, bool big_tiff);

/// Encodes a directory and its values for writing at `offset`, which must be even. Unless `is_last` is set,
/// the directory links to the bytes that follow it.
std::string serialize(Directory directory, std::uint64_t offset, bool big_tiff, bool is_last);

/// Encodes a header and one directory, as in EXIF. An empty directory gives an empty string.
std::string serialize(Directory directory);

inline constexpr std::uint16_t kMakerNote = 37500;

/// Most maker notes are a directory of their own, whose offsets count from the start of the EXIF data. This
/// function prepares a note to be moved into a little-endian file, or marks the note as immovable.
void prepare_maker_note_move(Field& note, bool is_in_big_endian_file);

/// Returns a maker note's true size. Some programs state a size that leaves out the note's last values.
std::uint64_t maker_note_size(std::string_view exif, const Field& note, bool is_in_big_endian_file);

/// Rewrites a maker note without the bytes that its directories do not list, and without the values that may
/// hold a preview. `position` is the note's offset in the EXIF data. A note of unknown layout is emptied if
/// it may hold a picture. Returns whether anything was dropped that is not certainly a picture.
bool drop_maker_note_previews(std::string& note, std::uint64_t position, bool is_in_big_endian_file);

}  // namespace imgfilt
