// The builder's rules for the level of white, for computing in floats, and for defaults that come from the
// image.

#include <cmath>
#include <utility>

#include "core/graph/builder.h"

namespace imgfilt {

bool GraphBuilder::wants_floats(const Filter& filter) const {
  const Effect& effect = filter.effect;
  const Arithmetic arithmetic = filter.settings_within(chain_).arithmetic;
  if (!is_integer(type()) || arithmetic == Arithmetic::integers) return false;
  const Meaning::Kind kind = graph_.meaning_of(result_).kind;
  if (kind == Meaning::Kind::flags || effect.has(kFindsObjects)) return false;
  if (arithmetic == Arithmetic::automatic)
    return effect.has(kRatio) || (kind == Meaning::Kind::measurement &&
                                  effect.has(kSigned | (chain_.frame.is_for_viewing ? 0 : kFractional)));
  // Picking, subtracting ranks, inverting and thresholding are exact in integers, and faster there.
  const bool is_exact =
      effect.fidelity <= Fidelity::picked || (effect.has(kKeepsBilevel) && !effect.has(kMixesChannels));
  return !is_exact && !effect.has(kSetsWhite);
}

void GraphBuilder::add_rescaling(double from, double to, SampleType output,
                                 std::optional<double> full_scale) {
  if (from == to && output == type()) return;
  const auto rescale = [=](GraphBuilder& builder) {
    if (const std::optional<float> mark = builder.nodata())
      builder.choose_nodata(holds_value(output, *mark) ? *mark : 0);
    builder.add(Convolve{.weights = {from == to ? 1 : to}, .scaling = {.divisor = from == to ? 1 : from}},
                output);
    builder.meaning().rescale(from, to);
    if (full_scale) builder.meaning().full_scale = full_scale;
  };
  lower({{}, rescale, {from == to ? Fidelity::moved : Fidelity::computed, kLevel, kKeepsBilevel}});
}

void GraphBuilder::add_viewing_levels() {
  const Meaning result = graph_.meaning_of(result_);
  const bool is_promoted = result.needs_floats || (result.full_scale && !is_integer(type()));
  if (is_promoted) return;
  if (result.white) add_rescaling(*result.white, white_of(type()), type());
  if (!result.zero_is_white) return;
  const auto invert = [](GraphBuilder& builder) {
    const double white = white_of(builder.type());
    if (const std::optional<float> mark = builder.nodata())
      builder.choose_nodata(static_cast<float>(white - *mark));
    builder.choose_pointwise_alpha();
    builder.add(Convolve{.weights = {-1}, .scaling = {.offset = white}}, builder.type());
    builder.meaning().zero_is_white = false;
  };
  lower({{}, invert, {Fidelity::computed, kNoUnit, kKeepsBilevel}});
}

/// Kernels know only the white of each sample type. So for another white, a filter that depends on it gets
/// its input as floats from 0 to 1, and its result is scaled back.
void GraphBuilder::add_inner_filter(const Filter& filter, double divided_by) {
  const FilterSettings own = filter.settings_within(chain_);
  const auto restate = [&](const auto& change) {
    Meaning meaning = graph_.meaning_of(result_);
    change(meaning);
    graph_.nodes[result_ - 1].meaning = std::make_shared<Meaning>(std::move(meaning));
  };
  if (wants_floats(filter)) {
    const double white = graph_.meaning_of(result_).white_level(type());
    add_rescaling(1, 1, SampleType::f32);
    restate([&](Meaning& meaning) {
      meaning.full_scale = white;
      meaning.white = meaning.white.value_or(white);
      meaning.needs_floats = own.arithmetic == Arithmetic::automatic;
    });
  }
  const Meaning input = graph_.meaning_of(result_);
  const SampleType input_type = type();
  // A picture's tones must also end at a white that the file only declares, since a viewer will see that as
  // white.
  const bool is_for_eyes =
      chain_.frame.is_for_viewing && !filter.effect.has(kMakesMask | kSetsWhite | kReshapes);
  const std::optional<double> white = input.full_scale || !is_for_eyes ? input.full_scale : input.white;
  const bool divides = white && white != white_of(input_type) &&
                       (filter.effect.has(kUsesWhite | kSetsWhite) ||
                        (filter.effect.has(kObeysRange) && own.range >= RangeMode::shift));
  if (divides) {
    add_rescaling(*white, 1, SampleType::f32);
    restate([&](Meaning& meaning) {
      meaning.full_scale = meaning.white = std::nullopt;
      if (filter.effect.has(kSetsWhite) && !filter.effect.has(kUsesWhite))
        meaning.converted_from = input.converted_from.value_or(input_type);
    });
  }
  const double outer = std::exchange(divided_by_, divides ? *white : divided_by);
  lower_on_suitable_color(filter);
  divided_by_ = outer;
  if (!divides || filter.effect.has(kSetsWhite)) return;
  const SampleType levels = *white > white_of(SampleType::u8) ? SampleType::u16 : SampleType::u8;
  const SampleType output = own.arithmetic == Arithmetic::floats ? SampleType::f32 : levels;
  add_rescaling(1, *white, output, white != white_of(output) ? input.full_scale : std::nullopt);
  if (input.white == white) restate([&](Meaning& meaning) { meaning.white = white; });
}

double GraphBuilder::fraction_of(Tone tone) const {
  const std::optional<double> full_scale = input_meaning().full_scale;
  const double white = white_of(step_.source_type);
  if (tone.value > 1) return tone.value / white / divided_by_;
  return full_scale ? tone.value * *full_scale / white : tone.value;
}

/// Immerkær's mask, a second difference along both axes, leaves little of an image but its noise.
Value GraphBuilder::add_noise_residual() {
  const Value image = result_;
  add(Convolve{3, 3, 1, 1, {1, -2, 1, -2, 4, -2, 1, -2, 1}, {.divisor = 6, .magnitude = true}},
      SampleType::f32);
  if (format().has_alpha()) {
    const Value residual = result_;
    resume_from(image);
    // A residual beside a transparent pixel holds hidden colour, so it is hidden too.
    if (hides_transparent_color()) add(Extremum{3, 3, false}, type());
    const Value floats = hold_as(SampleType::f32);
    resume_from(residual);
    add(KeepAlpha{}, SampleType::f32, floats);
  }
  return mark_voids(false);
}

bool GraphBuilder::takes_from_image(Tone tone) const {
  const double white = input_meaning().white_level(step_.source_type) * divided_by_;
  return !tone.is_typed && (tone.is_auto || white != white_of(SampleType::u8));
}

std::optional<Estimate> GraphBuilder::estimate(Estimate::Kind kind, Tone tone) {
  if (!takes_from_image(tone)) return std::nullopt;
  return estimate({kind},
                  [&] { return kind == Estimate::Kind::noise ? add_noise_residual() : mark_voids(true); });
}

std::optional<Estimate> GraphBuilder::estimate(Estimate::Request request,
                                               const std::function<Value()>& add_measured) {
  const std::vector<Estimate>& known = chain_.frame.estimates;
  if (progress_.estimates_asked < known.size()) {
    const Estimate found = known[progress_.estimates_asked++];
    return std::isfinite(found.low) && std::isfinite(found.high) ? std::optional(found) : std::nullopt;
  }
  progress_.lacks_size = progress_.lacks_size || request.kind == Estimate::Kind::margins;
  if (progress_.missing_estimate) return std::nullopt;
  // The nodes that are only measured must leave no mark on the filter's own.
  const Value image = result_;
  Progress progress = progress_;
  progress.missing_estimate = {request, add_measured()};
  progress_ = progress;
  resume_from(image);
  return std::nullopt;
}

}  // namespace imgfilt
