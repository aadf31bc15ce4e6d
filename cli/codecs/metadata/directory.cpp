#include "cli/codecs/metadata/directory.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/codecs/bytes.h"

namespace imgfilt {
namespace {

/// The bytes of one value of each type, by its number. 0 marks an unknown type.
std::size_t value_bytes(FieldType type) {
  constexpr std::size_t kSizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
  const auto index = static_cast<std::size_t>(type);
  return index < std::size(kSizes) ? kSizes[index] : 0;
}

void reverse_each_number(Field& field) {
  constexpr auto kSignedRational = static_cast<FieldType>(10);
  const bool is_pair = field.type == FieldType::rational || field.type == kSignedRational;
  const std::size_t size = is_pair ? 4 : value_bytes(field.type);
  for (std::size_t at = 0; size > 1 && at < field.value.size(); at += size) {
    std::reverse(&field.value[at], &field.value[at] + size);
  }
}

bool points_to_directory(std::uint16_t tag) {
  constexpr std::uint16_t kGps = 34853;
  constexpr std::uint16_t kInteroperability = 40965;
  return tag == kExifDirectory || tag == kGps || tag == kInteroperability;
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

Field Field::of_ratio(std::uint16_t tag, double ratio) {
  constexpr double kLargest = UINT32_MAX;
  std::uint64_t denominator = 1'000'000;
  while (denominator > 1 && ratio * static_cast<double>(denominator) > kLargest) denominator /= 10;
  const auto numerator = static_cast<std::uint64_t>(
      std::clamp(std::round(ratio * static_cast<double>(denominator)), 0.0, kLargest));
  const std::uint64_t common = std::gcd(numerator, denominator);
  return of_bytes(tag, FieldType::rational,
                  little_bytes(numerator / common, 4) + little_bytes(denominator / common, 4));
}

double Field::number() const {
  if (value.empty()) return 0;
  if (type == FieldType::rational) {
    const double denominator = load_little(value, 4, 4);
    return denominator == 0 ? 0 : load_little(value, 0, 4) / denominator;
  }
  const bool is_whole =
      type == FieldType::byte || type == FieldType::u16 || type == FieldType::u32 || type == FieldType::u64;
  return is_whole ? static_cast<double>(load_number(value, 0, value_bytes(type), false)) : 0;
}

const Field* find_field(const Directory& directory, std::uint16_t tag) {
  const auto found = std::ranges::find(directory, tag, &Field::tag);
  return found == directory.end() ? nullptr : &*found;
}

double field_number(const Directory& directory, std::uint16_t tag, double fallback) {
  const Field* field = find_field(directory, tag);
  return field != nullptr ? field->number() : fallback;
}

DirectoryReader::DirectoryReader(const InputFile& file)
    : bytes_at_([&file](std::uint64_t offset, std::uint64_t count) { return file.read(offset, count); }),
      size_(file.size()),
      is_file_(true) {
  read_header();
}

DirectoryReader::DirectoryReader(std::string_view bytes)
    : bytes_at_([bytes](std::uint64_t offset, std::uint64_t count) {
        if (offset > bytes.size() || count > bytes.size() - offset) throw_truncated();
        return std::string(bytes.substr(offset, count));
      }),
      size_(bytes.size()) {
  read_header();
}

void DirectoryReader::read_header() {
  const std::string order = bytes_at_(0, 2);
  big_endian_ = order == "MM";
  const std::uint64_t version = number_at(2, 2);
  if ((!big_endian_ && order != "II") || (version != 42 && version != 43)) throw_damaged("no TIFF header");
  offset_bytes_ = version == 43 ? 8 : 4;
  first_ = number_at(offset_bytes_, offset_bytes_);
}

std::uint64_t DirectoryReader::number_at(std::uint64_t offset, std::size_t size) const {
  return load_number(bytes_at_(offset, size), 0, size, big_endian_);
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
  constexpr std::uint64_t kMostBytes = std::uint64_t{64} << 20;
  std::uint64_t room = std::min(kMostBytes, 4 * size_);
  return read(offset, wanted, 0, room);
}

Directory DirectoryReader::read(std::uint64_t offset, const Wanted& wanted, int depth,
                                std::uint64_t& room) const {
  constexpr int kDeepest = 2;
  const std::uint64_t start = offset + count_bytes(offset_bytes_);
  const std::string entries = bytes_at_(start, entry_count(offset) * entry_bytes(offset_bytes_));
  Directory directory;
  for (std::size_t at = 0; at < entries.size(); at += entry_bytes(offset_bytes_)) {
    const auto number = [&](std::size_t skip, std::size_t size) {
      return load_number(entries, at + skip, size, big_endian_);
    };
    Field field{static_cast<std::uint16_t>(number(0, 2)), static_cast<FieldType>(number(2, 2)),
                number(4, offset_bytes_)};
    if (!wanted(field.tag) || find_field(directory, field.tag) != nullptr) continue;
    const std::uint64_t bytes = std::min(field.count, size_ + 1) * value_bytes(field.type);
    if (bytes == 0) continue;
    field.position =
        bytes <= offset_bytes_ ? start + at + 4 + offset_bytes_ : number(4 + offset_bytes_, offset_bytes_);
    if (field.position > size_ || bytes > size_ - field.position) {
      if (is_file_) throw_truncated();
      continue;
    }
    if (bytes > room) throw_damaged("its metadata is too large");
    room -= bytes;
    field.value = bytes_at_(field.position, bytes);
    if (big_endian_) reverse_each_number(field);
    if (points_to_directory(field.tag)) {
      const std::uint64_t child = load_number(field.value, 0, value_bytes(field.type), false);
      if (depth == kDeepest || child == 0 || child >= size_) continue;
      field.children = read(child, any_tag, depth + 1, room);
      if (field.children.empty()) continue;
    }
    directory.push_back(std::move(field));
  }
  return directory;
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
  std::ranges::sort(directory, {}, &Field::tag);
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
