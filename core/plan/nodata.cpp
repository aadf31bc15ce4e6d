#include "core/plan/shortcuts.h"

#include <atomic>
#include <utility>

#include "core/base/thread_pool.h"
#include "core/graph/schedule.h"

namespace imgfilt {
namespace {

template <class Sample, class Test>
bool all_in(ConstBand band, Region region, Test test) {
  using Flag = std::conditional_t<std::is_integral_v<Sample>, Sample, std::uint32_t>;
  const int channels = band.shape.format.channels();
  const int count = region.columns.size() * channels;
  Flag failed = 0;  // with no early exit from a row, the loop is vectorised
  for (int y = region.rows.begin; y < region.rows.end && failed == 0; ++y) {
    const Sample* row = band.row<Sample>(y) + region.columns.begin * channels;
#pragma GCC unroll 4
    for (int i = 0; i < count; ++i) failed |= test(row[i]) ? Flag{0} : std::numeric_limits<Flag>::max();
  }
  return failed == 0;
}

/// Whether all samples lie on one side of the nodata value, so that no mean or rank of them can equal it. If
/// the value is NaN they must all be finite, since arithmetic on infinities can give NaN.
bool is_clear_of(float nodata, ConstBand band, Region region) {
  return with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    if constexpr (std::is_floating_point_v<Sample>) {
      if (is_nan(nodata))
        return all_in<float>(band, region, [](float one) { return one - one == 0; });  // NOLINT
    }
    const auto mark = static_cast<Sample>(nodata);
    if (band.row<Sample>(region.rows.begin)[region.columns.begin * band.shape.format.channels()] > mark)
      return all_in<Sample>(band, region, [mark](Sample one) { return one > mark; });
    return all_in<Sample>(band, region, [mark](Sample one) { return one < mark; });
  });
}

/// Chooses between the two forms for each block of the result. Voids mostly come as large areas, so most
/// blocks either take the Shortcuts or are void throughout.
class ShortcutGraph final : public ChoosingGraph {
 public:
  ShortcutGraph(const Graph& graph, Form near_voids, Form clear)
      : ChoosingGraph(std::move(near_voids), std::move(clear)),
        graph_(graph),
        schedule_(graph),
        keeps_voids_in_place_(keeps_voids_in_place(graph)) {}

  Phases filter(const Sources& sources, Band target) override {
    const Stopwatch clock;
    if (!can_filter_columns()) {
      const Form& form = form_for(sources, target);
      const double seconds = clock.seconds();
      Phases phases = form.prepared->filter(form.pick(sources), target);
      phases.compute += seconds;
      return phases;
    }
    filter_columns(sources, target, {0, target.shape.width});
    return {.compute = clock.seconds()};
  }

  bool can_filter_columns() const override {
    return !schedule_.slots[0].is_resampled && full_.prepared->can_filter_columns() &&
           cheap_.prepared->can_filter_columns();
  }

  /// A stripe is filtered as soon as it has been looked at, while it is still in the cache.
  void filter_columns(const Sources& sources, Band target, Span across) override {
    for_each_stripe(target.rows, [&](Span rows) {
      for (const auto& [columns, kind] : blocks_of(sources, rows, across)) {
        const Form& form = kind == Kind::clear ? cheap_ : full_;
        kind == Kind::all_void
            ? fill(target.part(rows), columns)
            : form.prepared->filter_columns(form.pick(sources), target.part(rows), columns);
      }
    });
  }

  Statistic reduce(Statistic::Kind kind, const Sources& sources, Band target) override {
    const Form& form = form_for(sources, target);
    return form.prepared->reduce(kind, form.pick(sources), target);
  }

 private:
  enum class Kind : std::uint8_t { clear, near_voids, all_void };

  static bool keeps_voids_in_place(const Graph& graph) {
    return graph.nodata() && !graph.input.format.has_alpha() &&
           std::ranges::all_of(graph.nodes, [&](const Node& node) {
             return node.is_source() ||
                    (!node.size() && (!node.nodata || node.output.color == graph.input.format.color));
           });
  }

  void for_each_stripe(Span rows, const std::function<void(Span)>& work) const {
    constexpr int kLowest = 32;
    const int height = schedule_.slots[0].is_resampled
                           ? rows.size()
                           : std::max(2 * kRowsPerHaloRow * schedule_.halo().y, kLowest);
    for_each_in_parallel(divide_up(rows.size(), height), [&](int index) {
      work(Span{0, height}.moved(rows.begin + index * height).within(rows));
    });
  }

  const Form& form_for(const Sources& sources, ConstBand target) const {
    std::atomic<bool> all_clear = true;
    for_each_stripe(target.rows, [&](Span rows) {
      if (all_clear && !is_clear(sources, {{0, target.shape.width}, rows})) all_clear = false;
    });
    return all_clear ? cheap_ : full_;
  }

  bool is_clear(const Sources& sources, Region made) const {
    for (auto band = sources.bands.begin(); const Value source : schedule_.sources) {
      const Schedule::Slot& slot = schedule_.slots[source];
      const Region held{{0, slot.shape.width}, band->rows};
      const Region read{
          {made.columns.begin + slot.reach.columns.begin, made.columns.end + slot.reach.columns.end},
          {made.rows.begin + slot.reach.rows.begin, made.rows.end + slot.reach.rows.end}};
      const Region region = slot.is_resampled ? held : read.within(held);
      const std::optional<float> nodata = graph_.nodata_of(source);
      if (!(nodata ? is_clear_of(*nodata, *band, region) : !has_transparent(*band, region))) return false;
      ++band;
    }
    return true;
  }

