#include "core/formats/zarr/image.h"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "core/base/limits.h"
#include "core/base/spelling.h"
#include "core/formats/zarr/node.h"
#include "core/meaning/voxel.h"

namespace imgfilt {
namespace {

constexpr char kBySlice[] = "each_slice_alone";

/// The channels of a picture are planes with these names.
const std::pair<Color, std::vector<std::string>> kPictureChannels[] = {
    {Color::rgb, {"red", "green", "blue"}},
    {Color::rgba, {"red", "green", "blue", "alpha"}},
    {Color::gray_alpha, {"gray", "alpha"}}};

char letter_of_axis(const std::string& stated, const std::string& type) {
  const std::string name = lower_case(stated);
  if (type == "time" || is_among(name, {"t", "time"})) return 'T';
  if (type == "channel" || is_among(name, {"c", "channel", "band"})) return 'C';
  return name == "z"                                 ? 'Z'
         : is_among(name, {"y", "lat", "latitude"})  ? 'Y'
         : is_among(name, {"x", "lon", "longitude"}) ? 'X'
                                                     : 'I';
}

[[noreturn]] void refuse_group(const std::string& path, const ZarrJson& ome) {
  std::error_code unlisted;
  std::string first;
  for (const auto& entry : std::filesystem::directory_iterator(path, unlisted)) {
    const std::string name = entry.path().filename();
    // The coordinates along one axis are an array too.
    const auto is_line = [&](const char* file) {
      return member_or(read_zarr_json(entry.path() / file), "shape").size() == 1;
    };
    if (entry.is_directory() && (first.empty() || name < first) && !is_line("zarr.json") &&
        !is_line(".zarray"))
      first = name;
  }
  if (ome.contains("plate")) first = ome["plate"].at("wells").at(0).at("path").get<std::string>() + "/0";
  if (first.empty()) throw RunError("it is a Zarr group with no image in it");
  throw RunError("it is a {}, and not one image; name one in it, such as {}/{}",
                 ome.contains("plate") ? "plate" : "group", path, first);
}

ZarrJson channel_entries(const Header& header, const ZarrJson& stated, std::size_t count) {
  constexpr const char* kColors[] = {"FF0000", "00FF00", "0000FF", "FF00FF", "00FFFF", "FFFF00"};
  const Meaning& meaning = header.meaning;
  std::vector<std::string> names =
      meaning.is_remixed ? std::vector<std::string>() : meaning.sampling.channel_names;
  for (const auto& [color, own] : kPictureChannels) {
    if (color == header.shape.format.color) names = own;
  }
  const bool keeps_channels = !meaning.is_remixed && stated.size() == count;
  if (meaning.kind == Meaning::Kind::labels || (!keeps_channels && names.size() != count)) return {};
  const StoredType type = header.stored_type();
  const double white = type.kind == StoredType::Kind::real ? 1 : type.greatest();
  ZarrJson entries = keeps_channels ? stated : ZarrJson();
  for (std::size_t c = 0; c < count; ++c) {
    ZarrJson& entry = entries[c];
    if (!keeps_channels)
      entry = {{"label", names[c]},
               {"color", count < 3 ? "FFFFFF" : kColors[c % std::size(kColors)]},
               {"active", names[c] != "alpha"}};
    if (const auto& colors = meaning.sampling.channel_colors;
        !keeps_channels && names == meaning.sampling.channel_names && colors.contains(c))
      entry["color"] = fmt::format("{:06X}", colors.at(c));
    // A window shows the same as before only while the samples are on the same scale.
    if (!entry.contains("window") || meaning.calibrations != Calibrations())
      entry["window"] = {{"min", 0}, {"max", white}, {"start", 0}, {"end", meaning.white.value_or(white)}};
  }
  return entries;
}

}  // namespace

ZarrImage::ZarrImage(const std::string& path, Losses& losses) try {
  const auto [is_array, attributes] = read_node(path);
  if (is_array) {
    array = ZarrArray::read(path, path);
    for (const std::string& name : array.names) letters += letter_of_axis(name, "");
    if (letters.size() != array.shape.size() || !(letters.ends_with("YX") || letters.ends_with("YXC")))
      letters.clear();
    if (letters.ends_with('C'))
      letters.back() = 'S', color = color_without_alpha(static_cast<int>(array.shape.back()));
  } else {
    adopt_group(path, member_or(attributes, "ome", attributes), losses);
  }
  nodata = stated_nodata(array, read_node(array.folder).attributes);
  is_map = attributes.contains("_CRS") || attributes.contains("grid_mapping");
  for (const auto& item : attributes.items()) {
    if (!is_among(item.key(), {"ome", "multiscales", "omero", "image-label", "_creator", "_ARRAY_DIMENSIONS",
                               "_FillValue", ZarrArray::kFillIsNodata}))
      losses.push_back({fmt::format("its attribute {} is left out", quote(item.key()))});
  }
  description().check_limits();
} catch (const ZarrJson::exception& error) {
  const std::string_view text = error.what();
  throw_damaged(fmt::format("its metadata is not as Zarr and OME-NGFF lay it down ({})",
                            text.substr(text.find("] ") + 2)));
}

void ZarrImage::adopt_group(const std::string& path, const ZarrJson& ome, Losses& losses) {
  if (!ome.contains("multiscales")) refuse_group(path, ome);
  const ZarrJson& multiscale = ome["multiscales"].at(0);
  const std::string version = member_or(ome, "version", member_or(multiscale, "version", "0.4"));
  if (version > "0.5")
    throw RunError("OME-NGFF {} is not supported; only versions up to 0.5 are", quote(version));
  const ZarrJson& datasets = multiscale.at("datasets");
  const auto level_at = [&](std::size_t level) {
    return ZarrArray::read(fmt::format("{}/{}", path, datasets.at(level).at("path").get<std::string>()),
                           path);
  };
  array = level_at(0);
  adopt_axes(multiscale);
  const auto size_of_level = [](const ZarrArray& level) {
    return Size{static_cast<int>(level.shape.back()), static_cast<int>(level.shape.end()[-2])};
  };
  Size larger = size_of_level(array);
  for (std::size_t level = 1; level < datasets.size(); ++level) {
    const Size size = size_of_level(level_at(level));
    if (size != larger && size.width <= larger.width && size.height <= larger.height)
      levels.push_back(larger = size);
  }
  has_labels = ome.contains("image-label");
  ZarrJson kept = ZarrJson::parse(notes.data);
  const ZarrJson labels = member_or(ome, "image-label");
  is_labelled_by_slice = labels.contains(kBySlice);
  if (labels.contains("colors")) kept["colors"] = labels["colors"];
  if (ome.contains("omero")) kept["omero"] = ome["omero"], adopt_channels(ome["omero"]);
  notes.data = kept.dump();
  if (ome["multiscales"].size() > 1)
    losses.push_back({"its other multiscale images are left out", Severity::data});
  if (FileIdentity::of(path + "/labels"))
    losses.push_back(
        {fmt::format("its label images are left out; each is an input of its own, as {}/labels/NAME", path),
         Severity::data});
  if (labels.contains("properties")) losses.push_back({"the properties of its labels are left out"});
}

void ZarrImage::adopt_axes(const ZarrJson& multiscale) {
  const ZarrJson axes =
      member_or(multiscale, "axes", {"t", "c", "z", "y", "x"});  // versions before 0.3 list none
  std::vector<std::string> units;
  for (const ZarrJson& axis : axes) {
    letters += axis.is_string() ? letter_of_axis(axis, "")
                                : letter_of_axis(axis.at("name"), member_or(axis, "type", ""));
    units.push_back(member_or(axis, "unit", ""));
  }
  if (letters.size() != array.shape.size()) throw_damaged("its axes do not fit its array");
  if (!letters.ends_with("YX")) throw RunError("its last two axes are not y and x, which is not supported");
  std::vector<double> scales(letters.size(), 1);
  std::vector<double> origin(letters.size());
  for (const ZarrJson* owner : {&multiscale["datasets"][0], &multiscale}) {
    for (const ZarrJson& step : member_or(*owner, "coordinateTransformations", ZarrJson::array())) {
      for (std::size_t axis = 0; axis < letters.size(); ++axis) {
        const double factor = step.contains("scale") ? step["scale"].at(axis).get<double>() : 1;
        scales[axis] *= factor;
        origin[axis] = origin[axis] * factor +
                       (step.contains("translation") ? step["translation"].at(axis).get<double>() : 0);
      }
    }
  }
  sampling.unit = unit_symbol(units.back());
  ZarrJson kept{{"letters", letters}, {"origin", ZarrJson::object()}};
  for (std::size_t axis = 0; axis < letters.size(); ++axis) {
    const std::size_t side = std::string_view("XYZ").find(letters[axis]);
    const double to_own_unit = side == std::string_view::npos ? 1 : length_in(sampling.unit, 1, units[axis]);
    if (side != std::string_view::npos) sampling.sides.at(side) = scales[axis] * to_own_unit;
    if (letters[axis] == 'T')
      sampling.time_step = scales[axis], sampling.time_unit = unit_symbol(units[axis]);
    if (origin[axis] != 0) kept["origin"][std::string(1, letters[axis])] = origin[axis] * to_own_unit;
  }
  if (multiscale.contains("name")) kept["name"] = multiscale["name"];
  if (!kept["origin"].empty()) notes.severity = Severity::metadata;
  notes.data = kept.dump();
}

void ZarrImage::adopt_channels(const ZarrJson& omero) {
  for (const ZarrJson& channel : member_or(omero, "channels", ZarrJson::array())) {
    if (const ZarrJson color = member_or(channel, "color"); color.is_string())
      sampling.channel_colors[sampling.channel_names.size()] =
          std::strtoul(color.get<std::string>().c_str(), nullptr, 16) & 0xFFFFFF;
    sampling.channel_names.push_back(member_or(channel, "label", ""));
  }
  const std::size_t axis = letters.find('C');
  for (const auto& [own, names] : kPictureChannels) {
    if (axis == letters.npos || names != sampling.channel_names || array.shape[axis] != own.channels)
      continue;
    letters[axis] = 'S';
    color = own;
    sampling.channel_names.clear();
  }
}

NpyDescription ZarrImage::description() const {
  NpyDescription plain{array.type};
  for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
    if (letters.empty() || letters[axis] != 'S') plain.shape.push_back(array.shape[axis]);
  }
  if (letters.find('S') != letters.npos) plain.shape.push_back(color.channels);
  letters.empty() ? plain.guess_axes() : void(plain.lists_channels = letters.find('S') != letters.npos);
  return plain;
}

