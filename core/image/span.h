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
  constexpr Span within(Span other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  bool operator==(const Span&) const = default;
};

template <class Number>
constexpr Number divide_up(Number value, Number divisor) {
  return (value + divisor - 1) / divisor;
}

template <class Number>
constexpr Number round_up(Number value, Number multiple) {
  return divide_up(value, multiple) * multiple;
}

}  // namespace imgfilt
