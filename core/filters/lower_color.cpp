// The filters that change the colour space.

#include "core/base/error.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// In the formula, `s` is the sample as a fraction of white.
void add_transfer(GraphBuilder& builder, std::string_view formula, SampleType output) {
  const PixelFormat format = builder.format();
  const double white = white_of(output);
  // A curve applies to the colour itself, and not to its product with alpha.
  add_color_formula(builder,
                    format.has_alpha() && builder.meaning().is_premultiplied
                        ? fmt::format("w = c{0} > 0 ? c{0} : white; s = v / w; ({1}) * w / white * {2}",
                                      format.channels() - 1, formula, white)
                        : fmt::format("s = v / white; ({}) * {}", formula, white),
                    output);
}

constexpr std::string_view kFromSrgb = "s <= 0.04045 ? s / 12.92 : pow((s + 0.055) / 1.055, 2.4)";
constexpr std::string_view kToSrgb = "s <= 0.0031308 ? s * 12.92 : 1.055 * pow(s, 1 / 2.4) - 0.055";

/// The formula from a value to its light. HLG's gamma is applied to each channel, so that it can be undone
/// likewise.
std::string decoding_formula(const ColorSpace& space) {
  using namespace bt2100;
  if (space.transfer == ColorSpace::Transfer::pq)
    return fmt::format(
        "{0} * pow(max(pow(max(s, 0), {1}) - {2}, 0) / ({3} - {4} * pow(max(s, 0), {1})), {5})", kPqPeak,
        1 / kM2, kC1, kC2, kC3, 1 / kM1);
  if (space.transfer == ColorSpace::Transfer::hlg)
    return fmt::format("{} * pow(s <= 0.5 ? s * s / 3 : (exp((s - {}) / {}) + {}) / 12, {})", kHlgPeak, kC,
                       kA, kB, kHlgGamma);
  if (space.curve == kSrgbCurve) return std::string(kFromSrgb);
  const auto [g, a, b, c, d] = space.curve;
  return fmt::format("s <= {} ? s * {} : pow(s * {} + {}, {})", d, c, a, b, g);
}

std::string encoding_formula(const ColorSpace& space) {
  using namespace bt2100;
  if (space.transfer == ColorSpace::Transfer::pq)
    return fmt::format("pow(({0} + {1} * {3}) / (1 + {2} * {3}), {4})", kC1, kC2, kC3,
                       fmt::format("pow(max(s, 0) / {}, {})", kPqPeak, kM1), kM2);
  if (space.transfer == ColorSpace::Transfer::hlg)
    return fmt::format("{0} <= 1 / 12 ? sqrt(3 * {0}) : {1} * log(12 * {0} - {2}) + {3}",
                       fmt::format("pow(max(s, 0) / {}, {})", kHlgPeak, 1 / kHlgGamma), kA, kB, kC);
  if (space.curve == kSrgbCurve) return std::string(kToSrgb);
  const auto [g, a, b, c, d] = space.curve;
  return fmt::format("s <= {} ? s * {} : (pow(s, {}) - {}) / {}", c * d, c > 0 ? 1 / c : 0, 1 / g, b, a);
}

}  // namespace

void lower_linear_light(GraphBuilder& builder) {
  const Value source = builder.result();
  ColorSpace& space = builder.meaning().color_space;
  if (space.is_linear) return add_conversion(builder, SampleType::f32);
  add_transfer(builder, decoding_formula(space), SampleType::f32);
  builder.linearized() = {source, builder.result()};
  space.is_linear = true;
}

void lower_srgb(GraphBuilder& builder) {
  const auto [encoded, linear] =
      std::exchange(builder.linearized(), {}).value_or(std::pair(builder.result(), Value{0}));
  // Applying both curves would lose bits, so `srgb` straight after `linear` gives back the original.
  if (linear > 0 && linear == builder.result()) return builder.resume_from(encoded);
  ColorSpace& space = builder.meaning().color_space;
  // Samples that are not labelled as linear are taken to be so, and the stated curve is then true of them.
  add_transfer(builder, encoding_formula(space), builder.format_of(encoded).type);
  if (!space.is_linear && space.transfer == ColorSpace::Transfer::unstated) space = {};
  space.is_linear = false;
}

void lower_to_srgb(GraphBuilder& builder) {
  const FrameFacts& frame = builder.settings().frame;
  const PixelFormat format = builder.format();
  Meaning& meaning = builder.meaning();
  const ColorSpace& space = meaning.color_space;
  meaning.white = builder.input_meaning().white;
  Recoloring recoloring =
      frame.to_srgb && space == frame.meaning.color_space && meaning.white == frame.meaning.white
          ? frame.to_srgb(format)
      : space.is_srgb() ? nullptr
                        : recoloring_by_formula(meaning, false);
  if (!recoloring) return;
  if (builder.nodata()) throw RunError("to-srgb would take its voids for colours", Hint::drop_nodata);
  builder.add(Recolor{std::move(recoloring)},
              {format.type, format.color == Color::cmyk ? Color::rgb : format.color});
  meaning.color_space = {};
}

}  // namespace imgfilt