  Kind kind_of(const Sources& sources, Region made) const {
    const ConstBand input = sources.bands[0];
    const bool is_all_void =
        keeps_voids_in_place_ && with_file_sample_type(input.shape.format.type, [&]<class Sample>(Sample) {
          return all_in<Sample>(input, made, [nodata = graph_.input_nodata.value()](Sample one) {
            return is_void(one, nodata);
          });
        });
    return is_all_void ? Kind::all_void : is_clear(sources, made) ? Kind::clear : Kind::near_voids;
  }

  /// Whether the last block is a clear one that follows voids, and is too narrow to repay two more calls.
  static bool ends_in_narrow_gap(const std::vector<std::pair<Span, Kind>>& blocks, int block_width) {
    return blocks.size() >= 2 && blocks.back().second == Kind::clear &&
           blocks.back().first.size() <= 4 * block_width && blocks.end()[-2].second == Kind::near_voids;
  }

  /// Divides the rows into blocks of columns, and joins neighbouring blocks of the same kind.
  std::vector<std::pair<Span, Kind>> blocks_of(const Sources& sources, Span rows, Span across) const {
    if (is_clear(sources, {across, rows})) return {{across, Kind::clear}};
    std::vector<std::pair<Span, Kind>> blocks;
    const int width = round_up(2 * schedule_.halo().x + 1, static_cast<int>(kRowAlignment));
    for (int left = across.begin; left < across.end; left += width) {
      const Span columns = Span{left, left + width}.within(across);
      const Kind kind = kind_of(sources, {columns, rows});
      if (kind == Kind::near_voids && ends_in_narrow_gap(blocks, width)) blocks.pop_back();
      if (blocks.empty() || blocks.back().second != kind) blocks.emplace_back(columns, kind);
      blocks.back().first.end = columns.end;
    }
    return blocks;
  }

  void fill(Band rows, Span columns) const {
    const int channels = rows.shape.format.channels();
    with_file_sample_type(rows.shape.format.type, [&]<class Sample>(Sample) {
      for (int y = rows.rows.begin; y < rows.rows.end; ++y)
        std::fill_n(rows.row<Sample>(y) + columns.begin * channels, columns.size() * channels,
                    static_cast<Sample>(graph_.nodata().value()));
    });
  }

  Graph graph_;
  Schedule schedule_;
  bool keeps_voids_in_place_;
};

}  // namespace

bool has_voids(ConstBand band, float nodata) {
  return any_sample(band, [nodata](auto sample) { return is_void(sample, nodata); });
}

Graph for_reduction(Graph graph, const Delivery& delivery) {
  const Shape shape = graph.output();
  PixelFormat format = shape.format;
  // A reduction skips NaN, and floats hold every u8 and u16.
  if (const float nodata = graph.nodata().value_or(NAN); !is_nan(nodata)) {
    const PixelFormat floats{SampleType::f32, format.color};
    graph.nodes.push_back(
        {ReplaceVoids{nodata, NAN}, {graph.nodes.size()}, {}, std::exchange(format, floats), floats});
  }
  if (!delivery.skips_transparent || !format.has_alpha()) return graph;
  const bool is_wide = graph.meaning_of(0).wide.has_value();
  const float loser = is_wide || !is_integer(format.type) ? NAN
                      : delivery.statistic->kind == Statistic::Kind::maximum
                          ? 0
                          : static_cast<float>(white_of(format.type));
  Expression hide{.period = {shape.width, shape.height}};
  hide.inputs = {{{is_wide ? SampleType::f32 : format.type, format.color}}};
  hide.instructions = {{.code = Opcode::load, .channel = format.channels() - 1}, {.number = loser}};
  for (int c = 0; c < format.color_channels(); ++c) {
    const auto color = static_cast<int>(hide.instructions.size());
    hide.instructions.push_back({.code = Opcode::load, .channel = c});
    hide.instructions.push_back({Opcode::select, {0, color, 1}});
    hide.results.push_back(color + 1);
  }
  hide.results.push_back(0);
  graph.nodes.push_back({std::move(hide), {graph.nodes.size()}, {}, format, format});
  return graph;
}

std::unique_ptr<PreparedGraph> prepare_around_voids(const Prepare& prepare, const Graph& graph,
                                                    std::uint64_t scratch_limit) {
  if (!graph.has<Shortcut>()) return prepare(graph, scratch_limit);
  // A source without a nodata value may be a mask or be made from one, so its voids cannot be seen.
  const Schedule schedule(graph);
  const bool reads_only_picture =
      graph.source_ids() == std::vector<std::size_t>{0} && graph.input.format.has_alpha();
  if (schedule.wraps || !(reads_only_picture || std::ranges::all_of(schedule.sources, [&](Value one) {
                            return graph.nodata_of(one).has_value();
                          })))
    return prepare(graph.without_shortcuts(false), scratch_limit);
  return std::make_unique<ShortcutGraph>(
      graph, Form(prepare, graph, graph.without_shortcuts(false), scratch_limit / 4 * 3),
      Form(prepare, graph, graph.without_shortcuts(true), scratch_limit / 4));
}

}  // namespace imgfilt
