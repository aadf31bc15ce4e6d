#include "core/formats/tiff/description.h"

#include <tiff.h>

#include <nlohmann/json.hpp>
#include <sstream>

#include "core/base/spelling.h"
#include "core/formats/metadata/clues.h"
#include "core/formats/metadata/exif.h"
#include "core/formats/tiff/fields.h"
#include "core/formats/tiff/gdal.h"
#include "core/formats/tiff/ome.h"
#include "core/meaning/voxel.h"

namespace imgfilt {
namespace {

using Json = nlohmann::ordered_json;

/// The whole number after `key`, or 1 if there is none.
std::int64_t count_after(std::string_view text, std::string_view key, char end) {
  return static_cast<std::int64_t>(
      std::clamp<double>(parse_real(value_after(text, key, end)).value_or(1), 1, INT32_MAX));
}

/// ImageJ's calibration function number 0 is the straight line c0 + c1 * sample.
bool has_imagej_line(std::string_view text) { return parse_real(value_after(text, "\ncf=", '\n')) == 0; }

Sampling imagej_sampling(const std::string& text, const std::optional<Resolution>& resolution) {
  const auto value = [&](std::string_view key, std::string_view otherwise = "") {
    const std::string_view stated = value_after(text, fmt::format("\n{}=", key), '\n');
    return stated.empty() ? otherwise : stated;
  };
  Sampling sampling{.time_step = parse_real(value("finterval")).value_or(0),
                    .time_unit = unit_symbol(value("tunit", "s"))};
  const std::string_view unit = value("unit");
  if (is_among(unit, {"", "pixel", "pixels"})) return sampling;
  sampling.unit = unit_symbol(unit);
  if (resolution)
    sampling.sides = {1 / resolution->x, length_in(unit, 1 / resolution->y, value("yunit", unit))};
  sampling.sides[2] = length_in(unit, parse_real(value("spacing")).value_or(0), value("zunit", unit));
  return sampling;
}

/// Parses tifffile's description. Returns null unless the text is a JSON object whose "shape" lists positive
/// whole numbers.
Json shape_description(std::string_view text) {
  constexpr int kDeepest = 32;
  if (!text.starts_with('{')) return {};
  bool is_too_deep = false;
  Json json = Json::parse(
      text, [&](int depth, Json::parse_event_t, Json&) { return !(is_too_deep |= depth > kDeepest); }, false);
  const auto is_length = [](const Json& side) {
    return side.is_number_unsigned() && side > 0 && side <= INT32_MAX;
  };
  const bool has_shape = !is_too_deep && json.is_object() && json["shape"].is_array() &&
                         std::ranges::all_of(json["shape"], is_length);
  return has_shape ? json : Json();
}

/// How many of the shape's first lengths count pages.
std::size_t page_axes_of(const Json& shape, const Storage& storage) {
  const auto [height, width, samples] = storage.tiff_page;
  const std::size_t rank = shape.size();
  const bool lists_one_sample =
      rank > 2 && shape[rank - 3] == height && shape[rank - 2] == width && shape[rank - 1] == 1;
  return rank - std::min<std::size_t>(rank, samples > 1 || lists_one_sample ? 3 : 2);
}

std::string restate_shape(Json json, const Header& header, const Restatement& change) {
  const Shape& page = header.shape;
  const int channels = page.format.channels();
  const bool is_same_page = header.storage.tiff_page == std::array{page.height, page.width, channels} &&
                            !header.storage.tiff_planar;
  const bool is_alone = change.is_lone_page || header.storage.tiff_page[2] == 0;
  json.erase("truncated");
  const std::size_t stacked = page_axes_of(json["shape"], header.storage);
  if (is_same_page && !is_alone && !change.projected_axis) return json.dump();
  std::size_t kept = is_alone ? 0 : stacked;
  Json& shape = json["shape"];
  std::string letters =
      json.contains("axes") && json["axes"].is_string() ? json["axes"].get<std::string>() : "";
  if (const std::size_t axis = change.projected_axis.value_or(kept); axis < kept) {
    shape.erase(axis);
    letters.erase(std::min(axis, letters.size()), 1);
    --kept;
  }
  // An expression has made one channel of a hyperstack's.
  if (const std::size_t axis = letters.find('C');
      axis < kept && shape[axis] == 1 && header.storage.tiff_page[2] > channels) {
    shape.erase(axis);
    letters.erase(axis, 1);
    --kept;
  }
  shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(kept), shape.end());
  shape.insert(shape.end(), {page.height, page.width});
  if (channels > 1) shape.push_back(channels);
  if (!letters.empty()) json["axes"] = letters.substr(0, kept) + (channels > 1 ? "YXS" : "YX");
  return json.size() == 1 && kept == 0 ? "" : json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string restate_imagej(const std::string& text, Header& header, const Restatement& change) {
  const double scale = white_of(header.shape.format.type) / white_of(change.read.format.type);
  const bool is_alone = change.is_lone_page || header.storage.tiff_page[2] == 0;
  const Calibration& calibration = header.meaning.calibrations[0];
  std::string result;
  std::istringstream lines(text);
  const Placement& placement = header.meaning.placement;
  for (std::string line; std::getline(lines, line);) {
    const std::string key = line.substr(0, line.find('='));
    if (is_alone && is_among(key, {"images", "channels", "slices", "frames", "hyperstack", "mode"})) continue;
    if (change.strip_location && is_location_field(key)) continue;
    if (change.projected_axis) {
      if (is_among(key, {"slices", "spacing"})) continue;
      if (key == "images") line = fmt::format("images={}", count_pages(header.meaning.axes));
    }
    if (change.changes_units && is_among(key, {"cf", "c0", "c1", "c2", "c3", "c4", "vunit"})) {
      const bool is_applied =
          calibration.weight && calibration.scale == 1 && calibration.offset == 0 && has_imagej_line(text);
      if (is_applied && !is_integer(header.shape.format.type)) {
        if (key == "vunit") result += line + "\n";
        continue;
      }
      // ImageJ applies a function only to integers, and only a straight line can follow a change of units.
      const bool has_function = text.find("\ncf=") != std::string::npos;
      if (!calibration.weight || calibration.unit != value_after(text, "\nvunit=", '\n') ||
          (has_function ? !has_imagej_line(text) || !is_integer(header.shape.format.type)
                        : calibration.scale != 1)) {
        header.losses.push_back(
            {"the change of units outdates its ImageJ calibration of values", Severity::calibration});
        continue;
      }
      if (key == "c0") line = fmt::format("c0={:.15g}", *calibration.weight * calibration.offset + 0.0);
      if (key == "c1") line = fmt::format("c1={:.15g}", calibration.scale);
    }
    if (header.meaning.kind == Meaning::Kind::labels && is_among(key, {"min", "max"})) continue;
    if (scale != 1 && is_among(key, {"min", "max"}))
      line = fmt::format("{}={}", key, scale * parse_real(value_after(line, "=", '\r')).value_or(0));
    // ImageJ takes a pixel's size from the resolution, and without one would take it for 1 of its unit.
    if (key == "unit" && !placement.is_upright() && !header.metadata.resolution) continue;
    if (is_among(key, {"xorigin", "yorigin"}) && placement != Placement()) {
      if (placement.has_perspective) continue;
      const auto stated = [&](std::string_view name) {
        return parse_real(value_after(text, name, '\n')).value_or(0);
      };  // in pixels
      line = fmt::format(
          "{}={}", key,
          placement.point_for({stated("\nxorigin="), stated("\nyorigin=")})[key == "xorigin" ? 0 : 1]);
    }
    result += line + "\n";
  }
  return result == text + "\n" ? text : result;
}

/// Removes the entries that reveal a location, which users can add to tifffile's description. Returns whether
/// there were any.
bool erase_places(Json& json) {
  if (!json.is_structured()) return false;
  bool has_erased = false;
  for (auto item = json.begin(); item != json.end();) {
    const bool tells = (json.is_object() && is_location_field(item.key())) ||
                       (item->is_string() && mentions_coordinates(item->get<std::string>()));
    has_erased |= tells || erase_places(*item);
    item = tells ? json.erase(item) : std::next(item);
  }
  return has_erased;
}

void restate_records(Header& header, const Restatement& change) {
  for (Record& record : header.metadata.records) {
    const bool is_gdal = record.type == std::to_string(kGdalMetadata);
    if (record.container != Container::tiff || (!is_gdal && record.type != std::to_string(kImageJData)))
      continue;
    Directory fields = first_directory(record.data, any_tag);
    if (is_gdal) {
      const std::string xml =
          restate_gdal(fields.at(0).value.c_str(), header, change);  // NOLINT: up to its 0
      fields.assign(xml.empty() ? 0 : 1, Field::of_bytes(kGdalMetadata, FieldType::text, xml + '\0'));
    } else {
      scale_imagej_ranges(fields, white_of(header.shape.format.type) / white_of(change.read.format.type));
    }
    record.data = serialize(std::move(fields));
  }
  std::erase_if(header.metadata.records, [](const Record& record) {
    return record.container == Container::tiff && record.data.empty();
  });
}

/// Returns an empty string unless the axes are in the one order that ImageJ knows.
std::string with_imagej_axes(const std::string& text, const StackAxes& axes, bool is_remixed) {
  constexpr std::string_view kLetters = "TZC";
  constexpr std::string_view kKeys[] = {"frames", "slices", "channels"};
  std::string counts = fmt::format("images={}\n", count_pages(axes));
  for (std::size_t next = 0; const auto [letter, length] : axes) {
    next = kLetters.find(letter, next);
    if (next == kLetters.npos) return {};
    counts += fmt::format("{}={}\n", kKeys[next++], length);
  }
  if (axes.size() > 1 || find_axis(axes, 'C')) counts += "hyperstack=true\n";
  std::string result;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::string key = line.substr(0, line.find('='));
    if (is_among(key, {"images", "channels", "slices", "frames", "hyperstack"}) ||
        (key == "mode" && !find_axis(axes, 'C')) || (is_remixed && is_among(key, {"min", "max"})))
      continue;
    result += line + "\n" + std::exchange(counts, {});
  }
  return result;
}

/// tifffile's description of the header's pages. Any other text becomes one of its entries.
std::string with_shape(const std::string& text, const Header& header) {
  Json json = shape_description(text);
  Json lengths = Json::array();
  std::string letters;
  for (const StackAxis& axis : header.meaning.axes) lengths.push_back(axis.length), letters += axis.letter;
  lengths.insert(lengths.end(), {header.shape.height, header.shape.width});
  const int channels = header.shape.format.channels();
  if (channels > 1) lengths.push_back(channels);
  const bool is_other = json.is_null() && !text.empty() && !text.starts_with("shape=(");
  json["shape"] = lengths;
  json["axes"] = letters + (channels > 1 ? "YXS" : "YX");
  if (is_other) json["description"] = text;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string_view value_after(std::string_view text, std::string_view key, char end) {
  const std::size_t at = text.find(key);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + key.size());
  return text.substr(0, text.find(end));
}

std::string description_in(const Metadata& metadata) {
  return text_field_in(metadata, TIFFTAG_IMAGEDESCRIPTION);
}

bool is_imagej(std::string_view description) {
  return description.starts_with("ImageJ=") || description.starts_with("SCIFIO=");
}

void set_description(Header& header, const std::string& text) {
  set_text_field(header, TIFFTAG_IMAGEDESCRIPTION, text);
}

bool is_from_tifffile(const Metadata& metadata) {
  return text_field_in(metadata, TIFFTAG_SOFTWARE) == "tifffile.py";
}

void restate_descriptions(Header& header, const Restatement& change) {
  restate_records(header, change);
  if (change.projected_axis)
    drop_imagej_entries(header, {"labl"}, "the projection outdates its ImageJ slice labels");
  if (change.projected_axis)
    drop_imagej_entries(header, {"over"}, "the projection outdates its ImageJ overlays");
  const std::string text = description_in(header.metadata);
  std::string restated = text;
  if (is_imagej(text)) {
    restated = restate_imagej(text, header, change);
  } else if (is_ome(text)) {
    restated = restate_ome(text, header, change);
  } else if (Json json = shape_description(text); !json.is_null()) {
    const bool had_places = change.strip_location && erase_places(json);
    restated = restate_shape(json, header, change);
    if (restated == json.dump() && !had_places) return;
  } else if (text.starts_with("shape=(") && (header.shape != change.read || change.is_lone_page ||
                                             header.storage.tiff_planar || change.projected_axis)) {
    restated.clear();  // tifffile's older form
  }
  if (restated != text) set_description(header, restated);
}

bool is_restated_description(std::string_view value) {
  const std::string_view text = value.substr(0, value.find('\0'));
  const bool has_tail = value.find_first_not_of('\0', text.size()) != value.npos;
  return !has_tail && (is_imagej(text) || is_ome(text) || !shape_description(text).is_null());
}

void state_described_meaning(Header& header) {
  const std::string text = description_in(header.metadata);
  if (is_ome(text)) return adopt_described_meaning(header, ome_meaning(text));
  if (!is_imagej(text)) return;
  header.meaning.kind = Meaning::Kind::measurement;
  Calibration calibration{.unit = std::string(value_after(text, "\nvunit=", '\n'))};
  if (has_imagej_line(text)) {
    calibration.offset = parse_real(value_after(text, "\nc0=", '\n')).value_or(0);
    calibration.scale = parse_real(value_after(text, "\nc1=", '\n')).value_or(1);
  }
  header.meaning.calibrations = std::vector{calibration};
  header.meaning.sampling = imagej_sampling(text, header.metadata.resolution);
}

void adopt_described_meaning(Header& header, const Meaning& described) {
  Meaning& meaning = header.meaning;
  if (meaning.kind == Meaning::Kind::picture) meaning.kind = Meaning::Kind::measurement;
  if (meaning.calibrations == Calibrations()) meaning.calibrations = described.calibrations;
  meaning.sampling = described.sampling;
  // A depth that the TIFF's own fields state is the decoder's business.
  const StoredType type = header.stored_type();
  if (type.kind != StoredType::Kind::whole || type.is_packed() || meaning.full_scale) return;
  meaning.white = described.white < type.greatest() ? described.white : std::nullopt;
}

bool is_imagej_stack(const Metadata& metadata) { return is_imagej(description_in(metadata)); }

bool is_from_microscope(const Metadata& metadata) {
  const std::string text = description_in(metadata);
  return is_imagej(text) || is_ome(text);
}

std::uint64_t promised_planes(std::string_view description, double samples) {
  double planes =
      is_imagej(description) ? static_cast<double>(count_after(description, "\nimages=", '\n')) : 1;
  if (const Json json = shape_description(description); json.contains("truncated")) {
    for (const Json& length : json["shape"]) planes *= length.get<double>();
    planes /= samples;
  }
  return static_cast<std::uint64_t>(std::clamp<double>(planes, 1, limits::kPlanes));
}

bool states_only_shape(std::string_view description) {
  const Json json = shape_description(description);
  return json.size() == 1 && json["shape"].size() <= 3;
}

bool states_only_axes(std::string_view description) {
  const Json json = shape_description(description);
  return !json.is_null() && json.size() == 1 + json.count("axes");
}

void state_axes(Header& header, const std::string& text, const NewAxes& change) {
  if (is_ome(text))
    return set_description(header, with_ome_axes(text, change.results, change.is_remixed, header.losses));
  if ((!change.is_rearranged && !change.is_remixed) || change.results.size() > 1) return;
  if (change.is_remixed) {
    drop_imagej_entries(
        header, {"luts", "rang", "labl", "over"},
        "ImageJ's colours, ranges, labels and overlays do not describe the new channels, and are left out");
  }
  // The descriptions that follow compare the result with the page that this one describes.
  header.storage.tiff_page = {header.shape.height, header.shape.width, header.shape.format.channels()};
  const std::string imagej =
      is_imagej(text) ? with_imagej_axes(text, long_axes(header.meaning.axes), change.is_remixed) : "";
  if (is_imagej(text) && imagej.empty())
    header.losses.push_back({"ImageJ knows its axes only in the order TZC, so it will not read the units",
                             Severity::calibration});
  set_description(header, imagej.empty() ? with_shape(text, header) : imagej);
}

std::vector<Series> describe_series(const Header& first, std::size_t pages) {
  const std::string text = description_in(first.metadata);
  std::vector<Series> all(1);
  if (is_imagej(text)) {
    all[0].axes = {{'T', count_after(text, "\nframes=", '\n')},
                   {'Z', count_after(text, "\nslices=", '\n')},
                   {'C', count_after(text, "\nchannels=", '\n')}};
    all[0].described = first.meaning;
  } else if (is_ome(text)) {
    return ome_series(text, pages);
  } else if (const Json json = shape_description(text); !json.is_null()) {
    const std::string letters =
        json.contains("axes") && json["axes"].is_string() ? json["axes"].get<std::string>() : "";
    for (std::size_t axis = 0; axis < page_axes_of(json["shape"], first.storage); ++axis)
      all[0].axes.push_back(
          {axis < letters.size() ? letters[axis] : 'I', json["shape"][axis].get<std::int64_t>()});
  }
  double described = 1;
  for (const StackAxis& axis : all[0].axes) described *= static_cast<double>(axis.length);
  if (described == static_cast<double>(pages)) return all;
  // If pages are missing from a hyperstack, its channels and time points must not pass for slices.
  if (long_axes(all[0].axes).size() > 1) all[0].broken_axes = "IC";
  all[0].axes = {{'I', static_cast<std::int64_t>(pages)}};
  return all;
}

}  // namespace imgfilt