std::optional<NpyDescription> ZarrImage::unnamed_array() const {
  return letters.empty() ? std::optional(description()) : std::nullopt;
}

PageList ZarrImage::pages() const { return description().pages(); }

ZarrJson ngff_attributes(const Header& header, std::span<const ZarrArray> levels, Losses& losses) {
  const auto record = std::ranges::find(header.metadata.records, Container::zarr, &Record::container);
  const ZarrJson notes =
      record != header.metadata.records.end() ? ZarrJson::parse(record->data) : ZarrJson::object();
  const Meaning& meaning = header.meaning;
  const Sampling& sampling = meaning.sampling;
  const Placement& placement = meaning.placement;
  const auto or_one = [](double step) { return step > 0 ? step : 1; };
  const Placement::Pair sides{or_one(sampling.sides[0]), or_one(sampling.sides[1])};
  const std::optional<Placement::Pair> growth = placement.growth_of(sides);
  const ZarrArray& largest = levels[0];
  ZarrJson axes;
  ZarrJson datasets;
  for (const ZarrArray& level : levels) {
    std::vector<double> scale;
    std::vector<double> translation;
    for (std::size_t axis = 0; axis < level.names.size(); ++axis) {
      const std::string& name = level.names[axis];
      const std::size_t side = std::string_view("xyz").find(name);
      double step = or_one(name == "t" ? sampling.time_step : name == "z" ? sampling.sides[2] : 1);
      double origin = member_or(member_or(notes, "origin"),
                                std::string(1, static_cast<char>(std::toupper(name[0]))).c_str(), 0);
      if (side < 2) {
        // Coordinates are those of the pixels' centres. A turned image has no place along the same axes.
        const double shrinkage =
            static_cast<double>(largest.shape[axis]) / static_cast<double>(level.shape[axis]);
        const double own = growth ? sides.at(side) * growth->at(side) : 1;
        step = own * shrinkage;
        origin = (placement.is_upright() ? origin + sides.at(side) * (placement.origin.at(side) - 0.5)
                                         : -own / 2) +
                 step / 2;
      }
      scale.push_back(step);
      translation.push_back(origin);
      if (&level != &largest) continue;
      axes.push_back({{"name", name}, {"type", name == "t" ? "time" : name == "c" ? "channel" : "space"}});
      const bool is_known =
          name == "t" ? sampling.time_step > 0 : name != "c" && sampling.sides.at(side) > 0 && growth;
      if (const std::string& unit = name == "t" ? sampling.time_unit : sampling.unit;
          is_known && !unit.empty())
        axes.back()["unit"] = unit_name(unit);
    }
    ZarrJson steps = ZarrJson::array({{{"type", "scale"}, {"scale", scale}}});
    if (std::ranges::count(translation, 0) < std::ssize(translation))
      steps.push_back({{"type", "translation"}, {"translation", translation}});
    datasets.push_back({{"path", std::to_string(&level - &largest)}, {"coordinateTransformations", steps}});
  }
  ZarrJson multiscale{{"name", member_or(notes, "name", "image")}, {"axes", axes}, {"datasets", datasets}};
  if (largest.version == 2) multiscale["version"] = "0.4";
  ZarrJson ome = largest.version == 2 ? ZarrJson::object() : ZarrJson{{"version", "0.5"}};
  ome["multiscales"] = ZarrJson::array({multiscale});
  const auto channel_axis = std::ranges::find(largest.names, "c");
  const std::size_t channels =
      channel_axis == largest.names.end() ? 1 : largest.shape[channel_axis - largest.names.begin()];
  if (const ZarrJson entries =
          channel_entries(header, member_or(member_or(notes, "omero"), "channels"), channels);
      !entries.empty())
    ome["omero"] = {{"channels", entries}};
  if (meaning.kind == Meaning::Kind::labels) {
    ZarrJson& labels = ome["image-label"] =
        largest.version == 2 ? ZarrJson{{"version", "0.4"}} : ZarrJson::object();
    if (meaning.is_labelled_by_slice && meaning.depth > 1) labels[kBySlice] = true;
    // New labels number other objects.
    if (notes.contains("colors") && meaning.fidelity <= Fidelity::picked) labels["colors"] = notes["colors"];
  }
  if (!placement.is_upright() && !member_or(notes, "origin").empty())
    losses.push_back(
        {"a turned or mirrored image has no place along the same axes, so its origin is left out"});
  return largest.version == 2 ? ome : ZarrJson{{"ome", ome}};
}

}  // namespace imgfilt
