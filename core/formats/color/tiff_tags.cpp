#include "core/formats/color/tiff_tags.h"

#include <tiff.h>

#include <span>

#include "core/formats/bytes.h"
#include "core/formats/color/color_space.h"
#include "core/formats/color/icc.h"
#include "core/formats/color/statement.h"
#include "core/formats/metadata/exif.h"

namespace imgfilt {
namespace {

bool is_color_tag(std::uint16_t tag) {
  return tag == TIFFTAG_TRANSFERFUNCTION || tag == TIFFTAG_WHITEPOINT ||
         tag == TIFFTAG_PRIMARYCHROMATICITIES || tag == EXIFTAG_GAMMA;
}

bool is_transfer_function(const Record& record) {
  return record.container == Container::tiff && record.type == std::to_string(TIFFTAG_TRANSFERFUNCTION);
}

Chromaticities colors_in(const Directory& fields) {
  Chromaticities colors = kSrgbColors;
  const auto load = [&](std::uint16_t tag, std::span<double> numbers) {
    const Field* field = find_field(fields, tag);
    if (field == nullptr || field->type != FieldType::rational || field->count != numbers.size())
      return false;
    for (std::size_t i = 0; i < numbers.size(); ++i)
      numbers[i] = 1.0 * load_little(field->value, 8 * i, 4) / load_little(field->value, 8 * i + 4, 4);
    return true;
  };
  // A white point without primaries is that of Lab.
  if (load(TIFFTAG_PRIMARYCHROMATICITIES, std::span(colors).subspan(2)))
    load(TIFFTAG_WHITEPOINT, std::span(colors).first(2));
  return spans_colors(colors) ? colors : kSrgbColors;
}

/// The field has one table with an entry for each level, or one for each of three channels.
std::optional<ToneCurve> curve_in(const Field& field) {
  const std::vector<std::uint64_t> tables = field.numbers();
  const std::size_t entries = tables.size() % 3 == 0 ? tables.size() / 3 : tables.size();
  if (entries < 2 || !std::ranges::equal(std::span(tables).subspan(entries),
                                         std::span(tables).first(tables.size() - entries)))
    return std::nullopt;
  return curve_of_table(entries, [&](std::size_t index) { return static_cast<double>(tables[index]); });
}

}  // namespace

std::optional<ColorSpace> space_of_tiff_tags(const Header& header) {
  const Metadata& metadata = header.metadata;
  if (header.meaning.kind == Meaning::Kind::measurement || header.meaning.is_bilevel ||
      !is_integer(header.shape.format.type))
    return std::nullopt;
  const Directory fields = first_directory(
      metadata.exif, [](std::uint16_t tag) { return is_color_tag(tag) || tag == kExifDirectory; });
  // Editors that convert a photograph to sRGB say so in EXIF, and may leave the camera's primaries behind.
  const Field* details = find_field(fields, kExifDirectory);
  if (details != nullptr && field_number(details->children, EXIFTAG_COLORSPACE, 0) == 1) return std::nullopt;
  std::optional<ToneCurve> curve = kSrgbCurve;
  if (const auto record = std::ranges::find_if(metadata.records, is_transfer_function);
      record != metadata.records.end()) {
    for (const Field& field : first_directory(record->data, any_tag)) curve = curve_in(field);
  }
  if (!curve) return ColorSpace{.transfer = ColorSpace::Transfer::other, .source = ColorSpace::Source::exif};
  const ColorSpace space = space_of(model_of(header) == Color::Model::gray ? kSrgbColors : colors_in(fields),
                                    *curve, ColorSpace::Source::exif);
  return space.is_srgb() ? std::nullopt : std::optional(space);
}

void erase_tiff_color_tags(Metadata& metadata) {
  std::erase_if(metadata.records, is_transfer_function);
  if (!metadata.exif.empty())
    metadata.exif =
        rewrite_exif(metadata.exif, [](const TagCopy::Entry& entry) { return !is_color_tag(entry.tag); });
}

}  // namespace imgfilt
