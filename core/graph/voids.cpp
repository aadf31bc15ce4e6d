// The builder's rules for nodata.

#include <utility>

#include "core/graph/builder.h"

namespace imgfilt {

std::optional<Value> GraphBuilder::voids_of(Value value) {
  if ((!chain_.frame.nodata && !step_.skips_transparent) || is_in_shortcut_) return std::nullopt;
  if (!masks_.contains(value)) {
    const Value result = result_;
    const std::optional<Value> mask = trace_voids(value);
    if (mask) declared_bounds_[*mask] = {0, 1}, masks_[*mask] = std::nullopt;
    masks_[value] = mask;
    result_ = result;
  }
  return masks_[value];
}

std::optional<Value> GraphBuilder::join_voids(const std::vector<std::optional<Value>>& masks) {
  std::vector<Value> distinct;
  for (const std::optional<Value>& mask : masks) {
    if (mask && std::ranges::count(distinct, *mask) == 0) distinct.push_back(*mask);
  }
  if (distinct.empty()) return std::nullopt;
  masks_[add_across(Across::Kind::greatest, distinct, SampleType::u8)] = std::nullopt;
  return result_;
}

std::optional<Value> GraphBuilder::trace_voids(Value value) {
  if (const std::optional<float> marked = graph_.nodata_of(value)) {
    resume_from(value);
    return add(FindVoids{*marked}, SampleType::u8);
  }
  if (value == 0 || graph_.nodes[value - 1].is_source()) return std::nullopt;
  const Node node = graph_.nodes[value - 1];
  if (node.is<Expression>()) return add_expression_of_voids(node);
  std::vector<std::optional<Value>> masks;
  for (const Value input : node.inputs) masks.push_back(voids_of(input));
  if (masks[0]) {
    if (const auto* slice = std::get_if<Slice>(&node.operation)) return slice_of(*masks[0], slice->dz);
    const auto* kernel = std::get_if<Convolve>(&node.operation);
    const Window cells = kernel != nullptr ? kernel->nonzero_cells()
                                           : Window::centred(2 * node.halo().x + 1, 2 * node.halo().y + 1);
    if (cells.runs.empty()) return std::nullopt;
    const auto [rx, ry] = cells.halo();
    resume_from(*masks[0]);
    if (!cells.is_rectangle()) add(Fold(cells, Fold::Kind::greatest), SampleType::u8);
    if (cells.is_rectangle() && ry > 0) add(Extremum{1, 2 * ry + 1, true}, SampleType::u8);
    if (cells.is_rectangle() && rx > 0) add(Extremum{2 * rx + 1, 1, true}, SampleType::u8);
    masks[0] = result_;
  }
  return join_voids(masks);
}

/// Adds the mask of an Expression's voids. It loads a mask wherever the node loads an image, and takes a
/// maximum wherever the node computes.
std::optional<Value> GraphBuilder::add_expression_of_voids(const Node& node) {
  const auto& samples = std::get<Expression>(node.operation);
  Expression op{.period = samples.period};
  std::vector<Value> inputs;
  const auto emit = [&](const Instruction& step) {
    op.instructions.push_back(step);
    return static_cast<int>(op.instructions.size()) - 1;
  };
  const int none = emit({});
  std::vector<int> places;
  for (Instruction step : samples.instructions) {
    int& place = places.emplace_back(none);
    for (const int operand : step.read()) {
      const int other = places.begin()[operand];
      if (other != none && other != place)
        place = place == none ? other : emit({Opcode::max, {place, other}});
    }
    const std::optional<Value> mask =
        step.code == Opcode::load ? voids_of(node.inputs.begin()[step.input]) : std::nullopt;
    if (!mask) continue;
    step.input = static_cast<int>(std::ranges::find(inputs, *mask) - inputs.begin());
    if (step.input == std::ssize(inputs)) inputs.push_back(*mask), op.inputs.push_back({format_of(*mask)});
    Halo& halo = op.inputs.begin()[step.input].halo;
    halo = {std::max(halo.x, std::abs(step.dx)), std::max(halo.y, std::abs(step.dy))};
    place = emit(step);
  }
  if (inputs.empty()) return std::nullopt;
  const bool reads_own_samples =
      samples.is_by_sample() && std::ranges::all_of(op.inputs, [&](const auto& input) {
        return input.halo.x + input.halo.y == 0 && input.format.color == node.output.color;
      });
  if (reads_own_samples) return join_voids({inputs.begin(), inputs.end()});
  for (const int result : samples.results) op.results.push_back(places.begin()[result]);
  return add_node(std::move(op), {SampleType::u8, node.output.color}, inputs);
}

Value GraphBuilder::fill_voids(float value) {
  const std::optional<Value> mask = voids();
  if (!mask || nodata() == value) return result_;
  nodata() ? add(ReplaceVoids{*nodata(), value}, type()) : add(MarkVoids{value, value}, type(), mask);
  declare_voids(mask);
  return result_;
}

void GraphBuilder::keep_voids_of_source() {
  const Value result = result_;
  if (graph_.shape_of(step_.source).with({type(), format_of(step_.source).color}) != shape()) return;
  const std::optional<Value> all = join_voids({voids(), voids_of(step_.source)});
  resume_from(result);
  declare_voids(all);
}

/// The source's nodata value, converted to the result's sample type like any other sample.
float GraphBuilder::nodata_like(Value source) const {
  const double value = graph_.nodata_of(source).value_or(0);
  const SampleType from = format_of(source).type;
  if (from == type()) return static_cast<float>(value);
  return with_file_sample_type(type(), [&]<class Sample>(Sample) {
    return static_cast<float>(to_sample<Sample>(value * white_of(type()) / white_of(from)));
  });
}

Value GraphBuilder::mark_voids(bool is_in_units_of_source) {
  const std::optional<Value> mask = nodata() ? std::nullopt : voids();
  if (!mask) return result_;
  forbid_shortcut();
  const float mark = is_in_units_of_source || is_integer(type()) ? nodata_like(step_.source) : NAN;
  add(MarkVoids{mark, beside_nodata(mark, type())}, type(), mask);
  graph_.nodes.back().nodata = mark;
  return result_;
}

void GraphBuilder::finish_voids(Value source) {
  if (nodata()) return;
  float mark = step_.nodata.value_or(nodata_like(source));
  // A mask needs both black and white, so its voids become grey.
  if (const double white = step_.meaning.white_level(type());
      step_.meaning.is_bilevel && step_.meaning.fidelity > Fidelity::picked && (mark == 0 || mark == white))
    mark = is_integer(type()) ? static_cast<float>(std::ceil(std::max(white, 3.0) / 2)) : NAN;
  const float substitute = step_.makes_voids ? mark : beside_nodata(mark, type());
  has_made_voids_ = has_made_voids_ || step_.makes_voids;
  const Value unmarked = result_;
  keep_voids_of_source();
  if (const std::optional<Value> mask = voids()) {
    add(MarkVoids{mark, substitute}, type(), mask);
  } else if (step_.meaning.fidelity > Fidelity::bounded && !is_nan(mark) && substitute != mark) {
    add(ReplaceVoids{mark, substitute}, type());
  }
  if (result_ != unmarked && format().has_alpha() && step_.settings.alpha != AlphaMode::plain)
    add(KeepAlpha{}, type(), unmarked);
  graph_.nodes[result_ - 1].nodata = mark;
}

/// Lowers the filter again, as if there were no voids. A filter that needs whole images gets no Shortcut,
/// since it would then need them twice.
void GraphBuilder::add_shortcut(const Filter& filter, Value source) {
  const auto needs_whole_images = [&](const Node& node) {
    return node.filter == filters_added_ &&
           (!node.pending.empty() || node.is_kept || node.global() != nullptr || node.keeps_voids() ||
            node.wraps() == true);
  };
  if (std::ranges::any_of(graph_.nodes, needs_whole_images)) return;
  const Value near_voids = std::exchange(result_, source);
  is_in_shortcut_ = true;
  add_inner_filter(filter);
  is_in_shortcut_ = false;
  add_node(Shortcut{}, format(), {near_voids, result_});
  graph_.nodes.back().meaning = graph_.nodes[near_voids - 1].meaning;
}

}  // namespace imgfilt
