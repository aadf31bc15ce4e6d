#include "core/formats/tiff/georeferencing.h"

#include "core/formats/bytes.h"
#include "core/formats/metadata/directory.h"

namespace imgfilt {
namespace {

constexpr std::uint16_t kPixelScale = 33550;
constexpr std::uint16_t kTiePoints = 33922;
constexpr std::uint16_t kTransformation = 34264;
constexpr std::uint16_t kGeoKeys = 34735;  // their doubles and texts are in the next two tags
constexpr std::uint16_t kRationalPolynomials = 50844;
constexpr std::uint64_t kUserDefined = 32767;  // in place of an EPSG code
constexpr auto kDoubleField = static_cast<FieldType>(12);

Field field_in(const Record& record) { return first_directory(record.data, any_tag).at(0); }

std::optional<std::uint64_t> geo_key(const Metadata& metadata, std::uint64_t name) {
  for (const Record& record : metadata.records) {
    if (record.container != Container::tiff || record.type != std::to_string(kGeoKeys)) continue;
    // After a header, each key has four numbers: its name, its tag or 0, a count, and its value.
    const std::vector<std::uint64_t> keys = field_in(record).numbers();
    for (std::size_t key = 4; key + 3 < keys.size(); key += 4) {
      if (keys[key] == name) return keys[key + 3];
    }
  }
  return std::nullopt;
}

// EPSG's codes for units of length.
constexpr std::uint64_t kMetre = 9001, kFoot = 9002, kSurveyFoot = 9003;

/// Returns 0 for any other unit.
double metres_in(std::uint64_t unit) {
  return unit == kMetre ? 1 : unit == kFoot ? 0.3048 : unit == kSurveyFoot ? 1200.0 / 3937 : 0;
}

/// Whether raster coordinates count from the centre of the first pixel, and not from its corner.
bool is_pixel_a_point(const Metadata& metadata) {
  constexpr std::uint64_t kRasterType = 1025;
  return geo_key(metadata, kRasterType) == 2;
}

std::vector<double> doubles_in(const Field& field) {
  std::vector<double> numbers(field.value.size() / sizeof(double));
  std::copy_n(field.value.data(), numbers.size() * sizeof(double), reinterpret_cast<char*>(numbers.data()));
  return numbers;
}

/// The centre of the new first pixel, measured from the centre of the old first pixel.
std::array<double, 2> origin_by_centres(const Placement& placement) {
  return {placement.origin[0] + (placement.column[0] - 1) / 2,
          placement.origin[1] + (placement.row[1] - 1) / 2};
}

bool is_movable_tag(const Record& record) {
  if (record.container != Container::tiff) return false;
  const Field field = field_in(record);
  const auto is = [&](std::uint16_t tag, std::uint64_t fewest) {
    return field.tag == tag && field.type == kDoubleField && field.count >= fewest;
  };
  return is(kPixelScale, 2) || is(kTiePoints, 6) || is(kTransformation, 16) || is(kRationalPolynomials, 92) ||
         (field.tag >= kGeoKeys && field.tag <= kGeoKeys + 2);
}

/// Returns no numbers if the tag is absent, or has too few.
std::vector<double> doubles_of_tag(const Metadata& metadata, std::uint16_t tag) {
  for (const Record& record : metadata.records) {
    if (record.type == std::to_string(tag) && is_movable_tag(record)) return doubles_in(field_in(record));
  }
  return {};
}

void add_tag_of_doubles(Metadata& metadata, std::uint16_t tag, const std::vector<double>& numbers) {
  Field field{tag, kDoubleField, numbers.size(),
              std::string(as_text(numbers.data(), numbers.size() * sizeof(double)))};
  metadata.records.push_back({Container::tiff, std::to_string(tag), serialize({std::move(field)}),
                              "georeferencing", Severity::calibration, Depends::orientation, Content::place});
}

/// After a turn, the transform is written anew, since it no longer fits a scale and a tie point.
void turn_georeferencing(Header& header) {
  Metadata& metadata = header.metadata;
  const Placement& placement = header.meaning.placement;
  const auto drop = [&](const auto& is_dropped, std::string_view name) {
    if (std::erase_if(metadata.records, is_dropped) > 0)
      header.losses.push_back(
          {fmt::format("the {} outdates its {}", placement.has_perspective ? "warp" : "turn", name),
           Severity::calibration});
  };
  if (placement.has_perspective) return drop(is_movable_tag, "georeferencing");
  const auto has_tag = [](std::uint16_t tag) {
    return [tag](const Record& record) {
      return record.container == Container::tiff && record.type == std::to_string(tag);
    };
  };
  drop(has_tag(kRationalPolynomials), "sensor model");
  const std::optional<MapTransform> transform = map_transform_in(metadata);
  std::vector<double> ties = doubles_of_tag(metadata, kTiePoints);
  erase_map_transform(metadata);
  if (ties.size() > 6 || (!ties.empty() && !transform)) {
    const double half = is_pixel_a_point(metadata) ? 0.5 : 0;
    for (std::size_t point = 0; point + 6 <= ties.size(); point += 6) {
      const auto [x, y] = placement.point_for({ties[point] + half, ties[point + 1] + half});
      ties[point] = x - half, ties[point + 1] = y - half;
    }
    std::erase_if(metadata.records, has_tag(kTiePoints));
    add_tag_of_doubles(metadata, kTiePoints, ties);
  }
  if (transform) set_map_transform(metadata, transform->of_part(placement));
}

}  // namespace

bool is_movable_georeferencing(const Record& record) {
  return record.container == Container::side_file || is_movable_tag(record);
}

bool is_map(const Metadata& metadata) {
  return std::ranges::any_of(metadata.records, [](const Record& record) {
    return record.content == Content::place && record.severity == Severity::calibration;
  });
}

std::optional<MapTransform> map_transform_in(const Metadata& metadata) {
  const std::vector<double> scale = doubles_of_tag(metadata, kPixelScale);
  const std::vector<double> tie = doubles_of_tag(metadata, kTiePoints);
  const std::vector<double> matrix = doubles_of_tag(metadata, kTransformation);
  MapTransform transform{{}, {}, {}};
  if (!scale.empty()) transform = {{}, {scale[0], 0}, {0, -scale[1]}};
  if (!tie.empty()) transform.corner = {tie[3], tie[4]}, transform.corner = transform.at(-tie[0], -tie[1]);
  if (!transform.is_usable() && !matrix.empty())
    transform = {{matrix[3], matrix[7]}, {matrix[0], matrix[4]}, {matrix[1], matrix[5]}};
  if (!transform.is_usable()) return std::nullopt;
  if (is_pixel_a_point(metadata)) transform.corner = transform.at(-0.5, -0.5);
  return transform;
}

void erase_map_transform(Metadata& metadata) {
  const bool has_control_points = doubles_of_tag(metadata, kTiePoints).size() > 6;
  std::erase_if(metadata.records, [&](const Record& record) {
    const auto is = [&](std::uint16_t tag) { return record.type == std::to_string(tag); };
    return record.container == Container::tiff &&
           (is(kPixelScale) || is(kTransformation) || (is(kTiePoints) && !has_control_points));
  });
}

void set_map_transform(Metadata& metadata, const MapTransform& transform) {
  erase_map_transform(metadata);
  const auto [east, north] = is_pixel_a_point(metadata) ? transform.at(0.5, 0.5) : transform.corner;
  const auto& [corner, column, row] = transform;
  if (column[1] != 0 || row[0] != 0 || column[0] < 0 || row[1] > 0 ||
      !doubles_of_tag(metadata, kTiePoints).empty())
    return add_tag_of_doubles(
        metadata, kTransformation,
        {column[0], row[0], 0, east, column[1], row[1], 0, north, 0, 0, 0, 0, 0, 0, 0, 1});
  add_tag_of_doubles(metadata, kPixelScale, {column[0], -row[1], 0});
  add_tag_of_doubles(metadata, kTiePoints, {0, 0, 0, east, north, 0});
}

void state_grid(const Metadata& metadata, MapGrid& grid) {
  constexpr std::uint64_t kModelType = 1024;
  constexpr std::uint64_t kGeographicSystem = 2048;
  constexpr std::uint64_t kSemiMajorAxis = 2057;
  constexpr std::uint64_t kProjectedSystem = 3072;
  constexpr std::uint64_t kLinearUnit = 3076;
  constexpr std::uint64_t kVerticalSystem = 4096;
  constexpr std::uint64_t kVerticalUnit = 4099;
  grid.transform = map_transform_in(metadata);
  const std::uint64_t model = geo_key(metadata, kModelType).value_or(0);
  if (model == 0) return;
  grid.unit = model == 2 ? MapGrid::Unit::degrees : MapGrid::Unit::length;
  const std::uint64_t system =
      geo_key(metadata, model == 2 ? kGeographicSystem : kProjectedSystem).value_or(0);
  if (system < kUserDefined) grid.system = static_cast<int>(system);
  // A file may leave its units to its EPSG codes. Those of UTM and of America's heights in feet are the
  // common ones.
  const bool is_utm = (system > 32600 && system <= 32760) || (system > 26900 && system <= 26923) ||
                      (system >= 25828 && system <= 25838);
  const std::uint64_t vertical = geo_key(metadata, kVerticalSystem).value_or(0);
  if (model != 2) grid.metres = metres_in(geo_key(metadata, kLinearUnit).value_or(is_utm ? kMetre : 0));
  grid.height_metres = metres_in(geo_key(metadata, kVerticalUnit)
                                     .value_or(vertical == 6360 || vertical == 5702 ? kSurveyFoot
                                               : vertical == 8228                   ? kFoot
                                                                                    : 0));
  // The value of a key that holds a real number is its index in the next tag.
  const std::vector<double> reals = doubles_of_tag(metadata, kGeoKeys + 1);
  const std::uint64_t index = geo_key(metadata, kSemiMajorAxis).value_or(reals.size());
  if (index < reals.size() && reals[index] >= 1) grid.radius = reals[index];
}

bool is_geo_key(const Record& record) {
  return record.container == Container::tiff && TagRange{kGeoKeys, kGeoKeys + 2}.has(field_in(record).tag);
}

std::optional<std::string> name_of_coordinate_system(const Metadata& metadata) {
  constexpr std::uint64_t kVerticalSystem = 4096;
  MapGrid grid;
  state_grid(metadata, grid);
  if (grid.unit == MapGrid::Unit::unknown) return "";
  if (grid.system == 0) return std::nullopt;
  const std::uint64_t heights = geo_key(metadata, kVerticalSystem).value_or(0);
  return heights > 0 && heights < kUserDefined ? fmt::format("EPSG:{}+{}", grid.system, heights)
                                               : fmt::format("EPSG:{}", grid.system);
}

void move_georeferencing(Header& header) {
  Metadata& metadata = header.metadata;
  const Placement& placement = header.meaning.placement;
  if (!placement.is_upright()) return turn_georeferencing(header);
  const std::array<double, 2> origin =
      is_pixel_a_point(metadata) ? origin_by_centres(placement) : placement.origin;
  const std::array<double, 2> scale = placement.scale();
  std::optional<std::array<double, 2>> cell;  // an old pixel's size on the map
  std::ranges::stable_sort(metadata.records, {},
                           [](const Record& record) { return record.type != std::to_string(kPixelScale); });
  for (Record& record : metadata.records) {
    if (!is_movable_tag(record)) continue;
    Field field = field_in(record);
    std::vector<double> numbers = doubles_in(field);
    if (numbers.empty()) continue;
    if (field.tag == kPixelScale) cell = {numbers[0], -numbers[1]};
    for (std::size_t axis = 0; axis < 2; ++axis) {
      if (field.tag == kPixelScale) numbers[axis] *= scale[axis];
      // A tie point is a place in the raster, and then one on the map. Many readers expect a lone one at the
      // corner.
      for (std::size_t point = 0; field.tag == kTiePoints && point + 6 <= numbers.size(); point += 6) {
        const double distance = numbers[point + axis] - origin[axis];
        const bool goes_to_corner = cell && numbers.size() == 6;
        numbers[point + axis] = goes_to_corner ? 0 : distance / scale[axis];
        if (goes_to_corner) numbers[3 + axis] -= distance * (*cell)[axis];
      }
      for (std::size_t row = 0; field.tag == kTransformation && row < 12; row += 4) {
        numbers[row + 3] += numbers[row + axis] * origin[axis];
        numbers[row + axis] *= scale[axis];
      }
      if (field.tag == kRationalPolynomials) {
        // The offsets of the line and the sample are numbers 2 and 3, and their scales 7 and 8.
        numbers[3 - axis] = (numbers[3 - axis] - origin_by_centres(placement)[axis]) / scale[axis];
        numbers[8 - axis] /= scale[axis];
      }
    }
    std::memcpy(field.value.data(), numbers.data(), numbers.size() * sizeof(double));
    record.data = serialize({std::move(field)});
  }
}

}  // namespace imgfilt
