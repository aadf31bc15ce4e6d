#include "core/formats/metadata/directory.h"

#include <algorithm>

#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kNoteEntryBytes = 12;

/// The directory at `start`, in which each field's position is that of its entry. Empty if there is none.
Directory entries_in_note(std::string_view note, std::size_t start, bool big) {
  if (start + 2 > note.size()) return {};
  const std::size_t end = start + 2 + kNoteEntryBytes * load_number(note, start, 2, big);
  Directory entries;
  for (std::size_t at = start + 2; at < end && end <= note.size(); at += kNoteEntryBytes) {
    const Field entry{.type = static_cast<FieldType>(load_number(note, at + 2, 2, big)),
                      .count = load_number(note, at + 4, 4, big),
                      .position = at};
    const bool is_blank = load_number(note, at, 8, big) == 0;
    if (!is_blank && (entry.type < FieldType::byte || entry.type > FieldType::directory)) return {};
    entries.push_back(entry);
  }
  return entries;
}

/// Readers take a note that states no byte order to have the file's.
void reverse_note(Field& note, std::size_t start, const Directory& entries) {
  const std::string original = note.value;
  const auto reverse = [&](std::size_t at, FieldType type, std::size_t bytes) {
    Field part = Field::of_bytes(0, type, original.substr(at, bytes));
    part.reverse_numbers();
    note.value.replace(at, bytes, part.value);
  };
  reverse(start, FieldType::u16, 2);
  for (const Field& entry : entries) {
    const bool is_apart = entry.bytes() > 4;
    reverse(entry.position, FieldType::u16, 4);
    reverse(entry.position + 4, FieldType::u32, is_apart ? 8 : 4);
    if (entry.bytes() == 0) continue;
    reverse(is_apart ? load_big(original, entry.position + 8, 4) - note.position : entry.position + 8,
            entry.type, entry.bytes());
  }
}

void adopt_note_directory(Field& note, std::size_t start, bool big, const Directory& entries) {
  const auto lie_within = [&](std::uint64_t base) {
    return std::ranges::all_of(entries, [&](const Field& entry) {
      const std::uint64_t offset = load_number(note.value, entry.position + 8, 4, big);
      return entry.bytes() <= 4 ||
             (offset >= base + start && offset + entry.bytes() <= base + note.value.size());
    });
  };
  // Old Olympus notes have more directories inside, with offsets of their own.
  const bool is_nested = note.value.starts_with("OLYMP\0"sv) ||
                         std::ranges::count(entries, FieldType::directory, &Field::type) > 0;
  if (is_nested || !lie_within(note.position)) {
    note.is_immovable = is_nested || big || !lie_within(0);
    return;
  }
  for (const Field& entry : entries) {
    if (entry.bytes() > 4) note.pointers.push_back(entry.position + 8);
  }
  // Canon ends its note with a TIFF header that holds the note's own offset.
  if (!big && note.value.ends_with(directory_file_header(note.position, false)))
    note.pointers.push_back(note.value.size() - 4);
  note.has_big_endian_pointers = big && note.value.starts_with("AOC\0MM"sv);  // Pentax states its order
  if (big && !note.has_big_endian_pointers) reverse_note(note, start, entries);
}

}  // namespace

void find_pointers(Field& note, bool is_in_big_endian_file) {
  // These state their byte order, and count offsets from their own start.
  for (const std::string_view maker :
       {"Nikon\0\2"sv, "FUJIFILM"sv, "OLYMPUS\0"sv, "OM SYSTEM"sv, "Apple iOS"sv, "PENTAX \0"sv}) {
    if (note.value.starts_with(maker)) return;
  }
  // The directory follows the maker's name, whose length differs.
  for (const std::size_t start : {0, 6, 8, 10, 12, 14, 18, 20}) {
    for (const bool big : {is_in_big_endian_file, !is_in_big_endian_file}) {
      const Directory entries = entries_in_note(note.value, start, big);
      if (!entries.empty()) return adopt_note_directory(note, start, big, entries);
    }
  }
}

}  // namespace imgfilt
