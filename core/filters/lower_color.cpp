// The filters that change the colour space.

#include "core/base/error.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// In the formula, `s` is the sample as a fraction of white, and `w` is what it was divided by. Definitions
/// that the formula uses come before it.
struct Transfer {
  std::string formula;
  std::string definitions;
};

void add_transfer(GraphBuilder& builder, const Transfer& transfer, SampleType output) {
  const PixelFormat format = builder.format();
  const double white = white_of(output);
  // A curve applies to the colour itself, and not to its product with alpha.
  add_color_formula(
      builder,
      format.has_alpha() && builder.meaning().is_premultiplied
          ? fmt::format("w = c{0} > 0 ? c{0} : white; s = v / w; {1}({2}) * w / white * {3}",
                        format.channels() - 1, transfer.definitions, transfer.formula, white)
          : fmt::format("w = white; s = v / w; {}({}) * {}", transfer.definitions, transfer.formula, white),
      output);
}

constexpr std::string_view kFromSrgb = "s <= 0.04045 ? s / 12.92 : pow((s + 0.055) / 1.055, 2.4)";
constexpr std::string_view kToSrgb = "s <= 0.0031308 ? s * 12.92 : 1.055 * pow(s, 1 / 2.4) - 0.055";

/// Defines `level` as the pixel's luminance. In `light`, "{0}" stands for a channel as a fraction of white.
std::string define_luminance(const GraphBuilder& builder, const ColorSpace& space, std::string_view light) {
  const auto light_in = [&](const std::string& sample) { return fmt::format(fmt::runtime(light), sample); };
  if (builder.format().color.model != Color::Model::rgb) return fmt::format("level = {}; ", light_in("s"));
  const auto [red, green, blue] = luminances_of(space.primaries);
  return fmt::format("level = {} * ({}) + {} * ({}) + {} * ({}); ", red, light_in("(c0 / w)"), green,
                     light_in("(c1 / w)"), blue, light_in("(c2 / w)"));
}

/// From a value to its light. HLG's gamma applies to the luminance, and so keeps the hue.
Transfer decoding_of(const GraphBuilder& builder, const ColorSpace& space) {
  using namespace bt2100;
  if (space.transfer == ColorSpace::Transfer::pq)
    return {
        fmt::format("{0} * pow(max(pow(max(s, 0), {1}) - {2}, 0) / ({3} - {4} * pow(max(s, 0), {1})), {5})",
                    kPqPeak, 1 / kM2, kC1, kC2, kC3, 1 / kM1)};
  if (space.transfer == ColorSpace::Transfer::hlg) {
    const std::string scene =
        fmt::format("{0} <= 0.5 ? {0} * {0} / 3 : (exp(({0} - {1}) / {2}) + {3}) / 12", "{0}", kC, kA, kB);
    return {fmt::format("{} * pow(max(level, 0), {}) * ({})", kHlgPeak, kHlgGamma - 1,
                        fmt::format(fmt::runtime(scene), "s")),
            define_luminance(builder, space, scene)};
  }
  if (space.curve == kSrgbCurve) return {std::string(kFromSrgb)};
  const auto [g, a, b, c, d] = space.curve;
  return {fmt::format("s <= {} ? s * {} : pow(s * {} + {}, {})", d, c, a, b, g)};
}

Transfer encoding_of(const GraphBuilder& builder, const ColorSpace& space) {
  using namespace bt2100;
  if (space.transfer == ColorSpace::Transfer::pq)
    return {fmt::format("pow(({0} + {1} * {3}) / (1 + {2} * {3}), {4})", kC1, kC2, kC3,
                        fmt::format("pow(max(s, 0) / {}, {})", kPqPeak, kM1), kM2)};
  if (space.transfer == ColorSpace::Transfer::hlg)
    return {fmt::format("scene <= 1 / 12 ? sqrt(3 * scene) : {} * log(12 * scene - {}) + {}", kA, kB, kC),
            define_luminance(builder, space, "max({0}, 0)") +
                fmt::format("scene = level > 0 ? max(s, 0) / {0} * pow(level / {0}, {1}) : 0; ", kHlgPeak,
                            1 / kHlgGamma - 1)};
  if (space.curve == kSrgbCurve) return {std::string(kToSrgb)};
  const auto [g, a, b, c, d] = space.curve;
  return {fmt::format("s <= {} ? s * {} : (pow(s, {}) - {}) / {}", c * d, c > 0 ? 1 / c : 0, 1 / g, b, a)};
}

/// Viewers ignore a damaged profile, so a filter that was not asked to apply it does too.
bool has_sound_rgb_profile(GraphBuilder& builder) try {
  const FrameFacts& frame = builder.settings().frame;
  const ColorSpace& space = builder.meaning().color_space;
  return builder.format().color.model == Color::Model::rgb && space.source == ColorSpace::Source::profile &&
         space == frame.meaning.color_space && frame.to_srgb && frame.to_srgb(builder.format());
} catch (const RunError&) {
  return false;
}

}  // namespace

void apply_color_tables(GraphBuilder& builder) {
  const Meaning& meaning = builder.meaning();
  if (meaning.color_space.transfer != ColorSpace::Transfer::other || meaning.kind != Meaning::Kind::picture ||
      builder.nodata() || (builder.format().color != Color::cmyk && !has_sound_rgb_profile(builder)))
    return;
  const Value stored = builder.result();
  // The samples must keep their type and their white, even if the chain is to compute in floats.
  const int traits = meaning.full_scale ? kUsesWhite : kSetsWhite;
  builder.add_inner_filter({{}, lower_to_srgb, {Fidelity::computed, kNoUnit, traits}});
  builder.follow_color_space(stored);
  builder.begin_step();
}

void lower_linear_light(GraphBuilder& builder) {
  const Value source = builder.result();
  // RGB keeps its profile, and with that its gamut, for `srgb` to return to.
  if (builder.format().color == Color::cmyk) apply_color_tables(builder);
  ColorSpace& space = builder.meaning().color_space;
  if (space.is_linear) return add_conversion(builder, SampleType::f32);
  add_transfer(builder, decoding_of(builder, space), SampleType::f32);
  builder.linearized() = {source, builder.result()};
  space.is_linear = true;
}

void lower_srgb(GraphBuilder& builder) {
  const auto linearized = std::exchange(builder.linearized(), {});
  const auto [encoded, linear] = linearized.value_or(std::pair(builder.result(), Value{0}));
  // After `to-srgb` has encoded the light, only the type is left to restore.
  if (linearized && linear == 0) return add_conversion(builder, builder.format_of(encoded).type);
  // Applying both curves would lose bits, so `srgb` straight after `linear` gives back the original.
  if (linear > 0 && linear == builder.result()) return builder.resume_from(encoded);
  ColorSpace& space = builder.meaning().color_space;
  // Samples that are not labelled as linear are taken to be so, and the stated curve is then true of them.
  add_transfer(builder, encoding_of(builder, space), builder.format_of(encoded).type);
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
  if (space.is_linear)
    builder.linearized() = {builder.linearized() ? builder.linearized()->first : builder.result(), 0};
  builder.add(Recolor{std::move(recoloring)},
              {format.type, format.color == Color::cmyk ? Color::rgb : format.color});
  meaning.color_space = {};
}

}  // namespace imgfilt
