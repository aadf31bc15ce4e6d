#include "backends/tbb/algorithms.h"

#include <map>
#include <utility>

#include "backends/tbb/kernels/kernels.h"
#include "backends/tbb/merge_plan.h"
#include "core/graph/integer_sums.h"

namespace imgfilt::cpu {

// The operations that have kernels in several files.

template <>
Stage stage_for(const Node& node, const Convolve& op) {
  // From these lengths on, a running sum is faster than adding each tap.
  constexpr int kRunningColumnFrom = 5;
  constexpr int kRunningRowFrom = 9;
  const bool is_box = is_exact_in_f64(node) && std::ranges::count(op.weights, 1) == std::ssize(op.weights);
  const auto channels = static_cast<std::size_t>(node.input.channels());
  if (is_box && op.width == 1 && op.height >= kRunningColumnFrom && is_integer(node.input.type) &&
      op.is_mirrored_line()) {
    return {make_running_column,          "running sum down each column", per_byte(node, 0.2), 1,
            2 * node.input.pixel_bytes(), sizeof(double) * channels};
  }
  if (is_box && op.height == 1 && op.width >= kRunningRowFrom && node.input.type != SampleType::u8)
    return {make_running_row,         "running sum along each row", per_byte(node, 0.2), 1, 0,
            sizeof(double) * channels};

  const bool changes_no_value = op.weights == std::vector<double>{1} && op.scaling.offset == 0 &&
                                op.scaling.divisor == 1 && !op.scaling.magnitude && !op.scaling.ties_to_even;
  const auto [narrower, wider] = std::minmax(
      node.input.type, node.output.type, [](SampleType a, SampleType b) { return size_of(a) < size_of(b); });
  if (changes_no_value && size_of(narrower) <= 2 && wider == SampleType::f32)
    return {make_retype, "conversion", 0.15};

  const auto taps = static_cast<std::size_t>(std::ssize(op.weights) - std::ranges::count(op.weights, 0));
  const double nanoseconds =
      per_byte(node, 0.1) + static_cast<double>(taps) * (integer_sums(node) ? per_byte(node, 0.013) : 0.08);
  const auto tapped = [&](MakeKernel* make_kernel, const char* algorithm, int rows = 1,
                          std::size_t state = 0) {
    constexpr std::size_t kBytesPerTap = 128;
    return Stage{make_kernel, algorithm, nanoseconds, rows}.with_state(
        state, kBytesPerTap * static_cast<std::size_t>(op.width * (op.height + rows - 1)));
  };
  if (packed_sums(node)) return tapped(make_packed_convolve, "weight groups in 16-bit lanes");
  if (!integer_sums(node))
    return chunked_if_tall(node, tapped(make_real_convolve, "taps in f64 lanes", kColumnRows));
  // Dot products are used when they average enough non-zero weights.
  if (const int depth = dot_depth(node); depth > 0 && op.height > 1 && (depth == 4 || op.width > 1)) {
    const auto groups = static_cast<std::size_t>(dot_groups(op.height, depth));
    const std::size_t products = static_cast<std::size_t>(op.width) * (depth == 4 ? groups : groups - 1);
    if (static_cast<double>(taps) >= (depth == 4 ? 2 : 1.3) * static_cast<double>(products))
      return tapped(make_dot_convolve,
                    depth == 4 ? "dot products of four rows of bytes" : "dot products of two rows", kDotRows,
                    groups * sizeof(std::int32_t) * channels);
  }
  if (!suits_paired_convolve(node)) return tapped(make_wide_convolve, "weight groups in 32-bit lanes");
  if (suits_polyline(node)) {
    const std::size_t sums = op.width == 1 ? 2 * sizeof(std::int32_t) * channels : 0;
    return Stage{make_polyline, "two running sums of the weights' bends", 0.8}.with_state(
        sums, 64 * (op.weights.size() + channels));
  }
  if (op.width == 1 && op.is_mirrored_line() && node.input.type == SampleType::u16)
    return chunked_if_tall(node, tapped(make_paired_column, "mirrored taps, 16 into 32 bits", kColumnRows));
  return tapped(make_paired_convolve, "pairs of weight groups, 16 into 32 bits");
}

template <>
Stage stage_for(const Node& node, const Rank& op) {
  const auto [rx, ry] = op.halo();
  const int cells = op.window.area();
  const bool is_u8 = node.input.type == SampleType::u8;
  if (op.is_square_median(largest_median_network())) {
    return {make_median_network, "selection network shared between rows", per_byte(node, 0.015 * cells),
            median_network_rows(2 * rx + 1)};
  }
  const std::size_t merge_bytes = MergePlan::bytes_for(op.window);
  if (suits_rank_merges(op) && cells <= (is_u8                                ? 9 * 9
                                         : node.input.type == SampleType::u16 ? 29 * 29
                                                                              : 23 * 23))
    return Stage{make_rank_merges, "merges of sorted rows, shared between windows",
                 per_byte(node, 0.015 * cells), MergePlan::kRows}
        .with_scratch(merge_bytes);
  if (cells <= (is_u8 ? 21 : node.input.type == SampleType::u16 ? 81 : 49))
    return Stage{make_rank_network, "selection network", per_byte(node, 0.08 * cells)}.with_scratch(32 << 10);
  // A sample has 17 histograms of 16 bytes, of which about six are in use at a time.
  const std::size_t histogram_bytes = (17 * 16 + 1) * node.input.pixel_bytes();
  if (is_u8 && op.window.is_rectangle() && rx > 15)
    return {make_rank_histogram, "two-level column histograms", 9, 1, 96 * node.input.pixel_bytes(),
            histogram_bytes};
  const auto with_halo = [&](int width, int height) {
    return static_cast<std::size_t>(width + 2 * op.halo().x) *
           static_cast<std::size_t>(height + 2 * op.halo().y);
  };
  const std::size_t lists = 48 * static_cast<std::size_t>(cells);  // of the cells, while a kernel is made
  if (is_u8) {
    constexpr std::size_t kResultBytes = kMaxChannels * kRankCountsRows * kRowAlignment;
    const std::size_t steady_bytes = suits_rank_merges(op) && cells <= kMostSteadyMergeCells ? merge_bytes
                                     : op.window.is_rectangle()
                                         ? histogram_bytes * (kRankHistogramColumns + 32)
                                         : 0;
    return Stage{make_rank_counts, "counts in bit planes, eight levels a pass", 1 + 0.2 * rx, kRankCountsRows}
        .with_scratch((node.input.pixel_bytes() + 1) * with_halo(256, kRankCountsRows) + lists +
                      steady_bytes + kResultBytes);
  }
  constexpr std::size_t kBytesPerSortedSample = 24;
  const int side = sorted_tile_side(op.halo());
  return Stage{make_rank_sorted_tile, "walk through each tile's sorted samples", 30, side}.with_scratch(
      kBytesPerSortedSample * with_halo(side, side) + lists + 1024 * static_cast<std::size_t>(ry + 1));
}

template <>
Stage stage_for(const Node& node, const RankAcross& op) {
  if (op.windows.size() == 1 && op.windows[0].area() > 1 && op.nodata) {
    Node rank_node = node;
    rank_node.operation = Rank{op.windows[0], RankAcross::rank_among(op.windows[0].area(), op.percent)};
    const Stage plain = stage_for(rank_node, std::get<Rank>(rank_node.operation));
    Stage stage = plain;
    stage.make_kernel = [rank_node, plain](const Node& own, int max_width) {
      return make_rank_mending(own, max_width, rank_node, plain);
    };
    stage.algorithm += ", mended near voids";
    // The kernel keeps a copy of its input rows, and their counts of voids.
    const auto rows = static_cast<std::size_t>(plain.rows_per_call + 2 * op.halo().y + 1);
    const std::size_t bytes = rows * node.input.pixel_bytes();
    stage.state_bytes_per_pixel += bytes;
    stage.scratch_bytes_per_pixel += bytes + bytes / 4 + 1;
    stage.scratch_bytes += rows * (2 * kReadSlack + 8 * kRowAlignment) + 64 * op.cells().size();
    return stage;
  }
  constexpr std::size_t kBytesPerCell = 400;  // four vectors, and its place in the lists
  const std::size_t cells = op.cells().size();
  const bool counts = std::cmp_greater(cells, most_network_cells(node));
  return {.make_kernel = make_rank_network,
          .algorithm = counts ? "count below each bit of the result" : "selection network",
          .nanoseconds = per_byte(node, 0.08 * static_cast<double>(cells)),
          .scratch_bytes = kBytesPerCell * cells + (std::size_t{64} << 10)};
}

namespace {

/// Rank kernels compare integers, so floats reach them as their order keys.
bool takes_keys(const Node& node) {
  const auto* across = std::get_if<Across>(&node.operation);
  return node.input.type == SampleType::f32 &&
         (node.is<Rank>() || node.is<RankAcross>() || node.is<Majority>() || node.is<Fold>() ||
          node.is<Extremum>() || (across != nullptr && across->kind <= Across::Kind::greatest));
}

/// A window that reaches past both ends of the image finds nothing new there, but its rows would take memory.
void shorten_to_image(Node& node, const Graph& graph, Value value) {
  if (auto* op = std::get_if<Extremum>(&node.operation))
    op->height = std::min(op->height, 2 * graph.shape_of(value).height + 1);
}

Stage any_stage_for(const Node& node) {
  if (node.is_source()) return {nullptr, "read where it is"};
  return visit_operation(node, [&]<class Op>(const Op& op) {
    if (ReadsAlpha<Op> && node.input.has_many_channels() && node.input.has_alpha())
      return Stage{make_alpha_by_definition, "sample by sample", 2};
    if constexpr (Pointwise<Op>)
      return Stage{make_pointwise, "pointwise", per_byte(node, 0.15)};
    else
      return stage_for(node, op);
  });
}

/// `second` reads the output of `first` as its first input, and nothing else reads that.
std::optional<Fusion> fusion_of(const Node& first, const Node& second) {
  // A pointwise node of two inputs is finished by the kernel before it.
  const auto finished_by = [&](Stage stage) {
    Node both = first;
    both.inputs.push_back(second.inputs[1]);
    both.output = second.output;
    return Fusion{std::move(both), std::move(stage)};
  };
  const auto with_alpha = [](const Node& node, MakeKernel* make_kernel) {
    Stage stage = any_stage_for(node);
    stage.make_kernel = make_kernel;
    stage.algorithm += ", with the weighting by alpha";
    return stage;
  };
  if (first.is<FixedSmooth>() && second.is<FixedUnsharp>())
    return finished_by(
        sharpening_stage(std::get<FixedSmooth>(first.operation), std::get<FixedUnsharp>(second.operation)));
  if (first.input.has_many_channels()) return std::nullopt;
  if (const auto* smooth = std::get_if<Smooth>(&first.operation);
      smooth != nullptr && smooth->axis == Axis::x && !smooth->centred && second.is<Unpremultiply>() &&
      is_integer(second.output.type))
    return finished_by(with_alpha(first, make_unpremultiplying_smooth));
  if (const auto* resample = std::get_if<Resample>(&second.operation);
      resample != nullptr && resample->axis == Axis::y && !resample->centred &&
      resample->taps->longest <= Resample::kBlock && first.is<Premultiply>() &&
      first.input.type == SampleType::u8) {
    Node both = second;
    both.inputs = first.inputs;
    both.input = first.input;
    Stage stage = with_alpha(second, make_premultiplying_resample);
    stage.rows_per_call = kPremultiplyingRows;
    return Fusion{std::move(both), std::move(stage)};
  }
  return std::nullopt;
}

}  // namespace

Program::Program(const Graph& wanted) : graph(choose_stages(wanted)), schedule(graph) {}

Graph Program::choose_stages(const Graph& wanted) {
  Graph run{wanted.input};
  // The operation of a node that only copies or recodes samples is an identity.
  const auto add_recoding = [&](MakeKernel* make_kernel, Value input, SampleType type) {
    const PixelFormat from = run.shape_of(input).format;
    run.nodes.push_back({Convolve{.weights = {1}}, {input}, Border::replicate, from, {type, from.color}});
    stages.push_back({make_kernel, {}, 0.3});
    return run.nodes.size();
  };
  // Where each wanted value is, as plain samples or as keys. The missing form is made when it is first read.
  std::map<std::pair<Value, bool>, Value> places{{{0, false}, 0}};
  const auto place_of = [&](Value value, bool as_keys) {
    if (!places.contains({value, as_keys}))
      places[{value, as_keys}] =
          add_recoding(make_keys, places.at({value, !as_keys}), as_keys ? SampleType::i32 : SampleType::f32);
    return places[{value, as_keys}];
  };

  const Schedule unfused(wanted);
  for (std::size_t index = 0; index < wanted.nodes.size(); index = algorithms.size()) {
    const bool may_fuse = unfused.slots[index + 1].readers == std::vector{index + 1} &&
                          wanted.nodes[index + 1].inputs[0] == index + 1;
    const std::optional<Fusion> fusion =
        may_fuse ? fusion_of(wanted.nodes[index], wanted.nodes[index + 1]) : std::nullopt;
    Node node = fusion ? fusion->node : wanted.nodes[index];
    const bool as_keys = takes_keys(node);
    shorten_to_image(node, wanted, index + 1);
    for (Value& input : node.inputs) input = place_of(input, as_keys);
    if (as_keys) node.input.type = node.output.type = SampleType::i32;
    algorithms.resize(index + (fusion ? 2 : 1),
                      stages.emplace_back(fusion ? fusion->stage : any_stage_for(node)).algorithm);
    run.nodes.push_back(std::move(node));
    places[{algorithms.size(), as_keys}] = run.nodes.size();
  }
  if (place_of(wanted.nodes.size(), false) == 0) add_recoding(make_copy, 0, wanted.input.format.type);
  for (std::size_t index = 0; index < stages.size(); ++index)
    stages[index] =
        batched_if_narrow(run.nodes[index], run.shape_of(index + 1).width, std::move(stages[index]));
  return run;
}

double Program::seconds() const {
  double nanoseconds = 0;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    const Shape& made = schedule.slots[index + 1].shape;
    nanoseconds +=
        stages[index].nanoseconds * graph.nodes[index].input.channels() * static_cast<double>(made.pixels());
  }
  return 1e-9 * nanoseconds;
}

}  // namespace imgfilt::cpu
