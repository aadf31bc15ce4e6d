#include "core/formats/accounting.h"

#include <tiff.h>

#include "core/formats/color/color_space.h"
#include "core/formats/color/output_color.h"
#include "core/formats/color/statement.h"
#include "core/formats/fits/cards.h"
#include "core/formats/jpeg/segments.h"
#include "core/formats/jpeg2000/geo_boxes.h"
#include "core/formats/label_note.h"
#include "core/formats/metadata/metadata.h"
#include "core/formats/metadata/screening.h"
#include "core/formats/metadata/xmp.h"
#include "core/formats/overviews.h"
#include "core/formats/side_files.h"
#include "core/formats/tiff/description.h"
#include "core/formats/tiff/georeferencing.h"
#include "core/formats/tiff/ome.h"

namespace imgfilt {
namespace {

SampleType nearest_type(SampleType type, const std::vector<SampleType>& types) {
  const auto wide_enough = std::ranges::lower_bound(types, type);
  return wide_enough != types.end() ? *wide_enough : types.back();
}

/// Returns the format's colour layout that loses the least of `color`.
Color nearest_color(Color color, const Capacity& capacity) {
  const std::vector<Color>& colors = capacity.colors;
  if (capacity.bands) return color;
  const Color plain = color.model == Color::Model::gray ? Color::gray : Color::rgb;
  const Color preferences[] = {color,
                               color.has_alpha ? Color{plain.channels + 1, plain.model, true} : color,
                               color.has_alpha ? Color::rgba : color,
                               plain,
                               Color::rgb,
                               Color::rgba,
                               Color::gray};
  return *std::ranges::find_first_of(preferences, colors);
}

/// Notes what the result loses in this format. The user chose the format, so these are only warnings.
void note_pixel_losses(PixelFormat from, PixelFormat to, bool has_profile, bool has_background,
                       std::string_view name, Losses& losses) {
  const auto note = [&](const std::string& text) {
    losses.push_back({fmt::format("{} {}", name, text), Severity::appearance});
  };
  if (to.type < from.type) {
    note(fmt::format("holds no {} samples: they are {}scaled to {} bits",
                     from.type == SampleType::f32 ? "float" : "16-bit",
                     from.type == SampleType::f32 ? "clipped to 0..1 and " : "", 8 * size_of(to.type)));
  }
  if (from.has_alpha() && !to.has_alpha())
    note(fmt::format("is written without alpha: the image is laid on {}",
                     has_background ? "the background" : "white"));
  if (const int first = from.color.model_channels() + 1; from.has_extra_band() && !to.has_extra_band()) {
    note(first == from.color_channels() ? fmt::format("holds no extra band: band {} is left out", first)
                                        : fmt::format("holds no extra bands: bands {} to {} are left out",
                                                      first, from.color_channels()));
  }
  if (to.color.model == Color::Model::gray && from.color.model != Color::Model::gray) {
    note("holds no colour: the image becomes grey");
  } else if (from.color == Color::cmyk && to.color != Color::cmyk) {
    note(has_profile ? "is written without CMYK: it becomes sRGB, by its profile"
                     : "holds no CMYK: it becomes RGB, without colour management");
  }
}

/// A bit or a few bits of grey leave no room for colour.
bool becomes_gray(const Header& input, const Edit& edit, const Capacity& capacity) {
  return edit.type && edit.type->is_packed() &&
         (!capacity.bands || (edit.type == kBit && input.stored_type() != kBit));
}

PixelFormat written_format(const Header& input, const Edit& edit, const Capacity& capacity) {
  return {
      edit.type ? edit.result.format.type : nearest_type(edit.result.format.type, capacity.types),
      becomes_gray(input, edit, capacity) ? Color::gray : nearest_color(edit.result.format.color, capacity)};
}

/// Gives the header, which has the result's meaning, the colour space that is written.
void follow_color(Header& header, const OutputColor& color, const Format& format) {
  const ColorSpace made = std::exchange(header.meaning.color_space, color.space);
  if (color.step != OutputColor::Step::keep) {
    restate_color_space(header, format.capacity);
    erase_xmp_color_space(header.metadata.xmp);
    std::erase_if(header.metadata.records, [](const Record& record) {
      return record.type == std::to_string(TIFFTAG_TRANSFERFUNCTION);
    });
  }
  // A profile beside code points is only PNG's fallback, and other formats would rank it first.
  if (color.step == OutputColor::Step::keep && made.source == ColorSpace::Source::code_points &&
      !format.capacity.holds(Container::png))
    header.metadata.icc.clear();
  if (color.makes_light()) return header.meaning.white.reset();
  if (color.step != OutputColor::Step::convert) return;
  if (made.is_hdr()) {
    header.losses.push_back(
        {fmt::format("{} is written without HDR: its tones are mapped to sRGB", format.name),
         Severity::appearance});
  } else if (made.primaries != kSrgbColors) {
    header.losses.push_back(
        {fmt::format("{} is written in sRGB: colours outside that gamut are clipped", format.name),
         Severity::appearance});
  }
}

void strip(Header& header) {
  Metadata& metadata = header.metadata;
  drop_records(
      header,
      [](const Record& record) {
        return record.severity != Severity::appearance && record.severity != Severity::implied;
      },
      "drops", Hint::caused_by_stripping);
  Directory kept = metadata.icc.empty() ? exif_color_space(metadata.exif) : Directory();
  // Pixels that pass through as they are coded have not been turned upright.
  if (header.orientation != 1)
    kept.push_back(
        Field::of_numbers(kOrientation, FieldType::u16, {static_cast<std::uint64_t>(header.orientation)}));
  metadata.exif = serialize(std::move(kept));
  metadata.xmp.clear();
  // Without the ratio, a fax or an anamorphic picture would be shown squashed.
  if (metadata.resolution && is_oblong(*metadata.resolution))
    metadata.resolution->unit = Resolution::Unit::none;
  else
    metadata.resolution.reset();
}

void note_changed_numbers(Header& header, const Edit& edit) {
  const Storage& storage = header.storage;
  const bool is_measured = header.meaning.kind == Meaning::Kind::measurement;
  const bool is_picked = header.meaning.fidelity <= Fidelity::picked &&
                         header.meaning.placement.growth_of({1, 1}) != Placement().scale();
  const bool is_changed_back = header.stored && header.stored == edit.type && header.stored->is_packed();
  if (is_measured && !storage.change_of_numbers.empty() && !is_changed_back) {
    header.losses.push_back(
        {storage.change_of_numbers, Severity::data,
         storage.change_of_numbers == kPaletteBecomesColors ? Hint::keep_indices : Hint::none});
  } else if (storage.had_palette && (edit.replaces_input || is_picked)) {
    // The indices may be classes: either no copy of them would be left, or the user resizes them as labels.
    header.losses.push_back({kPaletteBecomesColors, Severity::appearance, Hint::keep_indices});
  }
}

/// A microscope's colour table goes back around the numbers, if it still has an entry for each.
void settle_palette(Header& header, bool keeps_type, const Format& format) {
  const bool has_table = !header.storage.lookup_table.empty();
  if (has_table && keeps_type) header.palette = header.storage.lookup_table;
  if (header.palette.empty() ? !has_table : holds_palette(format, header)) return;
  header.palette.clear();
  header.losses.push_back(
      {"its numbers are kept, but not the palette that they are shown in", Severity::appearance});
}

void drop_outdated(Header& header, const Edit& edit, bool changes_format, bool changes_units) {
  const auto drop = [&](Depends depends, std::string_view cause) {
    drop_records(
        header, [&](const Record& record) { return record.depends == depends; }, cause);
  };
  if (edit.leaves_other_pages) drop(Depends::pages, "taking one page leaves out");
  if (header.meaning.fidelity != Fidelity::identical || changes_format)
    drop(Depends::values, "filtering outdates");
  if (changes_units || changes_format) drop(Depends::units, "the change of units outdates");
  if (changes_units) restate_fits_unit(header);
  if (!changes_format) return;
  drop(Depends::pixel_format, "the change of sample type or channels outdates");
  erase_xmp_pixel_format(header.metadata.xmp);
}

bool holds_levels(const Capacity& capacity) {
  return capacity.holds(Container::tiff) || capacity.holds(Container::zarr);
}

/// In a TIFF, the levels of a microscope's image lie below each page, and those of any other as in a
/// cloud-optimised GeoTIFF.
void settle_levels(Header& header, const Edit& edit, const Format& format) {
  Storage& storage = header.storage;
  if (edit.adds_levels && !holds_levels(format.capacity))
    throw RunError("{} holds no pyramid; write Zarr or TIFF", format.name);
  const bool are_new = edit.adds_levels ? storage.overviews.empty() || storage.zarr_version != 0
                                        : storage.zarr_version != 0 && !storage.overviews.empty();
  if (edit.adds_levels) add_overviews(header);
  if (!are_new || !format.capacity.holds(Container::tiff)) return;
  constexpr int kTile = 256;
  if (storage.tiff_tile[0] == 0) storage.tiff_tile = {kTile, kTile};
  storage.tiff_is_pyramid = edit.wants_ome || !header.is_alone() || is_ome(description_in(header.metadata));
  storage.tiff_cloud_optimized = !storage.tiff_is_pyramid;
}

void drop_unheld(Header& header, const Format& format) {
  const Capacity& capacity = format.capacity;
  Metadata& metadata = header.metadata;
  const auto drop_unless = [&](bool is_held, std::string& content, std::string_view name, Severity severity) {
    if (is_held || content.empty()) return;
    header.losses.push_back(
        {fmt::format("{} is written without its metadata ({})", format.name, name), severity});
    content.clear();
  };
  drop_unless(capacity.metadata.icc, metadata.icc, "ICC profile", Severity::appearance);
  drop_unless(capacity.metadata.exif_and_xmp, metadata.exif, "EXIF", Severity::metadata);
  drop_unless(capacity.metadata.exif_and_xmp, metadata.xmp, "XMP", Severity::metadata);
  const auto is_stranded_iptc = [&](const Record& record) {
    return record.content == Content::iptc && !capacity.holds(record.container);
  };
  for (const Container home : {Container::photoshop, Container::jpeg2000}) {
    if (capacity.holds(home) && std::ranges::any_of(metadata.records, is_stranded_iptc))
      move_iptc(metadata, home);
  }
  const std::string cause = fmt::format("{} is written without", format.name);
  drop_records(
      header, [&](const Record& record) { return !capacity.holds(record.container); }, cause);
  if (!holds_levels(capacity) && !header.storage.overviews.empty())
    header.losses.push_back({kOverviewsLeftOut});
  // Losing an ordinary print resolution is harmless. A microscope's scale is much finer, and matters.
  constexpr double kFinestPrint = 400'000;  // pixels a metre, about 10,000 an inch
  if (!capacity.metadata.resolution && metadata.resolution &&
      exact_pixels_per_metre(*metadata.resolution)[0] > kFinestPrint)
    header.losses.push_back({cause + " its resolution"});
}

/// Sets the header's type, scale and nodata value to those that are stored.
void choose_storage(Header& header, const Edit& edit, const Format& format) {
  const Capacity& capacity = format.capacity;
  const SampleType rows = header.shape.format.type;
  const StoredType type = edit.type.value_or(StoredType::of(rows));
  if (type.is_packed()) {
    header.stored_scale = {0, (header.meaning.is_mask ? 1
                                                      : header.meaning.full_scale.value_or(
                                                            header.meaning.white.value_or(white_of(rows)))) /
                                  type.greatest()};
  } else if (header.stored != edit.type || !edit.stays_in_format) {
    header.stored_scale = {};
  }
  if (header.stored != kBit || type != kBit) {
    // Faxes and scans have 0 for white, which also suits their compression. A map's numbers must stay as they
    // are.
    const bool is_map =
        std::ranges::count(header.metadata.records, Severity::calibration, &Record::severity) > 0;
    header.storage.tiff_zero_is_white = type == kBit && !is_map && !header.meaning.zero_is_white;
    // The result must not pass for one of tifffile's masks, in which the black bits are the true ones.
    if (type == kBit && is_from_tifffile(header.metadata)) set_text_field(header, TIFFTAG_SOFTWARE, {});
  }
  const bool keeps_wide_type =
      header.stored == edit.type && StoredType::of(edit.result.format.type).exceeds_f32();
  header.stored = edit.type;
  if (type == kBit && edit.nodata) {
    header.nodata.reset();
    return header.losses.push_back({"a bit cannot mark nodata, so its voids become black", Severity::data});
  }

  // The file's own nodata value is kept if the filters' value is only that one, rounded to f32.
  if (edit.nodata &&
      (!header.nodata || static_cast<float>(*header.nodata) != *edit.nodata || !type.holds(*header.nodata)))
    header.nodata = *edit.nodata;
  if (!header.nodata) return;
  const bool is_real = type.kind == StoredType::Kind::real;
  double& nodata = *header.nodata;
  if (header.stored_scale != StoredScale{})
    nodata = std::round((nodata - header.stored_scale.zero) / header.stored_scale.scale);
  if (is_real && (capacity.holds(Container::fits) || !type.holds(nodata))) nodata = NAN;
  if (!type.holds(nodata) && !edit.nodata && !type.exceeds_f32() && capacity.bands) {
    if (header.stored || !capacity.holds(Container::tiff)) header.nodata.reset();  // no sample has it
    return;
  }
  // Where the bits are kept, the greatest 64-bit integer stays the mark, although a double rounds it up.
  if (keeps_wide_type && type.is_rounded_greatest(nodata) && !capacity.holds(Container::fits)) return;
  if (!type.holds(nodata)) nodata = type.kind == StoredType::Kind::whole ? type.greatest() : type.least();
}

/// Only a TIFF takes the description that a store's decoder makes, and a store says all that it can in its
/// own words.
void settle_description(Header& header, const Format& format) {
  const bool is_from_store = header.storage.zarr_version != 0;
  const bool to_store = format.capacity.holds(Container::zarr);
  if (format.capacity.holds(Container::tiff) || !(is_from_store || to_store)) return;
  if (to_store && is_from_tifffile(header.metadata)) set_text_field(header, TIFFTAG_SOFTWARE, {});
  const std::string text = description_in(header.metadata);
  if (!is_restated_description(text)) return;
  set_description(header, {});
  const Sampling& sampling = header.meaning.sampling;
  if (!to_store && (!sampling.unit.empty() || !sampling.channel_names.empty()))
    header.losses.push_back({fmt::format(
        "{} is written without the size of its voxels and the names of its channels", format.name)});
  const auto has = [&](std::string_view part) { return text.find(part) != text.npos; };
  if (to_store && (has("<Instrument") || has("<Plane") || has("Annotation") || has("<ROI") || has("\ncf=") ||
                   has("\nvunit=")))
    header.losses.push_back(
        {"of its description, Zarr keeps only the axes, their steps and the names of the channels"});
  if (to_store && !sampling.unit.empty()) header.metadata.resolution.reset();
}

}  // namespace

Header output_header(Header header, const Edit& edit, const Format& format) {
  const Capacity& capacity = format.capacity;
  const OutputColor color = output_color(header, edit, written_format(header, edit, capacity), capacity);
  const PixelFormat written = color.written;
  const Meaning read_meaning = std::exchange(header.meaning, edit.meaning);
  Meaning& meaning = header.meaning;
  const bool changes_values = meaning.fidelity != Fidelity::identical;
  const Size read_size = header.full_size.value_or(Size{header.shape.width, header.shape.height});
  const Shape read_shape{read_size.width, read_size.height, header.shape.format};
  const bool is_resized =
      edit.result.with(read_shape.format) != read_shape || meaning.placement != Placement();
  if (is_resized) {
    follow_new_size(header, {edit.result.width, edit.result.height});
    move_fits_coordinates(header.metadata, meaning.placement);
    follow_with_overviews(header, read_size);
  }
  settle_levels(header, edit, format);
  settle_description(header, format);
  if (std::max(header.shape.width, header.shape.height) > capacity.side) {
    throw RunError("the image is {}x{}, and the limit of {} is {} pixels a side; write TIFF or PNG",
                   header.shape.width, header.shape.height, format.name, capacity.side);
  }
  const PixelFormat read = header.shape.format;
  const StoredType was_stored = header.stored_type();
  const bool is_gray = becomes_gray(header, edit, capacity);
  const bool has_profile = profile_describes_pixels(header);
  if (read.color == Color::cmyk && !has_profile &&
      meaning.color_space.transfer == ColorSpace::Transfer::curve)
    header.losses.push_back(
        {"it has no CMYK profile, so its colours are only a guess", Severity::appearance});
  note_pixel_losses(edit.result.format, written, has_profile && color.step == OutputColor::Step::convert,
                    edit.background.has_value(),
                    is_gray ? "the type " + name_of(*edit.type) : std::string(format.name), header.losses);
  if (nearest_type(read.type, capacity.types) < read.type && edit.stays_in_format && !edit.type)
    header.losses.push_back(
        {fmt::format("{} is written with fewer bits than its samples have", format.name), Severity::data});
  note_changed_numbers(header, edit);
  header.storage.jpeg2000_bare &= edit.replaces_input;
  if (edit.strip_metadata) strip(header);

  header.shape.format = written;
  follow_color(header, color, format);
  if (written.color != read.color || !capacity.holds(Container::tiff)) {
    header.storage.tiff_photometric = 0;
    if (std::exchange(meaning.zero_is_white, false))
      header.losses.push_back(
          {"its numbers are kept, but not the note that low ones are shown as white", Severity::appearance});
  }
  if (written.channels() != read.channels()) header.storage.exr_channels.clear();
  meaning.is_premultiplied = written.has_alpha() && capacity.alpha != Capacity::Alpha::straight &&
                             (meaning.is_premultiplied || capacity.alpha == Capacity::Alpha::premultiplied);
  if (!header.metadata.icc.empty() && !profile_describes_pixels(header)) {
    header.metadata.icc.clear();
    if (edit.result.format.color == read.color) {  // otherwise the user asked for other channels
      header.losses.push_back(
          {fmt::format("its ICC profile does not describe {}, and is left out", name_of(written.color)),
           Severity::appearance});
    }
  }
  // NaN is a void in a map, and a store will not say that it is one.
  if (capacity.holds(Container::zarr) && !header.nodata && is_map(header.metadata) &&
      edit.type.value_or(StoredType::of(written.type)).kind == StoredType::Kind::real)
    header.nodata = NAN;
  const bool had_nodata = header.nodata.has_value();
  choose_storage(header, edit, format);
  const StoredType stored = header.stored_type();
  settle_palette(header, written == read && stored == was_stored, format);
  // No calibration survives a conversion for the format's sake. A new scale is also no use if floats were
  // clipped to get it, or are rounded to a stored type.
  const bool is_scaled = was_stored.is_packed() && !read_meaning.full_scale;
  const bool is_rescaled = meaning.calibrations[0].scale != read_meaning.calibrations[0].scale;
  if (written != edit.result.format ||
      (stored != was_stored && (is_scaled || (stored.is_packed() && !meaning.full_scale))) ||
      (is_rescaled && (read.type == SampleType::f32 || edit.type || is_scaled)))
    meaning.calibrations = Calibrations::unknown();
  const bool changes_units = meaning.calibrations != read_meaning.calibrations;
  drop_outdated(header, edit, written != read || (edit.type && stored != was_stored), changes_units);
  restate_descriptions(
      header, {read_shape, was_stored, changes_values || edit.changes_nodata || stored != was_stored,
               changes_units, edit.leaves_other_pages || !capacity.pages, edit.strip_location,
               meaning.depth < read_meaning.depth ? std::optional(read_meaning.slice_axis) : std::nullopt,
               edit.keeps_name});
  const bool keeps_nodata = keep_in_side_files(header, edit, format).has_nodata || capacity.nodata;
  if (had_nodata && header.nodata && !is_nan(*header.nodata) && !keeps_nodata)
    header.losses.push_back(
        {fmt::format("{} is written without its nodata value, {}", format.name, *header.nodata),
         Severity::calibration});
  if (capacity.holds(Container::jpeg2000)) put_georeferencing_in_boxes(header.metadata);
  drop_unheld(header, format);
  if (changes_values || is_resized) drop_previews(header);
  if (edit.strip_location) drop_location(header);
  if (std::ranges::none_of(header.metadata.records, is_xmp_extension))
    erase_xmp_extension_note(header.metadata.xmp);
  put_label_note(header, capacity);
  // A TIFF stores EXIF's fields in its own directory, so their offsets must be worked out again.
  if (capacity.holds(Container::tiff))
    header.metadata.exif = encode_exif(first_directory(header.metadata.exif, any_tag), header.losses);
  return header;
}

Recoloring recoloring_for(const Header& input, const Edit& edit, const Format& format) {
  const OutputColor color =
      output_color(input, edit, written_format(input, edit, format.capacity), format.capacity);
  return color.step == OutputColor::Step::convert ? output_recoloring(input, edit, color.space) : nullptr;
}

std::optional<SampleConverter> converter_for(const Header& input, const Edit& edit, const Header& output) {
  const SampleType rows = output.shape.format.type;
  const bool keeps_bits = StoredType::of(rows).exceeds_f32();
  const StoredType from = keeps_bits ? carried_type(input, edit.meaning) : StoredType::of(rows);
  // A format that needs another type has had the nodata value scaled like any other.
  const std::optional<double> nodata = keeps_bits                        ? input.nodata
                                       : rows == edit.result.format.type ? std::optional<double>(edit.nodata)
                                                                         : std::nullopt;
  const bool keeps_nodata = !nodata || !output.nodata || is_same_nodata(nodata, output.nodata);
  if (from == output.stored_type() && output.stored_scale == StoredScale{} && keeps_nodata)
    return std::nullopt;
  return SampleConverter{output.stored_type(), output.stored_scale, output.nodata, nodata};
}

Losses unasked_losses(Losses losses, bool strip_metadata) {
  if (strip_metadata)
    std::erase_if(losses, [](const Loss& loss) {
      return loss.severity != Severity::appearance && loss.severity < Severity::data;
    });
  return losses;
}

bool holds_palette(const Format& format, const Header& header) {
  using enum Capacity::Palettes;
  const auto with = [&](int alpha) {
    return std::ranges::count(header.palette, alpha, [](const auto& entry) { return entry[3]; });
  };
  const auto others = std::ssize(header.palette) - with(65535);
  const bool is_small = header.shape.format.type == SampleType::u8;
  return format.capacity.palettes >= (others == 0                   ? opaque
                                      : others == 1 && with(0) == 1 ? one_clear
                                                                    : with_alpha) &&
         (is_small || format.capacity.holds(Container::tiff));
}

AlphaChange alpha_change(const Header& input, const Header& output) {
  if (input.meaning.is_premultiplied == output.meaning.is_premultiplied) return AlphaChange::none;
  return output.meaning.is_premultiplied ? AlphaChange::premultiply : AlphaChange::straighten;
}

std::vector<std::string> list_metadata(const Header& header) {
  const Metadata& metadata = header.metadata;
  std::vector<std::string> names;
  if (!metadata.icc.empty()) names.emplace_back("ICC profile");
  if (!metadata.exif.empty()) names.emplace_back("EXIF");
  if (has_position(metadata)) names.emplace_back("GPS position");
  if (!metadata.xmp.empty()) names.emplace_back("XMP");
  if (!header.palette.empty()) names.emplace_back("palette");
  for (const Record& record : metadata.records) names.push_back(record.name);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace imgfilt
