#include "core/formats/metadata/directory.h"

#include <tiff.h>

#include <array>
#include <cmath>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

/// Returns the size of one value of the type, or 0 if the type is unknown.
std::size_t value_bytes(FieldType type) {
  constexpr std::size_t kSizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  const auto index = static_cast<std::size_t>(type);
  return index < std::size(kSizes) ? kSizes[index] : type == FieldType::utf8 ? 1 : 0;
}

/// Also swaps Unicode text, CFA patterns and device settings, which are typed as bytes but have an order.
void make_little_endian(Field& field) {
  // IPTC data holds bytes, but is often typed as 32-bit numbers.
  if (field.tag != TIFFTAG_RICHTIFFIPTC) field.reverse_numbers();
  if (field.type != FieldType::undefined) return;
  std::string& value = field.value;
  const auto swap_pairs = [&](std::size_t begin, std::size_t end) {
    for (std::size_t at = begin; at + 1 < std::min(end, value.size()); at += 2)
      std::swap(value[at], value[at + 1]);
  };
  constexpr std::string_view kUnicode{"UNICODE\0", 8};
  const bool says_little =
      value.size() > kUnicode.size() && value.compare(kUnicode.size(), 2, "\xff\xfe") == 0;
  if (value.starts_with(kUnicode) && !says_little) swap_pairs(kUnicode.size(), value.size());
  if (field.tag == EXIFTAG_CFAPATTERN) swap_pairs(0, 4);
  if (field.tag == EXIFTAG_DEVICESETTINGDESCRIPTION) swap_pairs(0, value.size());
}

void move_pointers(Field& field, std::uint64_t position) {
  for (const std::size_t at : field.pointers) {
    const std::uint64_t offset = load_number(field.value, at, 4, field.has_big_endian_pointers);
    field.value.replace(at, 4,
                        number_bytes(offset - field.position + position, 4, field.has_big_endian_pointers));
  }
}

std::size_t count_bytes(std::size_t offset_bytes) { return offset_bytes == 8 ? 8 : 2; }
std::size_t entry_bytes(std::size_t offset_bytes) { return 4 + 2 * offset_bytes; }

}  // namespace

Field Field::of_bytes(std::uint16_t tag, FieldType type, std::string bytes) {
  const std::size_t count = bytes.size() / value_bytes(type);
  return {tag, type, count, std::move(bytes)};
}

Field Field::of_numbers(std::uint16_t tag, FieldType type, const std::vector<std::uint64_t>& numbers) {
  std::string bytes;
  for (const std::uint64_t number : numbers) bytes += little_bytes(number, value_bytes(type));
  return of_bytes(tag, type, std::move(bytes));
}

/// A continued fraction recovers exactly any ratio of 32-bit numbers, such as 1/3.
Field Field::of_ratio(std::uint16_t tag, double ratio) {
  constexpr double kLargest = UINT32_MAX;
  ratio = std::clamp(ratio, 1 / (kLargest - 1), kLargest);
  std::array<double, 2> best{1, 0};
  std::array<double, 2> before{0, 1};
  for (double rest = ratio; best[1] == 0 || best[0] / best[1] != ratio;) {
    const double whole = std::floor(rest);
    const std::array next{whole * best[0] + before[0], whole * best[1] + before[1]};
    if (!(next[0] <= kLargest && next[1] <= kLargest)) break;
    before = std::exchange(best, next);
    rest = 1 / (rest - whole);
  }
  return of_bytes(tag, FieldType::rational,
                  little_bytes(static_cast<std::uint64_t>(best[0]), 4) +
                      little_bytes(static_cast<std::uint64_t>(best[1]), 4));
}

double Field::number() const {
  if (type == FieldType::rational && !value.empty()) {
    const double denominator = load_little(value, 4, 4);
    return denominator == 0 ? 0 : load_little(value, 0, 4) / denominator;
  }
  const std::vector<std::uint64_t> all = numbers();
  return all.empty() ? 0 : static_cast<double>(all[0]);
}

std::vector<std::uint64_t> Field::numbers() const {
  using enum FieldType;
  std::vector<std::uint64_t> all;
  if (std::ranges::count(std::array{byte, u16, u32, u64, directory, directory64}, type) == 0) return all;
  for (std::size_t at = 0; at < value.size(); at += value_bytes(type))
    all.push_back(load_number(value, at, value_bytes(type), false));
  return all;
}

