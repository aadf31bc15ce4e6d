// Labels, also where several processes each have a part of the image.

#include <map>
#include <numeric>

#include "core/global/objects/labelling.h"

namespace imgfilt {
namespace {

/// What a process tells of its part. Its objects count from 0.
struct PartOutline {
  auto members() { return std::tie(new_objects, slices, edges); }

  std::vector<std::uint32_t> new_objects;  // for each slice of the whole, how many start in it
  std::vector<int> slices;                 // of the edges
  std::vector<RunBand> edges;              // the rows that touch another part
};

/// The objects of all parts, numbered in reading order as if none touched another part.
struct JointNumbers {
  struct Link {
    std::uint64_t object;
    std::uint64_t first;  // the earliest that it is joined to
  };

  auto members() { return std::tie(firsts, links); }

  /// The number that an object has once those that are joined count as one.
  std::uint64_t final_number(std::uint64_t object) const {
    const auto link = std::ranges::lower_bound(links, object, {}, &Link::object);
    if (link != links.end() && link->object == object) return final_number(link->first);
    return object - static_cast<std::uint64_t>(link - links.begin());
  }

  std::vector<std::vector<std::uint64_t>>
      firsts;               // for each part, the number of its first object in each slice
  std::vector<Link> links;  // in the order of the objects
};

class Labeller final : public Labelling {
 public:
  Labeller(const Request& request, const Label& directive)
      : Labelling(request, directive), peers_(request.peers) {}

  void solve() override {
    Labelling::solve();
    if (peers_ == nullptr) return;
    const PartOutline own = outline();
    const JointNumbers joint =
        peers_->exchange(own, [&](std::vector<PartOutline>& parts) { return join_parts(parts); });
    const std::vector<std::uint64_t> numbers = joint_numbers_of(own, joint.firsts.begin()[peers_->index]);
    for (std::uint32_t& number : numbers_.parents) {
      const std::uint64_t final = joint.final_number(numbers[number]);
      check_object_count(final + 1);
      number = static_cast<std::uint32_t>(final);
    }
  }

  void emit(int z, Band rows) override {
    paint(z, rows, std::uint32_t{0}, [](std::uint32_t object) { return object + 1; });
  }

 private:
  PartOutline outline() const {
    PartOutline made{std::vector<std::uint32_t>(static_cast<std::size_t>(depth_))};
    const auto is_at_seam = [](int place, Span part, int length) {
      return (place == part.begin && place > 0) || (place + 1 == part.end && part.end < length);
    };
    std::uint32_t seen = 0;
    for_each_band([&](int z, const RunBand& found) {
      for (const Run& run : found.runs) {
        if (run.object == seen) ++seen, ++made.new_objects.begin()[z];
      }
      for (int y = found.rows.begin; y < found.rows.end; ++y) {
        if (!is_at_seam(z, part_.slices, depth_) && !is_at_seam(y, part_.rows, input_.height)) continue;
        const auto [runs, values] = found.row(y);
        made.slices.push_back(z);
        made.edges.push_back({{y, y + 1},
                              {0, static_cast<std::uint32_t>(runs.size())},
                              {runs.begin(), runs.end()},
                              {values, values + (values != nullptr ? runs.size() : 0)}});
      }
    });
    return made;
  }

  static std::vector<std::uint64_t> joint_numbers_of(const PartOutline& part,
                                                     const std::vector<std::uint64_t>& firsts) {
    std::vector<std::uint64_t> numbers;
    for (std::size_t z = 0; z < firsts.size(); ++z) {
      for (std::uint32_t place = 0; place < part.new_objects[z]; ++place)
        numbers.push_back(firsts[z] + place);
    }
    return numbers;
  }

  JointNumbers join_parts(std::vector<PartOutline>& parts) const {
    JointNumbers joint{std::vector<std::vector<std::uint64_t>>(parts.size())};
    std::uint64_t count = 0;
    for (int z = 0; z < depth_; ++z) {
      for (std::size_t part = 0; part < parts.size(); ++part)
        joint.firsts[part].push_back(std::exchange(count, count + parts[part].new_objects.begin()[z]));
    }
    check_object_count(count);
    std::map<std::pair<int, int>, RunRow> rows;
    std::vector<std::uint32_t> at_edges;
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const std::vector<std::uint64_t> numbers = joint_numbers_of(parts[part], joint.firsts[part]);
      for (auto z = parts[part].slices.begin(); RunBand & edge : parts[part].edges) {
        for (Run& run : edge.runs)
          at_edges.push_back(run.object = static_cast<std::uint32_t>(numbers[run.object]));
        rows[{*z++, edge.rows.begin}] = edge.row(edge.rows.begin);
      }
    }
    std::ranges::sort(at_edges);
    at_edges.erase(std::unique(at_edges.begin(), at_edges.end()), at_edges.end());
    UnionFind sets{std::vector<std::uint32_t>(at_edges.size())};
    std::iota(sets.parents.begin(), sets.parents.end(), 0);
    const auto member_of = [&](const Run& run) {
      return static_cast<std::uint32_t>(std::ranges::lower_bound(at_edges, run.object) - at_edges.begin());
    };
    for (const auto& entry : rows) {
      for (const auto [dz, dy] : earlier_rows()) {
        const auto found = rows.find({entry.first.first + dz, entry.first.second + dy});
        if (found == rows.end()) continue;
        const RunRow row = entry.second;
        const RunRow earlier = found->second;
        for_each_touch(row.runs, earlier.runs, reach_, [&](std::size_t one, std::size_t other) {
          if (row.is_like(one, earlier, other))
            sets.unite(member_of(row.runs[one]), member_of(earlier.runs[other]));
        });
      }
    }
    for (std::uint32_t member = 0; member < at_edges.size(); ++member) {
      if (const std::uint32_t root = sets.root_of(member); root != member)
        joint.links.push_back({at_edges[member], at_edges[root]});
    }
    return joint;
  }

  Peers* peers_;
};

}  // namespace

template <>
std::unique_ptr<GlobalStep> make_global_step(const Label& directive, const GlobalStep::Request& request) {
  return std::make_unique<Labeller>(request, directive);
}

}  // namespace imgfilt
