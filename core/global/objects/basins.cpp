#include "core/global/objects/basins.h"

#include <numeric>
#include <unordered_map>

namespace imgfilt {
namespace {

/// The samples of an object, and which of them are neighbours.
class SampleGraph {
 public:
  explicit SampleGraph(const std::vector<PlacedRun>& placed) {
    for (std::uint32_t first = 0; const auto& [z, y, run] : placed) {
      if (rows_.empty() || rows_.back().place != std::pair(z, y)) rows_.push_back({{z, y}, runs_.size()});
      runs_.push_back(
          {run.begin, run.end, std::exchange(first, first + static_cast<std::uint32_t>(run.size()))});
      ++rows_.back().count;
    }
  }

  /// Calls `visit(later, earlier, count)` for stretches of neighbours: `later + i` is one of `earlier + i`.
  template <class Visit>
  void for_each_stretch(const Visit& visit) const {
    std::array<std::size_t, std::size(kEarlierRows)> cursors{};
    for (const Row& row : rows_) {
      const std::span<const Run> own = runs_of(row);
      for (const Run& run : own) visit(run.object + 1, run.object, run.size() - 1);
      for (auto cursor = cursors.begin(); const auto [dz, dy] : kEarlierRows) {
        const std::pair wanted(row.place.first + dz, row.place.second + dy);
        std::size_t& at = *cursor++;
        while (rows_[at].place < wanted) ++at;
        if (rows_[at].place != wanted) continue;
        const std::span<const Run> earlier = runs_of(rows_[at]);
        for_each_touch(own, earlier, 1, [&](std::size_t one, std::size_t other) {
          const Run a = own[one];
          const Run b = earlier[other];
          for (const int dx : {-1, 0, 1}) {
            const Span both = Span{a.begin, a.end}.within(Span{b.begin, b.end}.moved(-dx));
            visit(a.object + static_cast<std::uint32_t>(both.begin - a.begin),
                  b.object + static_cast<std::uint32_t>(both.begin + dx - b.begin), both.size());
          }
        });
      }
    }
  }

 private:
  struct Row {
    std::pair<int, int> place;  // z and y
    std::size_t first;
    std::size_t count = 0;
  };

  std::span<const Run> runs_of(const Row& row) const {
    return std::span(runs_).subspan(row.first, row.count);
  }

  std::vector<Run> runs_;  // each with the index of its first sample for its object
  std::vector<Row> rows_;
};

/// For each sample, the index of the peak that it climbs to.
std::vector<std::uint32_t> find_peaks(const SampleGraph& graph, const std::vector<float>& heights) {
  // Heights are positive, so their bits sort as they do. The index breaks ties.
  const auto rank_of = [all = heights.data()](std::uint32_t index) {
    return std::uint64_t{std::bit_cast<std::uint32_t>(all[index])} << 32 | ~index;
  };
  std::vector<std::uint64_t> best(heights.size());
  for (std::uint32_t index = 0; index < best.size(); ++index) best[index] = rank_of(index);
  const auto offer = [&, all = best.data()](std::uint32_t takers, std::uint32_t givers, int count) {
    for (std::uint32_t i = 0; static_cast<int>(i) < count; ++i)
      all[takers + i] = std::max(all[takers + i], rank_of(givers + i));
  };
  graph.for_each_stretch([&](std::uint32_t later, std::uint32_t earlier, int count) {
    offer(later, earlier, count), offer(earlier, later, count);
  });
  UnionFind paths{std::vector<std::uint32_t>(best.size())};
  std::ranges::transform(best, paths.parents.begin(),
                         [](std::uint64_t rank) { return ~static_cast<std::uint32_t>(rank); });
  for (std::uint32_t index = 0; index < best.size(); ++index) paths.parents[index] = paths.root_of(index);
  return std::move(paths.parents);
}

struct MountainPass {
  float height;
  std::uint32_t one;
  std::uint32_t other;
};

/// The highest pass between each two hills that touch, the highest first.
std::vector<MountainPass> find_passes(const SampleGraph& graph, const std::vector<float>& heights,
                                      const std::vector<std::uint32_t>& peaks) {
  std::vector<MountainPass> passes;
  // A hill's last few passes are the ones that are met again, so a small table finds most repeats.
  std::vector<std::size_t> recent(std::min<std::size_t>(std::bit_ceil(heights.size() / 16 + 1), 1 << 16));
  graph.for_each_stretch([&](std::uint32_t later, std::uint32_t earlier, int count) {
    for (; count > 0; --count, ++later, ++earlier) {
      if (peaks[later] == peaks[earlier]) continue;
      const auto [one, other] = std::minmax(peaks[later], peaks[earlier]);
      const float height = std::min(heights[later], heights[earlier]);
      std::size_t& slot = recent[(one * 0x9E3779B1U + other * 0x85EBCA6BU) >> 16 & (recent.size() - 1)];
      if (slot < passes.size() && passes[slot].one == one && passes[slot].other == other) {
        passes[slot].height = std::max(passes[slot].height, height);
      } else {
        slot = passes.size();
        passes.push_back({height, one, other});
      }
    }
  });
  std::ranges::sort(passes, [](const MountainPass& a, const MountainPass& b) {
    return std::tie(b.height, a.one, a.other) < std::tie(a.height, b.one, b.other);
  });
  return passes;
}

}  // namespace

std::vector<PlacedRun> split_at_passes(const Relief& relief, float depth) {
  const std::vector<float>& heights = relief.heights;
  std::vector<PlacedRun> parts;
  parts.reserve(relief.runs.size());
  // No dip is deeper than the object is uneven, so most specks and all thin lines stay whole.
  if (const auto [lowest, highest] = std::ranges::minmax(heights); !(highest - lowest > depth)) {
    for (const auto& [z, y, run] : relief.runs) parts.push_back({z, y, {run.begin, run.end, 0}});
    return parts;
  }
  const SampleGraph graph(relief.runs);
  UnionFind hills{find_peaks(graph, heights)};
  for (const MountainPass& pass : find_passes(graph, heights, hills.parents)) {
    std::uint32_t higher = hills.root_of(pass.one);
    std::uint32_t lower = hills.root_of(pass.other);
    if (heights[lower] > heights[higher]) std::swap(higher, lower);
    if (heights[lower] - pass.height <= depth) hills.parents[lower] = higher;
  }
  std::unordered_map<std::uint32_t, std::uint32_t> numbers;
  for (std::uint32_t index = 0; const auto& [z, y, run] : relief.runs) {
    for (int x = run.begin; x < run.end;) {
      const int begin = x;
      const std::uint32_t peak = hills.root_of(index);
      while (x < run.end && hills.root_of(index) == peak) ++x, ++index;
      parts.push_back({z, y, {begin, x, numbers.try_emplace(peak, numbers.size()).first->second}});
    }
  }
  return parts;
}

}  // namespace imgfilt