std::uint64_t Field::bytes() const {
  constexpr std::uint64_t kBeyondAnyFile = std::uint64_t{1} << 56;
  return std::min(count, kBeyondAnyFile) * value_bytes(type);
}

void Field::reverse_numbers() {
  constexpr auto kSignedRational = static_cast<FieldType>(10);
  const std::size_t size = type == FieldType::rational || type == kSignedRational ? 4 : value_bytes(type);
  for (std::size_t at = 0; size > 1 && at < value.size(); at += size)
    std::reverse(&value[at], &value[at] + size);
}

const Field* find_field(const Directory& directory, std::uint16_t tag) {
  const auto found = std::ranges::find(directory, tag, &Field::tag);
  return found == directory.end() ? nullptr : &*found;
}

double field_number(const Directory& directory, std::uint16_t tag, double fallback) {
  const Field* field = find_field(directory, tag);
  return field != nullptr ? field->number() : fallback;
}

DirectoryReader::DirectoryReader(const InputFile* file, std::string_view bytes)
    : file_(file), bytes_(bytes), size_(file != nullptr ? file->size() : bytes.size()) {
  const std::string order = bytes_at(0, 2);
  big_endian_ = order == "MM";
  const std::uint64_t version = number_at(2, 2);
  if ((!big_endian_ && order != "II") || (version != 42 && version != 43)) throw_damaged("no TIFF header");
  offset_bytes_ = version == 43 ? 8 : 4;
  first_ = number_at(offset_bytes_, offset_bytes_);
}

std::string DirectoryReader::bytes_at(std::uint64_t offset, std::uint64_t count) const {
  if (file_ != nullptr) return file_->read(offset, count);
  if (offset > size_ || count > size_ - offset) throw_truncated();
  return std::string(bytes_.substr(offset, count));
}

std::uint64_t DirectoryReader::number_at(std::uint64_t offset, std::size_t size) const {
  return load_number(bytes_at(offset, size), 0, size, big_endian_);
}

std::uint64_t DirectoryReader::entry_count(std::uint64_t offset) const {
  constexpr std::uint64_t kMostEntries = 4096;
  const std::uint64_t count = number_at(offset, count_bytes(offset_bytes_));
  if (count > kMostEntries) throw_damaged("a directory has too many entries");
  return count;
}

std::uint64_t DirectoryReader::link_position(std::uint64_t offset) const {
  return offset + count_bytes(offset_bytes_) + entry_count(offset) * entry_bytes(offset_bytes_);
}

std::uint64_t DirectoryReader::next(std::uint64_t offset) const {
  const std::uint64_t link = link_position(offset);
  return link == size_ ? 0 : number_at(link, offset_bytes_);  // some writers leave the last link out
}

Directory DirectoryReader::read(std::uint64_t offset, const Wanted& wanted) const {
  // Fields may all point to the same bytes, so a small file could ask for any amount of memory.
  std::uint64_t room = 4 * size_;
  return read(offset, wanted, 0, room);
}

Directory DirectoryReader::entries(std::uint64_t offset) const {
  const std::uint64_t start = offset + count_bytes(offset_bytes_);
  const std::string table = bytes_at(start, entry_count(offset) * entry_bytes(offset_bytes_));
  Directory directory;
  for (std::size_t at = 0; at < table.size(); at += entry_bytes(offset_bytes_)) {
    const auto number = [&](std::size_t skip, std::size_t size) {
      return load_number(table, at + skip, size, big_endian_);
    };
    Field field{static_cast<std::uint16_t>(number(0, 2)), static_cast<FieldType>(number(2, 2)),
                number(4, offset_bytes_)};
    field.position = field.bytes() <= offset_bytes_ ? start + at + 4 + offset_bytes_
                                                    : number(4 + offset_bytes_, offset_bytes_);
    directory.push_back(std::move(field));
  }
  return directory;
}

bool DirectoryReader::lies_within(const Field& entry, int depth) const {
  const std::uint64_t bytes = entry.bytes();
  if (bytes > 0 && entry.position <= size_ && bytes <= size_ - entry.position) return true;
  // A value that the end of the file cuts off means truncation, and must not be skipped as a bad pointer.
  if (file_ != nullptr && depth == 0 && bytes > 0 && bytes < size_ && entry.position <= size_ + 1)
    throw_truncated();
  return false;
}

