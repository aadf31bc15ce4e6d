// The filters that change the colour space.

#include "core/base/error.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// In the formula, `s` is the sample as a fraction of white.
void add_transfer(GraphBuilder& builder, std::string_view formula, SampleType output) {
  add_color_formula(builder, fmt::format("s = v / white; ({}) * {}", formula, white_of(output)), output);
}

}  // namespace

void lower_linear_light(GraphBuilder& builder) {
  const Value source = builder.result();
  add_transfer(builder, "s <= 0.04045 ? s / 12.92 : pow((s + 0.055) / 1.055, 2.4)", SampleType::f32);
  builder.linearized = {source, builder.result()};
  builder.meaning().is_made_linear = true;
}

void lower_srgb(GraphBuilder& builder) {
  const auto [encoded, linear] =
      std::exchange(builder.linearized, {}).value_or(std::pair(builder.result(), Value{0}));
  // Applying both curves would lose bits, so `srgb` straight after `linear` gives back the original.
  if (linear > 0 && linear == builder.result()) return builder.resume_from(encoded);
  add_transfer(builder, "s <= 0.0031308 ? s * 12.92 : 1.055 * pow(s, 1 / 2.4) - 0.055",
               builder.format_of(encoded).type);
  builder.meaning().is_made_linear = false;
}

void lower_to_srgb(GraphBuilder& builder) {
  const auto& find = builder.settings().frame.to_srgb;
  const PixelFormat format = builder.format();
  Recoloring recoloring = find && !builder.meaning().is_made_srgb ? find(format) : nullptr;
  if (!recoloring) return;
  if (builder.nodata()) throw RunError("to-srgb would take its voids for colours", Hint::drop_nodata);
  builder.add(Recolor{std::move(recoloring)},
              {format.type, format.color == Color::cmyk ? Color::rgb : format.color});
  builder.meaning().is_made_srgb = true;
}

}  // namespace imgfilt
