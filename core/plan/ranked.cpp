#include "core/plan/ranked.h"

#include <numeric>

#include "core/base/error.h"
#include "core/graph/schedule.h"
#include "core/plan/shortcuts.h"

namespace imgfilt {
namespace {

bool is_wide(SampleType type) { return type == SampleType::i32 || type == SampleType::f64; }

/// A sample that is to be ranked, by its key and by its place among a strip's samples.
struct Entry {
  std::uint64_t key;
  std::uint32_t place;
};

/// Sorts by the highest 33 bits in which keys differ, 11 at a time. That leaves only short runs to compare.
void sort_by_key(std::vector<Entry>& entries) {
  constexpr int kDigitBits = 11;
  constexpr int kDigits = 3;
  std::uint64_t differing = 0;
  for (const Entry& entry : entries) differing |= entry.key ^ entries[0].key;
  const int lowest = std::max(static_cast<int>(std::bit_width(differing)) - kDigits * kDigitBits, 0);
  std::vector<Entry> sorted(entries.size());
  for (int shift = lowest; shift < lowest + kDigits * kDigitBits; shift += kDigitBits) {
    std::array<std::uint32_t, 1 << kDigitBits> starts{};
    const auto start_of = [&](const Entry& entry) -> auto& {
      return starts[(entry.key >> shift) % starts.size()];
    };
    for (const Entry& entry : entries) ++start_of(entry);
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
    for (const Entry& entry : entries) sorted[start_of(entry)++] = entry;
    entries.swap(sorted);
  }
  for (auto run = entries.begin(); lowest > 0 && run != entries.end();) {
    const auto end = std::find_if(
        run, entries.end(), [&](const Entry& entry) { return entry.key >> lowest != run->key >> lowest; });
    if (end - run > 1) std::ranges::sort(run, end, {}, &Entry::key);
    run = end;
  }
}

/// The sources of one strip as floats. The number 0 always becomes the float 0, since borders and alpha give
/// that a meaning.
template <class Number>
class Ranking {
 public:
  Ranking(const WideNumbers& wide, const Sources& numbers, std::pmr::memory_resource& memory)
      : floats(numbers), voids_(wide) {
    for (ConstBand& band : floats.bands) {
      if (!is_wide(band.shape.format.type)) continue;
      const Shape shape = band.shape.with({SampleType::f32, band.shape.format.color});
      const Band converted = images_.emplace_back(shape, band.rows.size(), memory).as_rows(band.rows);
      for (int y = band.rows.begin; y < band.rows.end; ++y)
        rows_.push_back({band.row<Number>(y), converted.row<float>(y), shape.row_samples()});
      band = converted;
    }
    if (!convert_exactly()) rank();
  }

  Number number_of(float picked) const {
    if (voids_.mark && picked == kRankedVoid) return *voids_.mark;
    // A window with nothing to pick gives an infinity or NaN.
    if (!std::isfinite(picked)) return std::is_integral_v<Number> ? 0 : static_cast<Number>(picked);
    const std::int64_t steps = picked == 0 ? 0 : std::bit_cast<std::int32_t>(std::fabs(picked)) - kBitsOfOne;
    const Number number = distinct_.empty() ? static_cast<Number>(picked)
                                            : distinct_.begin()[zero_ + (picked < 0 ? -steps : steps)];
    if (number != voids_.mark) return number;
    // Only a zero border can bring in the nodata value, and its zeros are valid.
    return std::is_integral_v<Number> ? 1 : std::numeric_limits<Number>::min();
  }

  Sources floats;

 private:
  struct Row {
    const Number* numbers;
    float* floats;
    int count;
  };

  /// Ranks count in the bits of floats from 1 on, which gives 2^30 of them on each side of 0.
  static constexpr std::int32_t kBitsOfOne = std::bit_cast<std::int32_t>(1.0F);
  static constexpr std::size_t kMostRanks = 1 << 30;

  /// Most labels and counts are small, and then need no sorting. Returns whether floats hold them all.
  bool convert_exactly() {
    constexpr double kLargest = std::is_integral_v<Number> ? 0x1p24 : 0x1p127;
    for (const auto [numbers, converted, count] : rows_) {
      int inexact = 0;  // with no early exit from a row, the loop is vectorised
      for (int i = 0; i < count; ++i) {
        const auto value = static_cast<double>(numbers[i]);
        const bool is_held = std::fabs(value) <= kLargest && static_cast<float>(value) == value;
        converted[i] = voids_.contains(numbers[i]) ? kRankedVoid : is_held ? static_cast<float>(value) : NAN;
        inexact |= is_held || voids_.contains(numbers[i]) || is_nan(value) ? 0 : 1;
      }
      if (inexact != 0) return false;
    }
    return true;
  }

