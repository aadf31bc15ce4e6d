#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

#include "core/base/span.h"

namespace imgfilt {

/// What is known of the objects of one image or volume.
struct ObjectTable {
  struct Outline {
    std::int64_t label;
    std::uint64_t area = 0;
    std::array<__int128, 3> place_sums{};  // in x, y and z
    std::array<Span, 3> box;

    void merge(const Outline& other);
  };

  /// Of one channel in one object, without voids and NaN.
  struct Intensity {
    std::uint64_t count = 0;
    double least = INFINITY;
    double greatest = -HUGE_VAL;
    double sum = 0;
    double sum_error =
        0;  // what rounding has taken from the sum, so that the order of its terms does not show

    void merge(const Intensity& other);
  };

  /// Adds the objects of another part of the same image. Both tables are in the order of their labels.
  void merge(const ObjectTable& other);
  auto members() { return std::tie(objects, intensities, is_volume, time, channel, page, sample_size, unit); }

  std::vector<Outline> objects;
  std::vector<std::vector<Intensity>> intensities;  // by channel, and then by object
  bool is_volume = false;
  // These tell it from the file's other images, where there are any:
  std::optional<std::int64_t> time;
  std::optional<std::int64_t> channel;
  std::optional<std::int64_t> page;
  std::optional<double> sample_size;
  std::string unit;
};

/// The columns that some tables need.
struct ObjectColumns {
  /// A cell that has no value is NaN.
  using Value = std::variant<std::int64_t, double, std::string>;

  void include(const ObjectTable& table);
  std::vector<std::string> names() const;
  std::vector<Value> row(const ObjectTable& table, std::size_t object) const;

  int channels = 0;
  bool has_size = false;
  bool has_depth = false;
  bool has_time = false;
  bool has_channel = false;
  bool has_page = false;
};

}  // namespace imgfilt
