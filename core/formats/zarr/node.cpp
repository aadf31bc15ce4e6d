#include "core/formats/zarr/node.h"

#include <bit>
#include <filesystem>
#include <set>

#include "core/base/spelling.h"
#include "core/formats/bytes.h"
#include "core/io/file_identity.h"
#include "core/io/store_folder.h"

namespace imgfilt {
namespace {

/// JSON has no NaN, so netCDF gives that as a word. In Zarr 3, xarray gives any float as its eight bytes in
/// base64.
double number_in_text(const std::string& text) {
  if (is_among(text, {"NaN", "Infinity", "-Infinity"})) return std::strtod(text.c_str(), nullptr);
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  if (text.size() != 12 || text.find_first_not_of(kDigits) != 11)
    throw_damaged("its _FillValue is no number");
  std::uint64_t bits = 0;
  for (const char digit : text.substr(0, 10)) bits = bits << 6 | kDigits.find(digit);
  return std::bit_cast<double>(__builtin_bswap64(bits << 4 | kDigits.find(text[10]) >> 2));
}

}  // namespace

ZarrNode read_node(const std::string& path) {
  const ZarrJson root = read_zarr_json(path + "/zarr.json");
  if (!root.is_null()) return {root.at("node_type") == "array", member_or(root, "attributes")};
  const ZarrJson attributes = read_zarr_json(path + "/.zattrs");
  return {FileIdentity::of(path + "/.zarray").has_value(),
          attributes.is_null() ? ZarrJson::object() : attributes};
}

std::optional<double> stated_nodata(const ZarrArray& array, const ZarrJson& attributes) {
  if (array.type == kBit) return std::nullopt;
  const ZarrJson stated = member_or(attributes, "_FillValue", {});
  if (!stated.is_null())
    return stated.is_number() ? stated.get<double>() : number_in_text(stated.get<std::string>());
  double fill = 0;
  load_numbers({array.type, array.fill.data(), 1}, &fill);
  // Other programs name the axes as xarray does, and leave the fill value at 0.
  const bool is_nodata = attributes.contains(ZarrArray::kFillIsNodata) || attributes.contains("_CRS") ||
                         (attributes.contains("_ARRAY_DIMENSIONS") && fill != 0);
  return array.states_fill && is_nodata ? std::optional(fill) : std::nullopt;
}

void check_holds_only_image(const std::string& path) {
  if (store_metadata_path(path).empty()) return;
  std::set<std::string> own{"zarr.json", ".zarray", ".zattrs", ".zgroup", ".zmetadata", ".DS_Store"};
  bool is_array = false;
  try {
    const ZarrNode node = read_node(path);
    is_array = node.is_array;
    const ZarrJson ome = member_or(node.attributes, "ome", node.attributes);
    for (const ZarrJson& level : ome.value("/multiscales/0/datasets"_json_pointer, ZarrJson()))
      own.insert(level.at("path").get<std::string>());
  } catch (const std::exception&) {
    throw RunError("{} is not replaced, since its metadata is damaged and does not tell what it holds", path);
  }
  std::error_code unlisted;
  for (const auto& entry : std::filesystem::directory_iterator(path, unlisted)) {
    const std::string name = entry.path().filename();
    if (!own.contains(name) && !(is_array && name.find_first_not_of("c.0123456789") == name.npos))
      throw RunError(
          "{} is not replaced, since {} in it would be lost; choose another output, or delete it first", path,
          quote(name));
  }
}

}  // namespace imgfilt
