#pragma once

#include <algorithm>

namespace imgfilt {

/// The rows or columns from `begin` up to, not including, `end`.
struct Span {
  int begin = 0;
  int end = 0;

  constexpr int size() const { return end - begin; }
  constexpr bool empty() const { return end <= begin; }
  constexpr bool contains(Span other) const { return begin <= other.begin && other.end <= end; }
  constexpr Span grown(int margin) const { return {begin - margin, end + margin}; }
  constexpr Span moved(int distance) const { return {begin + distance, end + distance}; }
  constexpr Span hull(Span other) const { return {std::min(begin, other.begin), std::max(end, other.end)}; }
  constexpr Span within(Span other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  bool operator==(const Span&) const = default;
};

struct Size {
  int width = 0;
  int height = 0;

  bool operator==(const Size&) const = default;
};

struct Region {
  Span columns;
  Span rows;

  constexpr bool empty() const { return columns.empty() || rows.empty(); }
  constexpr Size size() const { return {columns.size(), rows.size()}; }
  constexpr Region hull(Region other) const { return {columns.hull(other.columns), rows.hull(other.rows)}; }
  constexpr Region within(Region other) const {
    return {columns.within(other.columns), rows.within(other.rows)};
  }
};

constexpr Region all_of(Size size) { return {{0, size.width}, {0, size.height}}; }

template <class Number>
constexpr Number divide_up(Number value, Number divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Number>
constexpr Number round_up(Number value, Number multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace imgfilt
