#include "core/formats/metadata/directory.h"

#include "core/base/error.h"
#include "core/formats/bytes.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/metadata/tag_copy.h"

namespace imgfilt {
namespace {

using namespace std::string_view_literals;

/// Returns the directory at `start`, or an empty one. Each field's `position` is that of its table entry.
Directory entries_in_note(std::string_view note, std::size_t start, bool big) {
  if (start + 2 > note.size()) return {};
  const std::size_t end = start + 2 + kEntryBytes * load_number(note, start, 2, big);
  Directory entries;
  for (std::size_t at = start + 2; at < end && end <= note.size(); at += kEntryBytes) {
    const Field entry{.type = static_cast<FieldType>(load_number(note, at + 2, 2, big)),
                      .count = load_number(note, at + 4, 4, big),
                      .position = at};
    const bool is_blank = load_number(note, at, 8, big) == 0;
    if (!is_blank && (entry.type < FieldType::byte || entry.type > FieldType::directory)) return {};
    entries.push_back(entry);
  }
  return entries;
}

/// Reverses a note's byte order, since readers assume the file's order for a note that states none.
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
  note.has_big_endian_pointers = big && note.value.starts_with("AOC\0MM"sv);  // Pentax states its byte order
  if (big && !note.has_big_endian_pointers) reverse_note(note, start, entries);
}

/// A kind of maker note that states its byte order, and counts offsets from a position within itself.
struct SelfContained {
  std::string_view maker;
  std::size_t directory;
  std::int64_t origin = 0;
};

constexpr SelfContained kSelfContained[] = {{"Nikon\0\2"sv, 18, 10}, {"FUJIFILM"sv, 12},
                                            {"OLYMPUS\0"sv, 12},     {"OM SYSTEM"sv, 16},
                                            {"Apple iOS"sv, 14},     {"PENTAX \0"sv, 10}};

struct NoteDirectory {
  std::size_t start;
  bool big;
  Directory entries;
  const SelfContained* kind;  // or null
};

std::optional<NoteDirectory> directory_in_note(std::string_view note, bool is_in_big_endian_file) {
  const auto* kind =
      std::ranges::find_if(kSelfContained, [&](const auto& one) { return note.starts_with(one.maker); });
  if (kind == std::end(kSelfContained)) kind = nullptr;
  // The directory follows the maker's name, whose length varies. A wrong start may parse as a short
  // directory, so the longest directory wins.
  std::optional<NoteDirectory> longest;
  for (const std::size_t start :
       kind ? std::vector{kind->directory} : std::vector<std::size_t>{0, 6, 8, 10, 12, 14, 18, 20}) {
    for (const bool big : {is_in_big_endian_file, !is_in_big_endian_file}) {
      Directory entries = entries_in_note(note, start, big);
      if (entries.size() > (longest ? longest->entries.size() : 0))
        longest = {start, big, std::move(entries), kind};
    }
  }
  return longest;
}

/// Returns the offset that the note's own pointers give its first byte. They count from the start of the EXIF
/// data or of the note. With the right choice most values lie within the note, the first near the table.
std::optional<std::int64_t> base_of_note(std::string_view note, const NoteDirectory& directory,
                                         std::uint64_t position) {
  if (directory.kind != nullptr) return -directory.kind->origin;
  const std::uint64_t table_end = directory.entries.back().position + kEntryBytes;
  const auto gap_with = [&](std::uint64_t base) {
    std::uint64_t gap = note.size();
    std::int64_t balance = 0;
    for (const Field& entry : directory.entries) {
      if (entry.bytes() <= 4) continue;
      const std::uint64_t offset = load_number(note, entry.position + 8, 4, directory.big);
      const bool is_within = offset >= base + table_end && offset + entry.bytes() <= base + note.size();
      balance += is_within ? 1 : -1;
      if (is_within) gap = std::min(gap, offset - base - table_end);
    }
    return balance < 0 ? UINT64_MAX : gap;
  };
  const std::uint64_t base = gap_with(0) < gap_with(position) ? 0 : position;
  return gap_with(base) == UINT64_MAX ? std::nullopt : std::optional<std::int64_t>(base);
}

}  // namespace

void prepare_maker_note_move(Field& note, bool is_in_big_endian_file) {
  const std::optional<NoteDirectory> found = directory_in_note(note.value, is_in_big_endian_file);
  if (found && found->kind == nullptr) adopt_note_directory(note, found->start, found->big, found->entries);
}

std::uint64_t maker_note_size(std::string_view exif, const Field& note, bool is_in_big_endian_file) {
  std::uint64_t end = note.position + note.bytes();
  const std::string_view bytes = exif.substr(note.position, note.bytes());
  const std::optional<NoteDirectory> found = directory_in_note(bytes, is_in_big_endian_file);
  if (!found || base_of_note(bytes, *found, note.position) != note.position) return note.bytes();
  for (const Field& entry : found->entries) {
    const std::uint64_t offset = load_number(bytes, entry.position + 8, 4, found->big);
    if (entry.bytes() > 4 && offset <= end + 1 && offset + entry.bytes() <= exif.size())
      end = std::max(end, offset + entry.bytes());
  }
  return end - note.position;
}

bool drop_maker_note_previews(std::string& note, std::uint64_t position, bool is_in_big_endian_file) try {
  if (!may_hold_picture(note)) return false;
  const std::optional<NoteDirectory> found = directory_in_note(note, is_in_big_endian_file);
  const std::optional<std::int64_t> base = found ? base_of_note(note, *found, position) : std::nullopt;
  if (!found || !base) return note.clear(), true;
  bool has_lost = false;
  TagCopy copier(note, found->big, *base, found->start);
  copier.keep_tables();
  copier.copy(found->start, [&](const TagCopy::Entry& entry) {
    if (entry.type == FieldType::directory) return TagCopy::Verdict::enter;
    if (!may_hold_picture(entry.value)) return TagCopy::Verdict::keep;
    has_lost = has_lost || !holds_picture(entry.value);
    return TagCopy::Verdict::drop;
  });
  const std::size_t size = note.size();
  (note = copier.result()).resize(size);
  return has_lost;
} catch (const RunError&) {
  note.clear();
  return true;
}

}  // namespace imgfilt
