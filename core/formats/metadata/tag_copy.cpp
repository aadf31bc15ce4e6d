#include "core/formats/metadata/tag_copy.h"

#include "core/base/error.h"
#include "core/formats/bytes.h"

namespace imgfilt {

TagCopy::TagCopy(std::string_view bytes, bool is_big_endian, std::int64_t base, std::size_t header)
    : bytes_(bytes), big_(is_big_endian), base_(base), output_(bytes.size(), 0), room_(4 * bytes.size()) {
  put(0, bytes.substr(0, header));
}

void TagCopy::spend(std::uint64_t bytes) {
  if (bytes > room_) throw_damaged("its metadata is too large");
  room_ -= bytes;
}

void TagCopy::put(std::uint64_t position, std::string_view bytes) {
  output_.replace(position, bytes.size(), bytes);
  end_ = std::max(end_, position + bytes.size());
}

std::size_t TagCopy::copy(std::uint64_t position, const Judge& judge, std::uint16_t parent, int depth) {
  const std::uint64_t size = kEntryBytes * load_number(bytes_, position, 2, big_);
  if (size > bytes_.size() - position - 2) throw_damaged("a directory is cut short");
  spend(size);
  std::string table;
  for (std::uint64_t at = position + 2; at < position + 2 + size; at += kEntryBytes) {
    std::string stored(bytes_.substr(at, kEntryBytes));
    if (keeps(stored, at, judge, parent, depth)) {
      table += stored;
    } else if (keeps_tables_) {
      table.append("\xff\xff").append(stored.substr(2));
    }
  }
  if (table.empty() && depth > 0) return 0;
  put(position, number_bytes(table.size() / kEntryBytes, 2, big_) + table);
  // The link to the next directory is not written, since some writers omit it and put a value in its place.
  end_ = std::max(end_, position + 2 + table.size() + 4);
  output_.resize(std::max(output_.size(), end_));
  return table.size() / kEntryBytes;
}

bool TagCopy::keeps(std::string& stored, std::uint64_t at, const Judge& judge, std::uint16_t parent,
                    int depth) {
  const auto number = [&](std::size_t skip, std::size_t size) {
    return load_number(stored, skip, size, big_);
  };
  Field field{static_cast<std::uint16_t>(number(0, 2)), static_cast<FieldType>(number(2, 2)), number(4, 4)};
  const std::uint64_t pointed = number(8, 4) - base_;
  const std::uint64_t position = field.bytes() > 4 ? pointed : at + 8;
  if (field.bytes() == 0 || position > bytes_.size() || field.bytes() > bytes_.size() - position)
    return false;
  if (field.tag == kMakerNote && parent == kExifDirectory && field.bytes() == field.count &&
      field.count > 4) {
    field.position = position;
    stored.replace(4, 4, number_bytes(field.count = maker_note_size(bytes_, field, big_), 4, big_));
  }
  spend(field.bytes());
  Entry entry{parent, field.tag, field.type, position, std::string(bytes_.substr(position, field.bytes()))};
  const Verdict verdict = judge(entry);
  if (verdict == Verdict::keep && field.bytes() > 4) put(position, entry.value);
  if (verdict != Verdict::enter) return verdict == Verdict::keep;
  try {
    return depth < kDeepestDirectory && field.bytes() == 4 && number(8, 4) != 0 &&
           copy(pointed, judge, field.tag, depth + 1) > 0;
  } catch (const RunError&) {
    return false;
  }
}

}  // namespace imgfilt
