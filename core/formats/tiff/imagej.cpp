#include "core/formats/tiff/fields.h"

#include <algorithm>
#include <cstring>

#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

/// ImageJ's data starts with an index: a magic number (`mark`), then a type and a count for each kind of
/// entry. The field of sizes gives the index's size first, then each entry's. `visit` gets the type as a
/// big-endian file spells it.
template <class Visit>
void for_each_imagej_entry(Directory& fields, std::string_view mark, const Visit& visit) {
  const Field* size_field = find_field(fields, kImageJSizes);
  const auto data = std::ranges::find(fields, kImageJData, &Field::tag);
  if (size_field == nullptr || data == fields.end() || !data->value.starts_with(mark)) return;
  const std::vector<std::uint64_t> sizes = size_field->numbers();
  if (sizes.empty() || sizes[0] > data->value.size()) return;
  const bool big = mark == "IJIJ";
  const std::string index = data->value.substr(0, sizes[0]);
  std::span<char> rest(data->value);
  std::size_t entry = 0;
  const auto take = [&](std::string_view type) {
    const std::size_t size = std::min<std::size_t>(sizes[entry++], rest.size());
    visit(type, rest.first(size));
    rest = rest.subspan(size);
  };
  take("index");
  for (std::size_t at = mark.size(); at + 8 <= index.size(); at += 8) {
    const std::string type = big_bytes(load_number(index, at, 4, big), 4);
    for (std::uint64_t left = load_number(index, at + 4, 4, big); left > 0 && entry < sizes.size(); --left)
      take(type);
  }
}

}  // namespace

void make_imagej_little_endian(Directory& fields) {
  for_each_imagej_entry(fields, "IJIJ", [](std::string_view type, std::span<char> bytes) {
    const bool is_text = type == "info" || type == "labl" || type == "prop";
    const std::size_t size = type == "index" ? 4 : type == "rang" ? sizeof(double) : is_text ? 2 : 1;
    for (; bytes.size() >= size; bytes = bytes.subspan(size)) std::ranges::reverse(bytes.first(size));
  });
}

void drop_imagej_entries(Header& header, std::initializer_list<std::string_view> types,
                         const std::string& loss) {
  for (Record& record : header.metadata.records) {
    if (record.container != Container::tiff || record.type != std::to_string(kImageJData)) continue;
    Directory fields = first_directory(record.data, any_tag);
    const auto is_dropped = [&](std::string_view type) { return std::ranges::count(types, type) > 0; };
    std::string index;
    std::string kept;
    std::vector<std::uint64_t> sizes{0};
    bool has_dropped = false;
    for_each_imagej_entry(fields, "JIJI", [&](std::string_view type, std::span<char> bytes) {
      has_dropped = has_dropped || is_dropped(type);
      if (type == "index") index.assign(bytes.begin(), bytes.end());
      if (type == "index" || is_dropped(type)) return;
      kept.append(bytes.begin(), bytes.end());
      sizes.push_back(bytes.size());
    });
    if (!has_dropped) continue;
    for (std::size_t at = 4; at + 8 <= index.size();) {
      if (is_dropped(big_bytes(load_number(index, at, 4, false), 4)))
        index.erase(at, 8);
      else
        at += 8;
    }
    sizes[0] = index.size();
    record.data = sizes.size() == 1
                      ? ""
                      : serialize({Field::of_numbers(kImageJSizes, FieldType::u32, sizes),
                                   Field::of_bytes(kImageJData, FieldType::byte, index + kept)});
    header.losses.push_back({loss});
  }
  std::erase_if(header.metadata.records, [](const Record& record) {
    return record.container == Container::tiff && record.data.empty();
  });
}

void scale_imagej_ranges(Directory& fields, double factor) {
  for_each_imagej_entry(fields, "JIJI", [&](std::string_view type, std::span<char> bytes) {
    for (double end = 0; type == "rang" && bytes.size() >= sizeof end; bytes = bytes.subspan(sizeof end)) {
      std::memcpy(&end, bytes.data(), sizeof end);
      end *= factor;
      std::memcpy(bytes.data(), &end, sizeof end);
    }
  });
}

}  // namespace imgfilt