  void rank() {
    std::size_t samples = 0;
    for (const Row& row : rows_) samples += static_cast<std::size_t>(row.count);
    if (samples >= kMostRanks)
      throw RunError(fmt::format("it has too many samples to rank at once ({})", samples),
                     Hint::accept_floats);
    // Place 0 is the number 0. A sample that repeats the one before it, as labels do, shares its place.
    std::vector<Number> numbers{0};
    numbers.reserve(samples + 1);
    const auto starts_run = [](const Row& row, int i) {
      return i == 0 || wide_key(row.numbers[i]) != wide_key(row.numbers[i - 1]);
    };
    for (const Row& row : rows_) {
      for (int i = 0; i < row.count; ++i) {
        if (starts_run(row, i)) numbers.push_back(row.numbers[i]);
      }
    }
    std::vector<Entry> entries(numbers.size());
    for (std::uint32_t place = 0; place < entries.size(); ++place)
      entries[place] = {wide_key(numbers[place]), place};
    sort_by_key(entries);

    std::vector<std::int32_t> ranks(entries.size());
    distinct_.reserve(entries.size());
    for (const auto [key, place] : entries) {
      if (distinct_.empty() || key != wide_key(distinct_.back())) distinct_.push_back(numbers[place]);
      ranks[place] = static_cast<std::int32_t>(distinct_.size() - 1);
    }
    zero_ = ranks[0];
    std::size_t place = 0;
    for (const Row& row : rows_) {
      for (int i = 0; i < row.count; ++i) {
        const std::int32_t steps = ranks[place += starts_run(row, i) ? 1 : 0] - zero_;
        const auto size = std::bit_cast<float>(kBitsOfOne + std::abs(steps));
        row.floats[i] = voids_.contains(row.numbers[i]) ? kRankedVoid
                        : is_nan(row.numbers[i])        ? NAN
                        : steps == 0                    ? 0
                        : steps < 0                     ? -size
                                                        : size;
      }
    }
  }

  WideVoids<Number> voids_;
  std::vector<Image> images_;
  std::vector<Row> rows_;
  std::vector<Number> distinct_;  // in ascending order; empty if the floats are the numbers themselves
  std::int32_t zero_ = 0;         // the place of 0 among them
};

class RankedGraph final : public WrappedGraph {
 public:
  RankedGraph(std::unique_ptr<PreparedGraph> of_floats, const Graph& graph)
      : WrappedGraph(std::move(of_floats)), wide_(graph.meaning_of(0).wide.value()), schedule_(graph) {}

  Phases filter(const Sources& sources, Band target) override {
    const Stopwatch clock;
    Phases phases = wide_.with_type([&]<class Number>(Number) {
      const Ranking<Number> ranking(wide_, needed_of(sources, target.rows), backend.memory());
      if (!is_wide(target.shape.format.type)) return inner_->filter(ranking.floats, target);
      Image room = room_for(target);
      const Band picked = room.as_rows(target.rows);
      const Phases own = inner_->filter(ranking.floats, picked);
      for (int y = target.rows.begin; y < target.rows.end; ++y)
        std::transform(picked.row<float>(y), picked.row<float>(y) + picked.shape.row_samples(),
                       target.row<Number>(y), [&](float one) { return ranking.number_of(one); });
      return own;
    });
    phases.compute = clock.seconds() - phases.upload - phases.download;
    return phases;
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    return wide_.with_type([&]<class Number>(Number) {
      const Ranking<Number> ranking(wide_, needed_of(sources, target.rows), backend.memory());
      Image room = room_for(target);
      Statistic found = inner_->reduce(kind, ranking.floats, room.as_rows(target.rows));
      for (std::optional<double>& value : found.channels) {
        if (value) value = static_cast<double>(ranking.number_of(static_cast<float>(*value)));
      }
      return found;
    });
  }

  std::uint64_t scratch_bytes(int rows, int calls) const override {
    constexpr std::uint64_t kBytesToRank = sizeof(float) + sizeof(double) + 2 * sizeof(Entry);
    const auto samples_of = [&](Value value) {
      return static_cast<std::uint64_t>(schedule_.slots[value].shape.row_samples()) *
             static_cast<std::uint64_t>(schedule_.most_rows(value, rows));
    };
    std::uint64_t bytes = sizeof(float) * samples_of(schedule_.slots.size() - 1);
    for (const Value source : schedule_.sources) bytes += kBytesToRank * samples_of(source);
    return inner_->scratch_bytes(rows, calls) + bytes * static_cast<std::uint64_t>(calls);
  }

 private:
  /// A source that is in memory comes whole, and only the rows that are read are worth ranking.
  Sources needed_of(Sources sources, Span rows) const {
    for (auto source = schedule_.sources.begin(); ConstBand & band : sources.bands)
      band = band.part(schedule_.source_rows(rows, *source++));
    return sources;
  }

  Image room_for(ConstBand target) const {
    return {target.shape.with({SampleType::f32, target.shape.format.color}), target.rows.size(),
            backend.memory()};
  }

  WideNumbers wide_;
  Schedule schedule_;
};

void replace_type(Graph& graph, SampleType from, SampleType to) {
  const auto replace = [&](PixelFormat& format) { format.type = format.type == from ? to : format.type; };
  replace(graph.input.format);
  for (Node& node : graph.nodes) replace(node.input), replace(node.output);
}

}  // namespace

void widen(Graph& graph) {
  for (Value value = 0; value <= graph.nodes.size(); ++value) {
    SampleType& type = (value == 0 ? graph.input.format : graph.nodes[value - 1].output).type;
    if (const std::optional<WideNumbers>& wide = graph.meaning_of(value).wide;
        wide && type == SampleType::f32)
      type = wide->carrier;
  }
  for (Node& node : graph.nodes)
    node.input.type = node.is_source() ? node.output.type : graph.shape_of(node.inputs[0]).format.type;
}

std::unique_ptr<PreparedGraph> prepare_ranked(const Prepare& prepare, const Graph& graph,
                                              std::uint64_t scratch_limit) {
  Graph of_floats = graph;
  replace_type(of_floats, graph.meaning_of(0).wide.value().carrier, SampleType::f32);
  return std::make_unique<RankedGraph>(prepare_with_shortcuts(prepare, of_floats, scratch_limit), graph);
}

}  // namespace imgfilt
