#include "core/formats/stored_type.h"

#include <array>

#include "core/formats/samples.h"

namespace imgfilt {
namespace {

using Kind = StoredType::Kind;

/// An IEEE 754 binary16 number.
struct Half {
  static constexpr double kLargest = 65504;

  Half() = default;
  /// Rounds to the nearest, with ties to even. A finite `value` must be within ±kLargest.
  explicit Half(double value) {
    const double size = std::fabs(value);
    const int exponent = std::isfinite(size) ? std::max(std::ilogb(size), -14) : 16;
    // A mantissa that rounds up to 2048 carries into the exponent.
    const double mantissa = std::isfinite(size) ? std::rint(std::ldexp(size, 10 - exponent))
                            : is_nan(size)      ? 1536
                                                : 1024;
    bits = static_cast<std::uint16_t>((std::signbit(value) ? 0x8000 : 0) + ((exponent + 14) << 10) +
                                      static_cast<int>(mantissa));
  }

  explicit operator double() const {
    const int exponent = bits >> 10 & 31;
    const double fraction = bits & 1023;
    const double size = exponent == 0    ? fraction * 0x1p-24
                        : exponent != 31 ? (fraction + 1024) * 0x1p-25 * (1 << exponent)
                        : fraction == 0  ? HUGE_VAL
                                         : kCanonicalNan<double>;
    return bits >> 15 != 0 ? -size : size;
  }

