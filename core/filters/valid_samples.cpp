#include "core/filters/valid_samples.h"

#include "core/filters/expression/assembler.h"
#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"

namespace imgfilt {

Value add_valid_mean(GraphBuilder& builder, const std::function<Value()>& blur, SampleType output) {
  const Value input = builder.result();
  const Value mask = builder.voids().value();
  builder.fill_voids(0);
  const Value sum = blur();
  const Value near = builder.voids().value();
  // A zero border counts as valid, so the weight of the valid samples is then 1 less the weight of the voids.
  const bool weighs_voids = builder.settings().border == Border::zero;
  builder.resume_from(mask);
  builder.add(weighs_voids ? Convolve{.weights = {1}} : Convolve{.weights = {-1}, .scaling = {.offset = 1}},
              SampleType::u16);
  const Value share = blur();
  // The two sums are rounded separately. A mean that differs from its sample by no more than that rounding is
  // replaced by the sample, so that flat floats stay exactly flat.
  const char* mean = is_integer(builder.format_of(input).type)
                         ? "sum / weight"
                         : "abs(sum / weight - v) <= abs(v) * 4e-6 ? v : sum / weight";
  builder.resume_from(input);
  add_expression(
      builder,
      fmt::format("weight = {}share; near ? (weight > 0 ? ({}) : v) : sum", weighs_voids ? "1 - " : "", mean),
      output, {{"sum", sum}, {"share", share}, {"near", near}});
  builder.declare_voids(mask);
  return near;
}

void add_plain_elsewhere(GraphBuilder& builder, Value near, Value input, const std::function<void()>& plain) {
  const Value valid = builder.result();
  const std::optional<Value> mask = builder.voids_of(input);
  builder.resume_from(input);
  plain();
  add_expression(builder, "near ? valid : v", builder.type(), {{"near", near}, {"valid", valid}});
  builder.declare_voids(mask);
}

Value add_valid_sums(GraphBuilder& builder, std::optional<Value> mask, const Window3d& window, double divisor,
                     SampleType output) {
  if (!mask) return add_window_sums(builder, window, divisor, output);
  // Up to 2^22, a quotient that is not a tie is too far from a tie for f32 to round it to the wrong side.
  const bool is_small = output == builder.type() && is_integer(output) && divisor == window.area() &&
                        divisor * white_of(output) <= 0x1p22;
  const bool is_short = is_small && divisor * white_of(output) <= white_of(SampleType::u16);
  const Value sums = add_window_sums(builder, window, 1,
                                     is_short   ? SampleType::u16
                                     : is_small ? SampleType::i32
                                                : SampleType::f64);
  builder.resume_from(*mask);
  const Value voids = add_window_sums(builder, window, 1, is_small ? SampleType::u16 : SampleType::f64);
  builder.resume_from(sums);
  if (is_small) {
    add_expression(builder, fmt::format("v / ({} - voids)", divisor), output, {{"voids", voids}});
  } else {
    builder.add(ValidMean{window.area(), divisor}, output, voids);
  }
  declare_valid_window(builder, mask, window);
  return builder.result();
}

void declare_valid_window(GraphBuilder& builder, std::optional<Value> mask, const Window3d& window) {
  const Value result = builder.result();
  if (mask && !window.has_centre()) {
    builder.resume_from(*mask);
    lower_extremum(builder, window, false);
    mask = builder.add_across(Across::Kind::greatest, {*mask, builder.result()}, SampleType::u8);
    builder.resume_from(result);
  }
  builder.declare_voids(mask);
}

Value add_void_pixels(GraphBuilder& builder, Value mask, int channels) {
  if (builder.format_of(mask).channels() == 1) return mask;
  const Value result = builder.result();
  Assembler code(builder);
  int any = code.load(mask, 0);
  for (int c = 1; c < channels; ++c) any = code.step(Opcode::max, {any, code.load(mask, c)});
  const Value pixels = code.finish({any}, {SampleType::u8, Color::gray}, mask, false);
  builder.resume_from(result);
  return pixels;
}

}  // namespace imgfilt
