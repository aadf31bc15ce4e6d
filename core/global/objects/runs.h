#pragma once

#include <optional>
#include <span>
#include <tuple>
#include <vector>

#include "core/base/band.h"
#include "core/base/wide_numbers.h"
#include "core/io/spill.h"

namespace imgfilt {

// Objects are found and kept as runs: stretches of a row that belong to one object.

struct Run {
  int begin;
  int end;
  std::uint32_t object;

  int size() const { return end - begin; }
};

struct RunRow {
  std::span<const Run> runs;
  const std::uint64_t* values = nullptr;  // of each run, if the runs were found by value

  bool is_like(std::size_t own, const RunRow& other, std::size_t theirs) const {
    return values == nullptr || values[own] == other.values[theirs];
  }
};

/// The runs of some rows, in reading order.
struct RunBand {
  RunRow row(int y) const {
    const auto starts_at = starts.begin() + (y - rows.begin);
    return {{runs.data() + starts_at[0], runs.data() + starts_at[1]},
            values.empty() ? nullptr : values.data() + starts_at[0]};
  }
  std::size_t bytes() const {
    return sizeof(Run) * runs.capacity() + sizeof(std::uint64_t) * values.capacity();
  }
  auto members() { return std::tie(rows, starts, runs, values); }

  Span rows;
  std::vector<std::uint32_t> starts;  // the first run of each row, and then their number
  std::vector<Run> runs;
  std::vector<std::uint64_t> values;  // the bits of each run's samples
};

/// A RunBand in a Spill.
class KeptRuns {
 public:
  KeptRuns() = default;
  KeptRuns(RunBand band, Spill& spill)
      : rows_(band.rows),
        starts_(spill.keep(std::move(band.starts))),
        runs_(spill.keep(std::move(band.runs))),
        values_(spill.keep(std::move(band.values))) {}

  RunBand read(const Spill& spill) const {
    return {rows_, spill.read(starts_), spill.read(runs_), spill.read(values_)};
  }

 private:
  Span rows_;
  Spill::Kept<std::uint32_t> starts_;
  Spill::Kept<Run> runs_;
  Spill::Kept<std::uint64_t> values_;
};

/// Says which pixels are foreground, and finds their runs.
struct RunFinder {
  enum class Wanted : std::uint8_t { foreground, background, valid };

  /// Sets a flag to 1 for each wanted pixel of the row, and else to 0.
  void mark(ConstBand rows, int y, std::uint8_t* flags) const;
  /// Each run's object is its own place in the list.
  RunBand find(ConstBand rows) const;

  /// A band of so many rows is worth a thread, and its runs stay in the cache.
  static int band_rows(const Shape& shape) { return std::clamp((1 << 18) / shape.width, 4, 256); }
  /// The most that the runs of a row take, with their share of a union-find.
  std::size_t row_bytes(const Shape& shape) const {
    return static_cast<std::size_t>(shape.width) * (by_value ? 32 : 12);
  }

  std::optional<float> nodata;
  std::optional<WideNumbers> wide;
  bool by_value = false;  // a run also ends where the value changes; the image must have one channel
  Wanted wanted = Wanted::foreground;
};

/// Calls `action` with a zero of the type of the rows' numbers, and a test for those that are neither void
/// nor NaN.
template <class Action>
void with_numbers(const RunFinder& finder, SampleType type, const Action& action) {
  if (const std::optional<WideNumbers>& wide = finder.wide; wide && type == wide->carrier) {
    return wide->with_type([&]<class Number>(Number zero) {
      action(zero,
             [voids = WideVoids<Number>(*wide)](Number one) { return !is_nan(one) && !voids.contains(one); });
    });
  }
  with_file_sample_type(type, [&]<class Sample>(Sample zero) {
    const bool has_none = !finder.nodata;
    const auto mark = static_cast<Sample>(finder.nodata.value_or(0));
    action(zero, [=](Sample one) { return is_nan(one) ? false : has_none | (one != mark); });
  });
}

/// Calls `touch(place in one, place in other)` for each two runs of neighbouring rows that share a column, or
/// also a corner if `reach` is 1.
template <class Touch>
void for_each_touch(std::span<const Run> one, std::span<const Run> other, int reach, const Touch& touch) {
  for (std::size_t own = 0, first = 0; own < one.size(); ++own) {
    const Run run = one[own];
    while (first < other.size() && other[first].end + reach <= run.begin) ++first;
    for (std::size_t next = first; next < other.size() && other[next].begin < run.end + reach; ++next)
      touch(own, next);
  }
}

/// A row that comes before another one, and may touch it.
struct EarlierRow {
  int dz;
  int dy;
};

/// The first two share faces with the row, and the others only edges.
inline constexpr EarlierRow kEarlierRows[] = {{0, -1}, {-1, 0}, {-1, -1}, {-1, 1}};

/// Disjoint sets of numbers, each of which is known by its least member.
struct UnionFind {
  std::uint32_t root_of(std::uint32_t member) {
    while (parents[member] != member) {
      parents[member] = parents[parents[member]];
      member = parents[member];
    }
    return member;
  }

  void unite(std::uint32_t one, std::uint32_t other) {
    one = root_of(one);
    other = root_of(other);
    parents[std::max(one, other)] = std::min(one, other);
  }

  /// Replaces each parent by the number of its set, counting from 0 in the order of their roots. Returns how
  /// many there are.
  std::uint32_t number_sets() {
    std::uint32_t count = 0;
    for (std::uint32_t member = 0; member < parents.size(); ++member)
      parents[member] = parents[member] == member ? count++ : parents[parents[member]];
    return count;
  }

  std::vector<std::uint32_t> parents;
};

}  // namespace imgfilt