  std::uint16_t bits = 0;
};

template <class Action>
decltype(auto) with_stored_type(StoredType type, const Action& action) {
  const auto by_size = [&](auto one, auto two, auto four, auto eight) {
    return type.bits <= 8    ? action(one)
           : type.bits <= 16 ? action(two)
           : type.bits <= 32 ? action(four)
                             : action(eight);
  };
  if (type.kind == Kind::real) return by_size(Half{}, Half{}, float{}, double{});
  if (type.kind == Kind::whole)
    return by_size(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{});
  return by_size(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{});
}

template <class Number>
Number number_at(const void* first, std::size_t index) {
  std::array<std::byte, sizeof(Number)> bytes;
  std::memcpy(bytes.data(), static_cast<const std::byte*>(first) + index * sizeof(Number), sizeof(Number));
  return std::bit_cast<Number>(bytes);
}

/// Rounds with ties up. Adding and subtracting 1.5 * 2^52 rounds to a whole number, and vectorises even where
/// there is no rounding instruction.
double nearest_whole(double value) {
  constexpr double kShift = 0x1.8p52;
  const double even = std::fabs(value) < 0x1p51 ? value + kShift - kShift : value;
  return value - even == 0.5 ? even + 1 : even;
}

/// Rounds `value`, which must be within the type's range, to the nearest value that the type holds.
double nearest_storable(StoredType type, double value) {
  if (type.kind != Kind::real) return nearest_whole(value);
  return type.bits == 16   ? static_cast<double>(Half(value))
         : type.bits == 32 ? static_cast<float>(value)
                           : value;
}

/// The value that is stored instead of a valid value that would equal `nodata`.
double substitute_for_nodata(StoredType type, double nodata) {
  const double way = nodata > 0 || nodata == type.greatest() ? -1 : 1;
  if (type.kind != Kind::real) return nodata + way * std::max(1.0, std::fabs(nodata) * 0x1p-52);
  const double step = type.bits == 16 ? 0x1p-10 : type.bits == 32 ? 0x1p-23 : 0x1p-52;
  if (nodata == 0) return type.bits == 16 ? 0x1p-24 : std::numeric_limits<float>::min();
  return nearest_storable(type, std::isinf(nodata) ? -way * type.greatest() : nodata * (1 - step));
}

/// A fast path from u8 to one bit: black and white pages are large, and need none of the general work.
SampleConverter::Changes store_bits(ConstBand source, Band target) {
  SampleConverter::Changes changes;
  for (int y = source.rows.begin; y < source.rows.end; ++y) {
    const auto* levels = source.row<std::uint8_t>(y);
    auto* bits = target.row<std::uint8_t>(y);
    unsigned greys = 0;
    for (int i = 0, count = source.shape.row_samples(); i < count; ++i) {
      greys += levels[i] != 0 && levels[i] != 255 ? 1 : 0;
      bits[i] = levels[i] >> 7;
    }
    changes.rounded += greys;
  }
  return changes;
}

}  // namespace

double StoredType::greatest() const {
  if (kind == Kind::real)
    return bits == 16   ? Half::kLargest
           : bits == 32 ? std::numeric_limits<float>::max()
                        : std::numeric_limits<double>::max();
  return std::floor(std::nextafter(std::ldexp(1, kind == Kind::whole ? bits : bits - 1), 0));
}

double StoredType::least() const {
  return kind == Kind::whole ? 0 : kind == Kind::real ? -greatest() : -std::ldexp(1, bits - 1);
}

bool StoredType::holds(double value) const {
  if (!std::isfinite(value)) return kind == Kind::real;
  return value >= least() && value <= greatest() && nearest_storable(*this, value) == value;
}

bool StoredType::is_rounded_greatest(double value) const {
  return bits == 64 && kind != Kind::real && value == std::ldexp(1, kind == Kind::whole ? 64 : 63);
}

std::string text_of(double value, StoredType type) {
  if (type.is_rounded_greatest(value))
    return fmt::to_string(type.kind == Kind::whole ? UINT64_MAX : UINT64_MAX / 2);
  return type.kind != Kind::real && type.holds(value) ? fmt::format("{:.0f}", value) : fmt::to_string(value);
}

bool is_same_nodata(std::optional<double> one, std::optional<double> other) {
  return one == other || (is_nan(one.value_or(0)) && is_nan(other.value_or(0)));
}

std::string name_of(StoredType type) {
  return type == kBit ? "bit" : fmt::format("{}{}", "uif"[static_cast<int>(type.kind)], type.bits);
}

void reverse_numbers(void* numbers, std::size_t size, std::size_t count) {
  const auto reverse = [&]<class Word>(Word, const auto& reversed) {
    for (std::size_t index = 0; index < count; ++index) {
      const Word word = reversed(number_at<Word>(numbers, index));
      std::memcpy(static_cast<std::byte*>(numbers) + index * sizeof word, &word, sizeof word);
    }
  };
  if (size == 2) swap_bytes(numbers, numbers, 2 * count);
  if (size == 4) reverse(std::uint32_t{}, [](std::uint32_t word) { return __builtin_bswap32(word); });
  if (size == 8) reverse(std::uint64_t{}, [](std::uint64_t word) { return __builtin_bswap64(word); });
}

void load_numbers(const StoredRow& row, double* values) {
  with_stored_type(row.type, [&, row]<class Number>(Number) {
    for (std::size_t i = 0; i < row.count; ++i)
      values[i] = static_cast<double>(number_at<Number>(row.first, i * row.step));
  });
}

std::uint64_t load_numbers(const StoredRow& row, std::optional<double> nodata, float* values,
                           std::size_t step) {
  const double mark = nodata.value_or(NAN);
  return with_stored_type(row.type, [=]<class Number>(Number) {
    std::uint64_t rounded = 0;
    for (std::size_t i = 0; i < row.count; ++i) {
      const auto number = number_at<Number>(row.first, i * row.step);
      if constexpr (std::is_same_v<Number, Half>) {
        values[i * step] = static_cast<float>(static_cast<double>(number));
      } else if constexpr (sizeof number <= 2 || std::is_same_v<Number, float>) {
        values[i * step] = number;
      } else {
        const auto value = static_cast<double>(number);
        const float held = values[i * step] = static_cast<float>(value);
        // Past 2^53, the conversion to double may already have rounded a 64-bit integer.
        const bool is_inexact = std::islessgreater(value, double{held}) ||
                                (std::is_integral_v<Number> && std::fabs(value) > 0x1p53);
        rounded += is_inexact && value != mark ? 1 : 0;
      }
    }
    return rounded;
  });
}

Loss rounding_to_floats(StoredType type, std::uint64_t count) {
  // Whole numbers, such as labels, that are rounded would become other whole numbers.
  return {fmt::format("its {}-bit samples are rounded to f32, which holds 24 bits of precision", type.bits),
          type.kind == Kind::real ? Severity::data : Severity::wrong,
          type.kind == Kind::real ? Hint::none : Hint::accept_floats, count};
}

SampleConverter::Changes SampleConverter::store(std::span<double> values, std::byte* target) const {
  const double least = type.least();
  const double greatest = type.greatest();
  const double mark = nodata.value_or(NAN);
  const double substitute = nodata && !is_nan(mark) ? substitute_for_nodata(type, mark) : mark;
  // The counters are doubles so that the loop is vectorised.
  double clamped = 0;
  double rounded = 0;
  const auto fit = [&](bool is_real, const auto& nearest) {
    const double for_nan = nodata || is_real ? mark : 0;
    const double nan_is_clamped = nodata || source_nodata || is_real ? 0 : 1;
    for (double& value : values) {
      const bool is_number = !is_nan(value);
      const double within =
          is_real && std::isinf(value) ? value : std::clamp(is_number ? value : 0, least, greatest);
      const double held = nearest(within);
      const bool is_outside = std::fabs(value - within) > (is_real ? 0 : 0.5);
      clamped += !is_number ? nan_is_clamped : is_outside ? 1 : 0;
      rounded += is_number && !is_outside && held != value ? 1 : 0;
      value = !is_number ? for_nan : held == mark ? substitute : held;
    }
  };
  if (type.kind == Kind::real)
    fit(true, [this](double value) { return nearest_storable(type, value); });
  else
    fit(false, nearest_whole);
  with_stored_type(type, [&]<class Number>(Number) {
    std::ranges::transform(values, reinterpret_cast<Number*>(target),
                           [](double value) { return static_cast<Number>(value); });
  });
  return {static_cast<std::uint64_t>(clamped), static_cast<std::uint64_t>(rounded)};
}

SampleConverter::Changes SampleConverter::store(ConstBand source, StoredType from, Band target) const {
  if (type == kBit && from == StoredType{} && !nodata && !source_nodata && scale.scale > 1)
    return store_bits(source, target);
  constexpr std::size_t kAtATime = 1024;
  const auto count = static_cast<std::size_t>(source.shape.row_samples());
  const double mark = source_nodata.value_or(NAN);
  const auto [zero, unit] = scale;
  double values[kAtATime];
  Changes all;
  for (int y = source.rows.begin; y < source.rows.end; ++y) {
    for (std::size_t first = 0; first < count; first += kAtATime) {
      const std::span some(values, std::min(kAtATime, count - first));
      load_numbers({from, source.row(y) + first * from.bytes(), some.size()}, values);
      for (double& value : some) value = value == mark ? kCanonicalNan<double> : value;
      if (scale != StoredScale{}) {
        for (double& value : some) value = (value - zero) / unit;
      }
      const Changes changes = store(some, target.row(y) + first * type.bytes());
      all = {all.clamped + changes.clamped, all.rounded + changes.rounded};
    }
  }
  return all;
}

}  // namespace imgfilt
