// The watershed, object by object. A sweep through the labelled runs gathers each object's distances, and
// splits it once it is whole.

#include <map>
#include <numeric>
#include <unordered_map>

#include "core/global/objects/basins.h"
#include "core/global/objects/labelling.h"

namespace imgfilt {
namespace {

class ObjectSplitter final : public Labelling {
 public:
  ObjectSplitter(const Request& request, const Watershed& directive)
      : Labelling(request, directive),
        least_dip_(static_cast<float>(directive.depth)),
        absorbed_heights_(static_cast<std::size_t>(bands())) {}

  void absorb(ConstBand rows) override {
    Labelling::absorb(rows);
    std::vector<float> heights;
    for (int y = rows.rows.begin; y < rows.rows.end; ++y)
      std::copy_if(rows.row<float>(y), rows.row<float>(y) + rows.shape.width, std::back_inserter(heights),
                   [](float one) { return one != 0; });
    heights.shrink_to_fit();
    absorbed_heights_.begin()[band_of(rows.rows.begin)] = spill_.keep(std::move(heights));
  }

  void join(Span rows) override {
    Labelling::join(rows);
    heights_.push_back(std::move(absorbed_heights_.begin()[band_of(rows.begin)]));
  }

  std::size_t row_bytes() const override { return Labelling::row_bytes() + 2 * input_.row_bytes(); }

  void solve() override {
    Labelling::solve();
    const std::vector<std::uint64_t> area = areas();
    if (!area.empty() && std::ranges::max(area) >= UINT32_MAX)
      throw RunError("one object has {} samples, which is too many for a watershed", std::ranges::max(area));
    pieces_.resize(heights_.size());
    MemoryLease memory(&memory_);
    std::unordered_map<std::uint32_t, Relief> open;
    std::vector<Relief> whole;
    std::uint64_t open_bytes = 0;
    std::uint64_t whole_bytes = 0;
    const std::uint64_t batch_bytes = small_bytes(memory.spare());
    const auto bytes_for = [](std::uint64_t samples, std::uint64_t runs) {
      return Relief::kSampleBytes * samples + 4 * sizeof(PlacedRun) * runs;
    };
    for_each_band([&](int z, const RunBand& found) {
      const std::vector<float> heights = spill_.read(heights_[place_of(z, found.rows.begin)]);
      auto next = heights.begin();
      for (int y = found.rows.begin; y < found.rows.end; ++y) {
        for (const Run& run : found.row(y).runs) {
          Relief& relief = open[run.object];
          open_bytes += bytes_for(relief.runs.empty() ? area[run.object] : 0, 1);
          memory.grow_to(open_bytes + whole_bytes, "a watershed holds each object whole, which");
          relief.heights.reserve(area[run.object]);
          relief.runs.push_back({z, y, run});
          relief.heights.insert(relief.heights.end(), next, next + run.size());
          next += run.size();
          if (relief.heights.size() < area[run.object]) continue;
          const std::uint64_t bytes = bytes_for(relief.heights.size(), relief.runs.size());
          open_bytes -= bytes, whole_bytes += bytes;
          whole.push_back(std::move(open.extract(run.object).mapped()));
          if (whole_bytes >= batch_bytes) split(std::exchange(whole, {})), whole_bytes = 0;
        }
      }
    });
    split(whole);
    number_parts();
  }

  void emit(int z, Band target) override {
    for_each_part(target.rows, [&](int /*index*/, Span rows) {
      for (int y = rows.begin; y < rows.end; ++y)
        std::fill_n(target.row<std::uint32_t>(y), target.shape.width, 0);
      for (const Spill::Kept<PlacedRun>& piece : pieces_[place_of(z, rows.begin)]) {
        for (const auto& [unused, y, run] : spill_.read(piece)) {
          if (y >= rows.begin && y < rows.end)
            std::fill_n(target.row<std::uint32_t>(y) + run.begin, run.size(), labels_[run.object]);
        }
      }
    });
  }

 private:
  std::size_t place_of(int z, int y) const {
    return static_cast<std::size_t>(std::int64_t{z} * bands() + band_of(y));
  }

  /// Splits the objects, and files the runs of their parts by band.
  void split(const std::vector<Relief>& reliefs) {
    std::vector<std::vector<PlacedRun>> parts(reliefs.size());
    for_each_in_parallel(static_cast<int>(reliefs.size()), [&](int index) {
      parts.begin()[index] = split_at_passes(reliefs.begin()[index], least_dip_);
    });
    std::map<std::size_t, std::vector<PlacedRun>> by_band;
    const std::size_t known = starts_.size();
    for (std::vector<PlacedRun>& runs : parts) {
      const auto first = static_cast<std::uint32_t>(starts_.size());
      for (PlacedRun placed : std::exchange(runs, {})) {
        placed.run.object += first;
        if (placed.run.object == starts_.size())
          starts_.push_back({placed.z, placed.y, placed.run.begin}), check_object_count(starts_.size());
        by_band[place_of(placed.z, placed.y)].push_back(placed);
      }
    }
    memory_.take((starts_.size() - known) * 3 * sizeof starts_[0] + by_band.size() * 2 * sizeof pieces_[0][0],
                 "numbering its objects");
    for (auto& [place, runs] : by_band) pieces_[place].push_back(spill_.keep(std::move(runs)));
  }

  void number_parts() {
    std::vector<std::uint32_t> order(starts_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::uint32_t part) { return starts_[part]; });
    labels_.resize(order.size());
    for (std::uint32_t label = 0; const std::uint32_t part : order) labels_[part] = ++label;
  }

  float least_dip_;
  std::vector<Spill::Kept<float>> absorbed_heights_;         // by band, until they are joined
  std::vector<Spill::Kept<float>> heights_;                  // of the foreground, by slice and band
  std::vector<std::vector<Spill::Kept<PlacedRun>>> pieces_;  // of the result, likewise
  std::vector<std::array<int, 3>> starts_;                   // z, y and x of each part's first sample
  std::vector<std::uint32_t> labels_;
};

}  // namespace

template <>
std::unique_ptr<GlobalStep> make_global_step(const Watershed& directive, const GlobalStep::Request& request) {
  return std::make_unique<ObjectSplitter>(request, directive);
}

}  // namespace imgfilt
