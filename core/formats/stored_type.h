#pragma once

#include <optional>
#include <span>

#include "core/base/band.h"
#include "core/base/wide_numbers.h"
#include "core/formats/inventory.h"

// Files store numbers in more types than filters work on.
namespace imgfilt {

struct StoredType {
  using Kind = WideNumbers::Kind;

  Kind kind = Kind::whole;
  int bits = 8;

  static constexpr StoredType of(SampleType type) {
    return {type == SampleType::i32 ? Kind::signed_whole
            : is_integer(type)      ? Kind::whole
                                    : Kind::real,
            static_cast<int>(8 * size_of(type))};
  }

  /// Whether the numbers are levels from black to white, which are scaled to the full range of u8 or u16.
  /// Other numbers keep their values.
  constexpr bool has_levels() const { return kind == Kind::whole && bits <= 16; }
  constexpr bool is_packed() const { return has_levels() && bits != 8 && bits != 16; }
  constexpr bool exceeds_f32() const { return bits >= 32 && *this != of(SampleType::f32); }
  /// The sample type that filters see.
  constexpr SampleType read_as() const { return has_levels() ? carrier() : SampleType::f32; }
  /// The sample type of the same size, in which rows carry the raw bits. A packed level takes a whole sample.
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
  /// Whether this is a type of 64-bit integers, and the value is its greatest as a double rounds it.
  bool is_rounded_greatest(double value) const;
  bool operator==(const StoredType&) const = default;
};

inline constexpr StoredType kBit{StoredType::Kind::whole, 1};
inline constexpr StoredType kLabelType{StoredType::Kind::whole, 32};

/// Unlike `==`, this takes two NaNs for the same.
bool is_same_nodata(std::optional<double> one, std::optional<double> other);

/// Returns a name such as "i16", "bit" or "u12".
std::string name_of(StoredType type);

/// Writes a number of that type. A 64-bit integer gets all its digits, since GDAL reads no exponent there.
std::string text_of(double value, StoredType type);

/// A stored number n stands for `zero + scale * n`.
struct StoredScale {
  double zero = 0;
  double scale = 1;

  bool operator==(const StoredScale&) const = default;
};

/// Reverses the byte order of `count` numbers of `size` bytes each.
void reverse_numbers(void* numbers, std::size_t size, std::size_t count);

/// Numbers that lie `step` apart, in native byte order and perhaps not aligned.
struct StoredRow {
  StoredType type;
  const void* first;
  std::size_t count;
  std::size_t step = 1;
};

void load_numbers(const StoredRow& row, double* values);
/// Writes the values `step` apart. Returns how many of them, nodata aside, were rounded to fit f32.
std::uint64_t load_numbers(const StoredRow& row, std::optional<double> nodata, float* values,
                           std::size_t step = 1);
Loss rounding_to_floats(StoredType type, std::uint64_t count);

/// Converts values to a stored type: rounded, with ties up, and clamped.
struct SampleConverter {
  /// How many values could not be stored exactly.
  struct Changes {
    std::uint64_t clamped = 0;
    std::uint64_t rounded = 0;
  };

  /// The samples of `target` have the type `type.carrier()`.
  Changes store(ConstBand source, StoredType from, Band target) const;
  /// Overwrites `values` as it works. If there is a nodata value, NaN is stored as that value.
  Changes store(std::span<double> values, std::byte* target) const;

  StoredType type;
  StoredScale scale;
  std::optional<double> nodata;  // as stored; a valid value that would equal it is moved one step away
  std::optional<double> source_nodata;
};

}  // namespace imgfilt
