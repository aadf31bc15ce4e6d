// The steps that choose among objects: by their size, or by whether they reach the edge.

#include <numeric>

#include "core/global/objects/labelling.h"

namespace imgfilt {
namespace {

/// Gives a mask, in which some objects and everything outside of objects each have a level.
class Marker : public Labelling {
 public:
  using Labelling::Labelling;

  void emit(int z, Band rows) final {
    with_file_sample_type(rows.shape.format.type, [&]<class Sample>(Sample) {
      const auto mark = static_cast<Sample>(mark_);
      paint(z, rows, marks_elsewhere_ ? mark : Sample{0},
            [&](std::uint32_t object) { return is_marked_[object] ? mark : Sample{0}; });
    });
  }

 protected:
  double mark_ = 1;
  bool marks_elsewhere_ = false;
  std::vector<bool> is_marked_;
};

class SizeMarker final : public Marker {
 public:
  SizeMarker(const Request& request, const Sieve& directive)
      : Marker(request, directive), least_area_(directive.least_area) {
    mark_ = directive.mark;
  }

  void solve() override {
    Labelling::solve();
    const std::vector<std::uint64_t> all = areas();
    const auto largest = std::ranges::max_element(all);
    for (auto area = all.begin(); area != all.end(); ++area)
      is_marked_.push_back(least_area_ ? *area >= *least_area_ : area == largest);
  }

 private:
  std::optional<std::uint64_t> least_area_;
};

/// Its objects are the patches of background.
class HoleMarker final : public Marker {
 public:
  HoleMarker(const Request& request, const FillHoles& directive)
      : Marker(request, Connectivity::faces,
               {request.nodata, request.wide, false, RunFinder::Wanted::background}) {
    mark_ = directive.mark;
    marks_elsewhere_ = true;
  }

  void solve() override {
    Labelling::solve();
    is_marked_.assign(objects(), true);
    for_each_band([&](int z, const RunBand& found) {
      for (int y = found.rows.begin; y < found.rows.end; ++y) {
        const bool is_outermost =
            y == 0 || y + 1 == input_.height || (depth_ > 1 && (z == 0 || z + 1 == depth_));
        for (const Run& run : found.row(y).runs) {
          if (is_outermost || run.begin == 0 || run.end == input_.width) is_marked_[run.object] = false;
        }
      }
    });
  }
};

/// If a small patch's largest neighbour is small too, it follows that one, as in GDAL's sieve. Of two equal
/// neighbours, the one that starts first counts as the larger.
class PatchMerger final : public Labelling {
 public:
  PatchMerger(const Request& request, const MergePatches& directive)
      : Labelling(request, directive.connectivity,
                  {request.nodata, request.wide, true, RunFinder::Wanted::valid}),
        least_area_(directive.least_area) {
    const auto note_void = [&](auto mark) { std::memcpy(&void_bits_, &mark, sizeof mark); };
    if (const std::optional<WideNumbers>& wide = request.wide) {
      wide->with_type([&]<class Number>(Number) {
        note_void(WideVoids<Number>(*wide).mark.value_or(kCanonicalNan<Number>));
      });
    } else {
      with_file_sample_type(input_.format.type, [&]<class Sample>(Sample) {
        note_void(to_sample<Sample>(request.nodata.value_or(NAN)));
      });
    }
  }

  void solve() override {
    Labelling::solve();
    const std::vector<std::uint64_t> area = areas();
    memory_.take((sizeof(std::uint64_t) + 2 * sizeof(std::uint32_t)) * objects(), "merging its patches");
    std::vector<std::uint32_t> follows(objects());
    std::iota(follows.begin(), follows.end(), 0);
    const auto offer = [&](std::uint32_t patch, std::uint32_t neighbour) {
      std::uint32_t& best = follows[patch];
      if (area[patch] < least_area_ &&
          (best == patch || std::pair(area[neighbour], best) > std::pair(area[best], neighbour)))
        best = neighbour;
    };
    for_each_contact([&](const Run& one, const Run& other) {
      if (one.object != other.object) offer(one.object, other.object), offer(other.object, one.object);
    });
    values_.resize(objects());
    for_each_band([&](int /*z*/, const RunBand& found) {
      for (std::size_t place = 0; place < found.runs.size(); ++place)
        values_[found.runs[place].object] = found.values[place];
    });
    // Patches that follow one another form a group with at most one large patch. A group with none stays as
    // it is.
    UnionFind groups{follows};
    std::iota(groups.parents.begin(), groups.parents.end(), 0);
    for (std::uint32_t patch = 0; patch < objects(); ++patch) groups.unite(patch, follows[patch]);
    std::vector<std::uint32_t>& large_one = follows;
    large_one.assign(groups.number_sets(), UINT32_MAX);
    for (std::uint32_t patch = 0; patch < objects(); ++patch) {
      if (area[patch] >= least_area_) large_one[groups.parents[patch]] = patch;
    }
    for (std::uint32_t patch = 0; patch < objects(); ++patch) {
      if (const std::uint32_t large = large_one[groups.parents[patch]]; large != UINT32_MAX)
        values_[patch] = values_[large];
    }
  }

  void emit(int z, Band rows) override {
    const auto paint_as = [&]<class Bits>(Bits) {
      paint(z, rows, static_cast<Bits>(void_bits_),
            [&](std::uint32_t patch) { return static_cast<Bits>(values_[patch]); });
    };
    const std::size_t size = size_of(rows.shape.format.type);
    size == 1   ? paint_as(std::uint8_t{})
    : size == 2 ? paint_as(std::uint16_t{})
    : size == 4 ? paint_as(std::uint32_t{})
                : paint_as(std::uint64_t{});
  }

 private:
  std::uint64_t least_area_;
  std::uint64_t void_bits_ = 0;
  std::vector<std::uint64_t> values_;
};

}  // namespace

template <>
std::unique_ptr<GlobalStep> make_global_step(const Sieve& directive, const GlobalStep::Request& request) {
  return std::make_unique<SizeMarker>(request, directive);
}

template <>
std::unique_ptr<GlobalStep> make_global_step(const FillHoles& directive, const GlobalStep::Request& request) {
  return std::make_unique<HoleMarker>(request, directive);
}

template <>
std::unique_ptr<GlobalStep> make_global_step(const MergePatches& directive,
                                             const GlobalStep::Request& request) {
  return std::make_unique<PatchMerger>(request, directive);
}

}  // namespace imgfilt
