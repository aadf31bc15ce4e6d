#include "core/formats/label_note.h"

#include <fmt/format.h>
#include <tiff.h>
#include <algorithm>

#include "core/formats/fits/cards.h"
#include "core/formats/metadata/directory.h"
#include "core/formats/metadata/metadata.h"

namespace imgfilt {
namespace {

constexpr std::string_view kLabelCard = "OBJECTS";
constexpr std::string_view kLabelNotes[] = {"object labels", "object labels of each slice"};

bool is_page_name(const Record& record) {
  return record.container == Container::tiff && record.type == std::to_string(TIFFTAG_PAGENAME);
}

}  // namespace

void take_label_note(Header& header) {
  std::vector<Record>& records = header.metadata.records;
  const auto record = std::ranges::find_if(records, [](const Record& one) {
    return is_page_name(one) || (one.container == Container::fits && one.type == kLabelCard);
  });
  if (record == records.end()) return;
  std::string note = is_page_name(*record) ? first_directory(record->data, any_tag).at(0).value
                                           : fits_text_in(header.metadata, kLabelCard);
  std::erase(note, '\0');
  if (std::ranges::count(kLabelNotes, note) == 0) return;
  records.erase(record);
  // Another program may have made a picture of the labels, and kept the note.
  if (header.shape.format.channels() > 1) return;
  header.meaning.kind = Meaning::Kind::labels;
  header.meaning.is_labelled_by_slice = note == kLabelNotes[1];
}

void put_label_note(Header& header, const Capacity& capacity) {
  const Meaning& meaning = header.meaning;
  if (meaning.kind != Meaning::Kind::labels) return;
  const std::string note(kLabelNotes[meaning.is_labelled_by_slice && meaning.depth > 1 ? 1 : 0]);
  if (capacity.holds(Container::fits))
    adopt_fits_cards(fits_card(kLabelCard, fmt::format("'{}'", note)), header.metadata);
  if (!capacity.holds(Container::tiff)) return;
  drop_records(header, is_page_name, "the note that it holds labels replaces");
  header.metadata.records.push_back(
      {Container::tiff, std::to_string(TIFFTAG_PAGENAME),
       serialize({Field::of_bytes(TIFFTAG_PAGENAME, FieldType::text, note + '\0')}),
       "note that it holds labels"});
}

}  // namespace imgfilt