Field DirectoryReader::part_of(Field entry, std::uint64_t first, std::uint64_t count) const {
  const std::size_t size = value_bytes(entry.type);
  entry.count = lies_within(entry, 0) && first < entry.count ? std::min(count, entry.count - first) : 0;
  if (entry.count > 0) entry.value = bytes_at(entry.position + first * size, entry.bytes());
  if (big_endian_) entry.reverse_numbers();
  return entry;
}

std::uint64_t DirectoryReader::bytes_to_read(std::uint64_t offset, const Wanted& wanted, int depth) const {
  std::uint64_t bytes = 0;
  for (const Field& entry : entries(offset)) {
    if (!wanted(entry.tag) || !lies_within(entry, depth)) continue;
    if ((bytes += sizeof(Field) + entry.bytes()) > limits::kMetadataBytes) break;
    const std::vector<std::uint64_t> below = points_to_directory(entry.tag) && depth < kDeepestDirectory
                                                 ? part_of(entry, 0, 1).numbers()
                                                 : std::vector<std::uint64_t>();
    try {
      if (!below.empty() && below[0] != 0) bytes += bytes_to_read(below[0], any_tag, depth + 1);
    } catch (const RunError&) {
      // `read` skips a damaged subdirectory too.
    }
  }
  return bytes;
}

Directory DirectoryReader::read(std::uint64_t offset, const Wanted& wanted, int depth,
                                std::uint64_t& room) const {
  Directory directory;
  for (Field& field : entries(offset)) {
    if (!wanted(field.tag) || field.count == 0) continue;
    const std::uint64_t bytes = field.bytes();
    if (!lies_within(field, depth)) {
      found_damage_ = true;
      continue;
    }
    if (bytes > room) throw_damaged("its metadata is too large");
    room -= bytes;
    field.value = bytes_at(field.position, bytes);
    if (big_endian_) make_little_endian(field);
    if (field.tag == kMakerNote) prepare_maker_note_move(field, big_endian_);
    if (!points_to_directory(field.tag) || read_children(field, depth, room))
      directory.push_back(std::move(field));
  }
  return directory;
}

bool DirectoryReader::read_children(Field& field, int depth, std::uint64_t& room) const {
  const std::vector<std::uint64_t> offsets = field.numbers();
  if (depth == kDeepestDirectory || offsets.empty() || offsets[0] == 0) return false;
  try {
    field.children = read(offsets[0], any_tag, depth + 1, room);
  } catch (const RunError&) {
    found_damage_ = true;
  }
  return !field.children.empty();
}

Directory first_directory(std::string_view bytes, const DirectoryReader::Wanted& wanted) {
  if (bytes.empty()) return {};
  const DirectoryReader reader(bytes);
  return reader.read(reader.first(), wanted);
}

std::string directory_file_header(std::uint64_t first, bool big_tiff) {
  if (big_tiff) return "II" + little_bytes(43, 2) + little_bytes(8, 4) + little_bytes(first, 8);
  return "II" + little_bytes(42, 2) + little_bytes(first, 4);
}

std::string serialize(Directory directory, std::uint64_t offset, bool big_tiff, bool is_last) {
  const std::size_t offset_bytes = big_tiff ? 8 : 4;
  std::ranges::stable_sort(directory, {}, &Field::tag);
  std::string table = little_bytes(directory.size(), count_bytes(offset_bytes));
  const std::uint64_t values_offset =
      offset + table.size() + directory.size() * entry_bytes(offset_bytes) + offset_bytes;
  std::string values;
  for (Field& field : directory) {
    const std::uint64_t position = values_offset + values.size();
    if (!field.children.empty()) {
      values += serialize(std::move(field.children), position, big_tiff, true);
      field = Field::of_numbers(field.tag, big_tiff ? FieldType::u64 : FieldType::u32, {position});
    } else if (field.value.size() > offset_bytes) {
      move_pointers(field, position);
      values += field.value;
      values.resize(round_up<std::size_t>(values.size(), 2));
      field.value = little_bytes(position, offset_bytes);
    }
    field.value.resize(offset_bytes);
    table += little_bytes(field.tag, 2) + little_bytes(static_cast<std::uint16_t>(field.type), 2);
    table += little_bytes(field.count, offset_bytes) + field.value;
  }
  return table + little_bytes(is_last ? 0 : values_offset + values.size(), offset_bytes) + values;
}

std::string serialize(Directory directory) {
  constexpr std::uint64_t kHeaderBytes = 8;
  if (directory.empty()) return {};
  return directory_file_header(kHeaderBytes, false) +
         serialize(std::move(directory), kHeaderBytes, false, true);
}

}  // namespace imgfilt
