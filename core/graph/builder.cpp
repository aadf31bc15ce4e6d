#include "core/graph/builder.h"

#include <utility>

#include "core/base/error.h"

namespace imgfilt {
namespace {

std::optional<Bounds> bounds_of_type(SampleType type) {
  if (type != SampleType::u8 && type != SampleType::u16) return std::nullopt;
  return Bounds{0, white_of(type)};
}

std::optional<Bounds> output_bounds(const Node& node) {
  const std::optional<Bounds> of_type = bounds_of_type(node.output.type);
  if (node.output.type == SampleType::f32) return std::nullopt;
  if (const auto* premultiply = std::get_if<Premultiply>(&node.operation); premultiply && node.input_bounds) {
    const double white = white_of(node.input.type);
    return Bounds{-premultiply->centre * white, (white - premultiply->centre) * white};
  }
  const std::optional<Bounds> sum = node.sum_bounds();
  if (!sum || !node.pending.empty()) return of_type;
  const Scaling& scaling = std::get<Convolve>(node.operation).scaling;
  if (of_type) {
    const double greatest = (sum->magnitude() + std::fabs(scaling.offset)) / scaling.divisor;
    return Bounds{0, std::min(of_type->greatest, std::ceil(greatest))};
  }
  return scaling.divisor == 1 && scaling.offset == 0 && !scaling.magnitude ? sum : std::nullopt;
}

}  // namespace

Graph build_graph(const std::vector<Filter>& filters, const FilterSettings& settings, const Shape& input,
                  std::optional<Estimate::Request>* missing) {
  GraphBuilder builder(settings, input);
  if (const Orientation turn = settings.frame.orientation; turn != Orientation()) {
    const auto lower = [&](GraphBuilder& own) { own.add(Turn{turn, turn.turned(input.size())}, own.type()); };
    builder.add_inner_filter({{}, lower, {Fidelity::identical, kLevel}});
  }
  for (const Filter& filter : filters) {
    if (!builder.lacks_size()) {
      builder.add_filter(filter);
      continue;
    }
    // A filter may refuse a size that is only assumed, and then suit the real one.
    GraphBuilder before = builder;
    try {
      builder.add_filter(filter);
    } catch (const RunError&) {
      return before.finish(missing);
    }
  }
  return builder.finish(missing);
}

Graph GraphBuilder::finish(std::optional<Estimate::Request>* missing) {
  if (const auto& estimate = progress_.missing_estimate; missing != nullptr && estimate) {
    *missing = estimate->first;
    return graph_.up_to(estimate->second);
  }
  const bool has_filters = filters_added_ > 0;
  if (has_filters) --filters_added_;  // these steps count as a part of the last filter
  const LabelForm form = chain_.frame.label_form;
  if (const Meaning& result = meaning_of(result_); result.kind == Meaning::Kind::labels) {
    if (form == LabelForm::colors)
      convert_labels(form, Meaning::Kind::picture);
    else if (form == LabelForm::floats && result.wide)
      convert_labels(form, Meaning::Kind::labels);
  } else if (chain_.frame.is_for_viewing && has_filters) {
    add_viewing_levels();
  }
  return graph_.up_to(result_);
}

FilterSettings Filter::settings_within(FilterSettings chain) const {
  chain.border = own_border.value_or(chain.border.value_or(default_border));
  chain.range = own_range.value_or(chain.range);
  if (own_range && chain.arithmetic == Arithmetic::automatic) chain.arithmetic = Arithmetic::integers;
  chain.alpha = own_alpha.value_or(chain.alpha);
  // A mean can leave out voids or be weighted by alpha, but not both, and the voids matter more.
  if (chain.frame.nodata && chain.alpha != AlphaMode::plain) chain.alpha = AlphaMode::keep;
  return chain;
}

void GraphBuilder::add_filter(const Filter& filter) {
  // Flags describe the pixels of another image, so they only follow its geometry.
  if (chain_.frame.meaning.kind == Meaning::Kind::flags && !filter.effect.has(kReshapes))
    return void(++filters_added_);
  const bool leaves_labels = computes_with_labels(filter);
  const bool restores_labels = leaves_labels && filter.effect.has(kSelects);
  if (leaves_labels)
    convert_labels(LabelForm::floats, restores_labels ? Meaning::Kind::labels : Meaning::Kind::measurement);
  const Value source = result_;
  progress_.allows_shortcut = !has_made_voids_;
  progress_.skips_transparent = false;
  const Progress before = progress_;
  add_inner_filter(filter);
  // The runner looks for transparent pixels in the input, so no earlier filter may have made any.
  const bool knows_transparent = graph_.meaning_of(source).has_own_transparency;
  if ((nodata() || (progress_.skips_transparent && knows_transparent)) && progress_.allows_shortcut &&
      result_ > source) {
    const Progress after = std::exchange(progress_, before);
    add_shortcut(filter, source);
    progress_ = after;
  }
  if (filter.confine) {
    const auto confine = [&](GraphBuilder& builder) { filter.confine(builder, source); };
    lower({filter.text, confine, {Fidelity::identical, kLevel}});
  }
  if (restores_labels) convert_labels(LabelForm::numbers, Meaning::Kind::labels);
  if (next_full_size_) chain_.frame.full_size = next_full_size_;
  ++filters_added_;
}

GraphBuilder::Step GraphBuilder::lower(const Filter& filter) {
  const Value source = result_;
  const Value last_before = graph_.nodes.size();
  const Step outer =
      std::exchange(step_, {&filter, filter.settings_within(chain_),
                            source == 0 ? graph_.input_meaning : graph_.nodes[source - 1].meaning});
  const auto after = [&](const Effect& effect) {
    return effect.applied_to(input_meaning(), settings().range, settings().border.value());
  };
  step_.meaning = after(filter.effect);
  step_.intermediate = std::make_shared<Meaning>(after({Fidelity::computed, kNoUnit}));
  begin_step();
  filter.lower(*this);
  if (step_.restores_alpha && result_ != step_.source) restore_alpha();
  if (graph_.nodata_of(source) && !step_.drops_voids) finish_voids(source);
  // Rounding, ringing, a zero border or a formula for alpha can make a pixel transparent.
  const bool filters_alpha = !step_.restores_alpha &&
                             (settings().alpha != AlphaMode::automatic || settings().border == Border::zero);
  if (filters_alpha || step_.meaning.is_remixed || filter.effect.has(kClipsFloats) ||
      (filter.effect.has(kReshapes) && filter.effect.fidelity == Fidelity::computed))
    step_.meaning.has_own_transparency = false;
  // A filter that hands on an earlier value, as `copy` does, leaves that value's meaning alone.
  if (result_ > last_before) graph_.nodes[result_ - 1].meaning = std::make_shared<Meaning>(step_.meaning);
  return std::exchange(step_, outer);
}

void GraphBuilder::follow_color_space(Value operand) {
  const ColorSpace space = graph_.meaning_of(result_).color_space;
  if (space == graph_.meaning_of(operand).color_space) return;
  Meaning intermediate = *step_.intermediate;
  step_.meaning.color_space = intermediate.color_space = space;
  step_.intermediate = std::make_shared<Meaning>(std::move(intermediate));
}

void GraphBuilder::begin_step() {
  step_.source = result_;
  step_.source_type = type();
  step_.transparent.reset();
}

Scaling GraphBuilder::with_range(Scaling scaling) const {
  const double mid_gray = is_integer(step_.source_type) ? (white_of(step_.source_type) + 1) / 2 : 0.5;
  scaling.magnitude = step_.settings.range == RangeMode::abs || step_.settings.range == RangeMode::fit;
  if (step_.settings.range == RangeMode::shift) scaling.offset += mid_gray * scaling.divisor;
  return scaling;
}

SampleType GraphBuilder::ranged_type() const {
  return step_.settings.range == RangeMode::fit && is_integer(step_.source_type) ? SampleType::f64
                                                                                 : step_.source_type;
}

void GraphBuilder::finish_range() {
  if (step_.settings.range == RangeMode::fit) add_stretch(step_.source_type);
}

void GraphBuilder::add_stretch(SampleType output, const PendingStatistic& statistic) {
  const bool has_true_alpha = result_ == step_.source;  // a kernel's result has filtered alpha so far
  // Only magnitudes come here with unmarked voids or hidden pixels. None is negative, so 0 cannot be the
  // maximum.
  if (!has_true_alpha && skip_transparent()) declare_voids(transparent_pixels());
  if (!nodata()) keep_voids_of_source(), fill_voids(0);

  add_scaling({}, output);
  await(statistic, has_true_alpha);
}

Size GraphBuilder::change_full_size(Size size) {
  next_full_size_ = size;
  return {divide_up(size.width, chain_.frame.subsampling[0]),
          divide_up(size.height, chain_.frame.subsampling[1])};
}

std::optional<Bounds> GraphBuilder::bounds() const {
  // Forgetting what earlier filters proved makes a filter lower the same way in a chain as alone.
  if (result_ == step_.source || result_ == 0) return bounds_of_type(type());
  return declared_bounds_.contains(result_) ? declared_bounds_.at(result_)
                                            : output_bounds(graph_.nodes[result_ - 1]);
}

Node GraphBuilder::next_node(OperationOrDirective operation, PixelFormat output) const {
  return {std::move(operation),
          {result_},
          step_.settings.border.value_or(Border::replicate),
          format(),
          output,
          bounds(),
          filters_added_};
}

Value GraphBuilder::add_node(OperationOrDirective operation, PixelFormat output, std::vector<Value> inputs) {
  if (!inputs.empty()) result_ = inputs[0];
  Node node = next_node(std::move(operation), output);
  node.inputs = std::move(inputs);
  for (std::size_t place = 0; Value & input : node.inputs) {
    const Halo halo = node.halo(place++);
    if (halo.x + halo.y == 0 || borders_.try_emplace(input, node.border).first->second == node.border)
      continue;
    // A value has one border, so a window with another one reads a copy.
    resume_from(input);
    input = add_scaling({}, type());
  }
  if (node.keeps_voids()) node.nodata = graph_.nodata_of(node.inputs[0]);
  node.meaning = step_.intermediate;
  graph_.nodes.push_back(std::move(node));
  return result_ = graph_.nodes.size();
}

Value GraphBuilder::add(OperationOrDirective operation, PixelFormat output, std::optional<Value> second) {
  return add_node(std::move(operation), output,
                  second ? std::vector{result_, *second} : std::vector{result_});
}

void GraphBuilder::add_regional_shortcut(std::vector<Region> regions, Value elsewhere,
                                         std::optional<float> nodata) {
  graph_.nodes[result_ - 1].nodata = nodata;
  graph_.nodes[result_ - 1].meaning = std::make_shared<Meaning>(step_.meaning);
  add(Shortcut{std::move(regions)}, format(), elsewhere);
}

Value GraphBuilder::add_source(std::size_t id, const Shape& shape, const FrameFacts& facts) {
  if (!sources_.contains(id))
    sources_[id] = add_node(Source{id, {shape.width, shape.height}}, shape.format, {});
  Node& node = graph_.nodes[sources_[id] - 1];
  if (chain_.frame.nodata) node.nodata = facts.nodata;
  Meaning own = *step_.intermediate;
  own.calibrations = facts.meaning.calibrations;
  own.color_space = facts.meaning.color_space;
  own.white = facts.meaning.white;
  own.full_scale = facts.meaning.full_scale;
  node.meaning = std::make_shared<Meaning>(std::move(own));
  return result_ = sources_[id];
}

Value GraphBuilder::slice_of(Value value, int dz) {
  const Border border = step_.settings.border.value_or(Border::replicate);
  const bool is_alone = step_.meaning.depth == 1;
  if (dz == 0 || (is_alone && border != Border::zero)) return value;
  const auto [slice, is_new] = slices_.try_emplace({value, dz, border});
  if (!is_new) return slice->second;
  const Value result = std::exchange(result_, value);
  const std::optional<Bounds> known = bounds();
  slice->second = is_alone ? add(Convolve{.weights = {0}}, type()) : add(Slice{dz}, type());
  if (known) declare_bounds(*known);
  result_ = result;
  return slice->second;
}

Value GraphBuilder::add_across(Across::Kind kind, const std::vector<Value>& values, SampleType output) {
  resume_from(values[0]);
  if (values.size() == 1 && type() == output) return result_;
  std::optional<Bounds> total = Bounds{};
  for (const Value value : values) {
    resume_from(value);
    const std::optional<Bounds> own = bounds();
    total = total && own ? std::optional(Bounds{total->least + own->least, total->greatest + own->greatest})
                         : std::nullopt;
  }
  add_node(Across{kind, static_cast<int>(values.size())}, {output, format().color}, values);
  if (kind == Across::Kind::sum && total) declare_bounds(*total);
  return result_;
}

void GraphBuilder::add_sums(Convolve convolve) {
  convolve.scaling = {};
  SampleType holder = SampleType::f64;
  if (const std::optional<Bounds> sum = next_node(convolve, format()).sum_bounds()) {
    // Whole numbers may be held in f64 already, and no kernel takes those to i32.
    if (is_integer(type()) && sum->magnitude() <= std::numeric_limits<std::int32_t>::max())
      holder = SampleType::i32;
    if (sum->least == 0 && sum->greatest <= white_of(SampleType::u16)) holder = SampleType::u16;
  }
  add(std::move(convolve), holder);
}

}  // namespace imgfilt
