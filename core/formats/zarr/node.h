#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "core/formats/zarr/array.h"

namespace imgfilt {

/// A member that is absent or null gives the default.
inline ZarrJson member_or(const ZarrJson& object, const char* name,
                          const ZarrJson& otherwise = ZarrJson::object()) {
  return object.contains(name) && !object[name].is_null() ? object[name] : otherwise;
}

/// A group or an array, of either version.
struct ZarrNode {
  bool is_array;
  ZarrJson attributes;
};

ZarrNode read_node(const std::string& path);
/// Zarr itself has no nodata value. GDAL takes the fill value for one, and so does xarray in Zarr 2.
std::optional<double> stated_nodata(const ZarrArray& array, const ZarrJson& attributes);
/// Throws if the path is a store that holds more than one image with its levels, since all of it would be
/// lost.
void check_holds_only_image(const std::string& path);

}  // namespace imgfilt
