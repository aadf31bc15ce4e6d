#include "core/global/objects/labelling.h"

#include <map>
#include <numeric>

namespace imgfilt {

void check_object_count(std::uint64_t count) {
  if (count >= UINT32_MAX)
    throw RunError("it has more objects than u32 can number; remove the small ones with open first");
}

Labelling::Labelling(const Request& request, Connectivity connectivity, RunFinder finder)
    : GlobalStep(request, RunFinder::band_rows(request.input)),
      input_(request.input),
      depth_(request.slices),
      part_(request.part()),
      reach_(connectivity == Connectivity::all ? 1 : 0),
      memory_(request.memory),
      spill_(request.memory, request.most_in_memory),
      finder_(finder),
      band_rows_(RunFinder::band_rows(request.input)),
      growing_(&request.memory),
      absorbed_(static_cast<std::size_t>(bands())),
      this_slice_(absorbed_.size()) {}

void Labelling::note_contacts(Absorbed& own, int y, RunRow earlier) const {
  const RunRow row = own.band.row(y);
  for_each_touch(row.runs, earlier.runs, reach_, [&](std::size_t one, std::size_t other) {
    const std::pair contact(row.runs[one].object, earlier.runs[other].object);
    if (row.is_like(one, earlier, other) && (own.contacts.empty() || own.contacts.back() != contact))
      own.contacts.push_back(contact);
  });
}

void Labelling::absorb(ConstBand rows) {
  Absorbed& own = absorbed_.begin()[band_of(rows.rows.begin)] = {finder_.find(rows)};
  RunBand& band = own.band;
  UnionFind sets{std::vector<std::uint32_t>(band.runs.size())};
  std::iota(sets.parents.begin(), sets.parents.end(), 0);
  for (int y = rows.rows.begin + 1; y < rows.rows.end; ++y) {
    const RunRow row = band.row(y);
    const RunRow above = band.row(y - 1);
    for_each_touch(row.runs, above.runs, reach_, [&](std::size_t one, std::size_t other) {
      if (row.is_like(one, above, other)) sets.unite(row.runs[one].object, above.runs[other].object);
    });
  }
  own.objects = sets.number_sets();
  for (Run& run : band.runs) run.object = sets.parents[run.object];
  if (last_slice_.empty()) return;

  // Most contacts repeat the last one of the same object, and are dropped here, where threads share the work.
  std::vector<std::uint32_t>& last_met = sets.parents;
  last_met.assign(own.objects, UINT32_MAX);
  for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
    const auto noted = std::ssize(own.contacts);
    for (const auto [dz, dy] : earlier_rows().subspan(1)) {
      if (part_.rows.contains({y + dy, y + dy + 1}))
        note_contacts(own, y, last_slice_.begin()[band_of(y + dy)].row(y + dy));
    }
    const auto repeats = [&](const auto& contact) {
      return std::exchange(last_met[contact.first], contact.second) == contact.second;
    };
    own.contacts.erase(std::remove_if(own.contacts.begin() + noted, own.contacts.end(), repeats),
                       own.contacts.end());
  }
}

void Labelling::join(Span rows) {
  const auto index = static_cast<std::size_t>(band_of(rows.begin));
  Absorbed own = std::move(absorbed_[index]);
  if (index > 0) note_contacts(own, rows.begin, this_slice_[index - 1].row(rows.begin - 1));
  std::vector<std::uint32_t> numbers(own.objects, UINT32_MAX);
  for (const auto& [object, earlier] : own.contacts) {
    if (numbers[object] == UINT32_MAX) numbers[object] = earlier;
    numbers_.unite(numbers[object], earlier);
  }
  std::vector<std::uint32_t>& parents = numbers_.parents;
  check_object_count(parents.size() + own.objects);
  if (depth_ == 1 && index > 0) slice_bytes_ -= std::exchange(this_slice_[index - 1], {}).bytes();
  slice_bytes_ += own.band.bytes();
  // A list that grows is copied, and so briefly takes twice its size.
  growing_.grow_to(slice_bytes_ + last_slice_bytes_ + sizeof(KeptRuns) * kept_.size() +
                       2 * sizeof(std::uint32_t) * (parents.size() + own.objects),
                   "numbering its objects");
  for (std::uint32_t& number : numbers) {
    if (number == UINT32_MAX) parents.push_back(number = static_cast<std::uint32_t>(parents.size()));
  }
  for (Run& run : own.band.runs) run.object = numbers[run.object];
  this_slice_[index] = own.band;
  kept_.emplace_back(std::move(own.band), spill_);
  if (rows.end < part_.rows.end) return;
  last_slice_ = std::exchange(this_slice_, std::vector<RunBand>(absorbed_.size()));
  last_slice_bytes_ = std::exchange(slice_bytes_, 0);
}

void Labelling::solve() {
  last_slice_.clear();
  objects_ = numbers_.number_sets();
}

RunBand Labelling::band(int z, int index) const {
  RunBand found =
      kept_.at(static_cast<std::size_t>(std::int64_t{z - part_.slices.begin} * bands() + index)).read(spill_);
  for (Run& run : found.runs) run.object = numbers_.parents[run.object];
  return found;
}

void Labelling::for_each_band(const std::function<void(int z, const RunBand&)>& visit) const {
  for (int z = part_.slices.begin; z < part_.slices.end; ++z) {
    for (int index = 0; index < bands(); ++index) visit(z, band(z, index));
  }
}

void Labelling::for_each_part(Span rows, const std::function<void(int, Span)>& work) const {
  const int first = band_of(rows.begin);
  for_each_in_parallel(band_of(rows.end - 1) + 1 - first, [&](int index) {
    work(first + index,
         Span{0, band_rows_}.moved(part_.rows.begin + (first + index) * band_rows_).within(rows));
  });
}

std::vector<std::uint64_t> Labelling::areas() {
  memory_.take(sizeof(std::uint64_t) * objects_, "measuring its objects");
  std::vector<std::uint64_t> all(objects_);
  for_each_band([&](int /*z*/, const RunBand& found) {
    for (const Run& run : found.runs) all[run.object] += static_cast<std::uint64_t>(run.size());
  });
  return all;
}

void Labelling::for_each_contact(const std::function<void(const Run&, const Run&)>& visit) const {
  std::map<std::pair<int, int>, RunBand> near;  // by slice and index
  for_each_band([&](int z, const RunBand& own) {
    const int index = band_of(own.rows.begin);
    std::erase_if(near, [&](const auto& one) {
      return one.first.first < z - 1 || std::abs(one.first.second - index) > 1;
    });
    for (int y = own.rows.begin; y < own.rows.end; ++y) {
      const std::span<const Run> row = own.row(y).runs;
      for (std::size_t place = 1; place < row.size(); ++place) {
        if (row[place - 1].end == row[place].begin) visit(row[place], row[place - 1]);
      }
      for (const auto [dz, dy] : earlier_rows()) {
        if (z + dz < 0 || !part_.rows.contains({y + dy, y + dy + 1})) continue;
        const auto [found, is_new] = near.try_emplace({z + dz, band_of(y + dy)});
        if (is_new) found->second = band(z + dz, band_of(y + dy));
        const std::span<const Run> earlier = found->second.row(y + dy).runs;
        for_each_touch(row, earlier, reach_,
                       [&](std::size_t one, std::size_t other) { visit(row[one], earlier[other]); });
      }
    }
  });
}

}  // namespace imgfilt
