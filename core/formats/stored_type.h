#pragma once

#include <optional>
#include <span>

#include "core/base/band.h"
#include "core/base/sample.h"
#include "core/formats/inventory.h"

// Files store numbers in more types than filters work on.
namespace imgfilt {

struct StoredType {
  enum class Kind : std::uint8_t { whole, signed_whole, real };

  Kind kind = Kind::whole;
  int bits = 8;

  static constexpr StoredType of(SampleType type) {
    return {type == SampleType::i32 ? Kind::signed_whole
            : is_integer(type)      ? Kind::whole
                                    : Kind::real,
            static_cast<int>(8 * size_of(type))};
  }

  /// Levels run from black to white, and are scaled to the full range of u8 or u16. Other numbers keep their
  /// values.
  constexpr bool has_levels() const { return kind == Kind::whole && bits <= 16; }
  constexpr bool is_packed() const { return has_levels() && bits != 8 && bits != 16; }
  constexpr bool exceeds_f32() const { return bits >= 32 && *this != of(SampleType::f32); }
  /// What filters see.
  constexpr SampleType read_as() const { return has_levels() ? carrier() : SampleType::f32; }
  /// A type of its size, in which rows hold its bits. Packed levels take a whole one each.
  constexpr SampleType carrier() const {
    return bits <= 8            ? SampleType::u8
           : bits <= 16         ? SampleType::u16
           : bits > 32          ? SampleType::f64
           : kind == Kind::real ? SampleType::f32
                                : SampleType::i32;
  }
  constexpr std::size_t bytes() const { return size_of(carrier()); }

  double least() const;
  double greatest() const;
  bool holds(double value) const;
  bool operator==(const StoredType&) const = default;
};

inline constexpr StoredType kBit{StoredType::Kind::whole, 1};

/// As in "i16", "bit" or "u12".
std::string name_of(StoredType type);

/// A stored number n stands for `zero + scale * n`.
struct StoredScale {
  double zero = 0;
  double scale = 1;

  bool operator==(const StoredScale&) const = default;
};

/// Turns `count` numbers of this size to the other byte order.
void reverse_numbers(void* numbers, std::size_t size, std::size_t count);

/// Numbers that lie `step` apart, in this machine's byte order and perhaps not aligned.
struct StoredRow {
  StoredType type;
  const void* first;
  std::size_t count;
  std::size_t step = 1;
};

void load_numbers(const StoredRow& row, double* values);
/// Puts them `step` apart. Returns how many, other than nodata, f32 does not hold.
std::uint64_t load_numbers(const StoredRow& row, std::optional<double> nodata, float* values,
                           std::size_t step = 1);
Loss rounding_to_floats(StoredType type, std::uint64_t count);

/// Writes values in a type: rounded, with ties up, and clamped.
struct Storer {
  /// How many values it could not store as they were.
  struct Changes {
    std::uint64_t clamped = 0;
    std::uint64_t rounded = 0;
  };

  /// The target has the carrier's type.
  Changes store(ConstBand source, StoredType from, Band target) const;
  /// It changes the values. If there is nodata, NaN stands for it.
  Changes store(std::span<double> values, std::byte* target) const;

  StoredType type;
  StoredScale scale;
  std::optional<double> nodata;  // as it is stored; a valid value that comes to it takes the next
  std::optional<double> source_nodata;
};

}  // namespace imgfilt
