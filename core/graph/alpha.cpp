// The builder's rules for alpha.

#include <utility>

#include "core/graph/builder.h"

namespace imgfilt {
namespace {

/// Multiplies or divides each colour by its alpha as a fraction of white. Where alpha is 0, the colour is
/// that of the last input.
Expression weighing_by_alpha(Opcode how, const Shape& shape, int inputs) {
  const PixelFormat format = shape.format;
  Expression op{.period = {shape.width, shape.height}};
  op.inputs.assign(static_cast<std::size_t>(inputs), {format});
  const auto add = [&](const Instruction& step) {
    op.instructions.push_back(step);
    return static_cast<int>(op.instructions.size()) - 1;
  };
  const int alpha = add({.code = Opcode::load, .channel = format.channels() - 1});
  const int share =
      add({Opcode::divide, {alpha, add({.number = static_cast<float>(white_of(format.type))})}});
  for (int c = 0; c < format.color_channels(); ++c) {
    const int weighed = add({how, {add({.code = Opcode::load, .channel = c}), share}});
    const int otherwise = add({.code = Opcode::load, .input = inputs - 1, .channel = c});
    op.results.push_back(add({Opcode::select, {alpha, weighed, otherwise}}));
  }
  op.results.push_back(alpha);
  return op;
}

}  // namespace

AlphaMode GraphBuilder::choose_alpha(AlphaMode usual) {
  if (!format().has_alpha()) return AlphaMode::plain;
  if (usual == AlphaMode::keep) note_need_of_straight_color();
  const AlphaMode mode = step_.settings.alpha == AlphaMode::automatic ? usual : step_.settings.alpha;
  step_.restores_alpha = step_.restores_alpha || mode == AlphaMode::keep;
  return mode == AlphaMode::weight && step_.meaning.is_premultiplied ? AlphaMode::plain : mode;
}

void GraphBuilder::choose_pointwise_alpha() {
  if (choose_alpha(AlphaMode::keep) == AlphaMode::weight) step_.restores_alpha = true;
}

bool GraphBuilder::hides_transparent_color() {
  note_need_of_straight_color();
  return format().has_alpha() && step_.settings.alpha == AlphaMode::automatic &&
         !step_.meaning.is_premultiplied;
}

void GraphBuilder::note_need_of_straight_color() {
  if (format().has_alpha() && step_.settings.alpha == AlphaMode::automatic)
    step_.needs_straight_color = step_.meaning.is_premultiplied;
}

std::optional<Value> GraphBuilder::transparent_pixels() {
  if (step_.transparent) return step_.transparent;
  const Value result = std::exchange(result_, step_.source);
  if (hides_transparent_color() && !is_in_shortcut_) {
    Expression is_clear{.period = {shape().width, shape().height}};
    is_clear.inputs = {{format()}};
    is_clear.instructions = {
        {.code = Opcode::load, .channel = format().channels() - 1}, {}, {Opcode::equal, {0, 1}}};
    is_clear.results.assign(static_cast<std::size_t>(format().channels()), 2);
    step_.transparent = add(std::move(is_clear), SampleType::u8);
    declare_bounds({0, 1});
    masks_[result_] = std::nullopt;
    progress_.skips_transparent = true;
  }
  result_ = result;
  return step_.transparent;
}

bool GraphBuilder::skip_transparent() {
  const std::optional<Value> mask = transparent_pixels();
  if (mask) masks_[step_.source] = mask;
  return step_.skips_transparent = mask.has_value();
}

void GraphBuilder::restore_alpha() {
  // A window of only transparent pixels gives NaN or an infinity, which other programs would spread.
  if (const std::optional<Value> mask = step_.transparent;
      mask && step_.skips_transparent && !is_integer(type())) {
    add(
        Expression{
            {{format()}, {format_of(*mask)}},
            {{.code = Opcode::load, .input = 1}, {}, {.code = Opcode::load}, {Opcode::select, {0, 1, 2}}},
            {3},
            {shape().width, shape().height}},
        type(), mask);
  }
  add(KeepAlpha{}, type(), step_.source);
}

/// Only a weighted sum is right on premultiplied colour. A filter shows that it is none by keeping alpha, and
/// is then lowered again, on straight colour.
void GraphBuilder::lower_on_suitable_color(const Filter& filter) {
  const Value stored = result_;
  const Progress before = progress_;
  if (!lower(filter).needs_straight_color) return;
  progress_ = before;
  resume_from(stored);
  const auto weigh = [&](Opcode how, const std::vector<Value>& inputs) {
    const auto lower_weighing = [&](GraphBuilder& builder) {
      builder.add_node(weighing_by_alpha(how, shape(), static_cast<int>(inputs.size())), format(), inputs);
      builder.meaning().is_premultiplied = how == Opcode::multiply;
    };
    lower({{}, lower_weighing, {Fidelity::computed, kLevel}});
  };
  weigh(Opcode::divide, {stored});
  lower(filter);
  // Light that has no alpha, such as a glow, passes through.
  weigh(Opcode::multiply,
        format() == format_of(stored) ? std::vector{result_, stored} : std::vector{result_});
}

}  // namespace imgfilt
