#include "core/formats/tiff/georeferencing.h"

#include "core/formats/metadata/directory.h"

namespace imgfilt {
namespace {

constexpr std::uint16_t kPixelScale = 33550;
constexpr std::uint16_t kTiePoints = 33922;
constexpr std::uint16_t kTransformation = 34264;
constexpr std::uint16_t kGeoKeys = 34735;  // their doubles and texts are in the next two tags
constexpr std::uint16_t kRationalPolynomials = 50844;

Field field_in(const Record& record) { return first_directory(record.data, any_tag).at(0); }

/// The value of a GeoTIFF key, or 0 if the key is absent.
std::uint64_t geo_key(const Metadata& metadata, std::uint64_t name) {
  for (const Record& record : metadata.records) {
    if (record.container != Container::tiff || record.type != std::to_string(kGeoKeys)) continue;
    // After a header, each key has four numbers: its name, its tag or 0, a count, and its value.
    const std::vector<std::uint64_t> keys = field_in(record).numbers();
    for (std::size_t key = 4; key + 3 < keys.size(); key += 4) {
      if (keys[key] == name) return keys[key + 3];
    }
  }
  return 0;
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
  return {placement.origin[0] + (placement.scale[0] - 1) / 2,
          placement.origin[1] + (placement.scale[1] - 1) / 2};
}

}  // namespace

bool is_movable_georeferencing(const Record& record) {
  constexpr auto kDouble = static_cast<FieldType>(12);
  if (record.container != Container::tiff) return false;
  const Field field = field_in(record);
  const auto is = [&](std::uint16_t tag, std::uint64_t fewest) {
    return field.tag == tag && field.type == kDouble && field.count >= fewest;
  };
  return is(kPixelScale, 2) || is(kTiePoints, 6) || is(kTransformation, 16) || is(kRationalPolynomials, 92) ||
         (field.tag >= kGeoKeys && field.tag <= kGeoKeys + 2);
}

void state_cells(const Metadata& metadata, Meaning& meaning) {
  constexpr std::uint64_t kModelType = 1024;
  meaning.grid.is_in_degrees = geo_key(metadata, kModelType) == 2;
  for (const Record& record : metadata.records) {
    const bool is_scale = record.type == std::to_string(kPixelScale);
    if ((!is_scale && record.type != std::to_string(kTransformation)) || !is_movable_georeferencing(record))
      continue;
    const std::vector<double> numbers = doubles_in(field_in(record));
    const std::array cell{numbers[0], is_scale ? numbers[1] : -numbers[5]};
    if (std::isnormal(cell[0]) && std::isnormal(cell[1])) return void(meaning.grid.cell = cell);
  }
}

void move_georeferencing(Metadata& metadata, const Placement& placement) {
  const std::array<double, 2> origin =
      is_pixel_a_point(metadata) ? origin_by_centres(placement) : placement.origin;
  const std::array<double, 2>& scale = placement.scale;
  std::optional<std::array<double, 2>> cell;  // an old pixel's size on the map
  std::ranges::stable_sort(metadata.records, {},
                           [](const Record& record) { return record.type != std::to_string(kPixelScale); });
  for (Record& record : metadata.records) {
    if (!is_movable_georeferencing(record)) continue;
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
