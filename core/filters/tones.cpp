// Defaults that come from the image.

#include "core/filters/channels.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// A few bright samples are left out of a range, as hot pixels. But if all the rest is only noise, as in a
/// sparse field of stars, they are what the image shows.
std::optional<Estimate> range_of_content(GraphBuilder& builder, Tone tone) {
  constexpr double kDeviationsInNoise = 12;  // normal noise spans 7.4 of them between the range's percentiles
  std::optional<Estimate> range = builder.estimate(Estimate::Kind::range, tone);
  if (!range || !std::isfinite(range->greatest) || range->greatest - range->high <= range->high - range->low)
    return range;
  const std::optional<Estimate> noise = builder.estimate(Estimate::Kind::noise, tone);
  if (noise && range->high - range->low <= kDeviationsInNoise * noise->high) range->high = range->greatest;
  return range;
}

}  // namespace

std::vector<double> tones_from_range(GraphBuilder& builder, const std::vector<Tone>& tones, bool are_levels) {
  const auto is_from_image = [&](Tone tone) { return builder.takes_from_image(tone); };
  const auto first = std::ranges::find_if(tones, is_from_image);
  const std::optional<Estimate> range =
      first == tones.end() ? std::nullopt : range_of_content(builder, *first);
  std::vector<double> fractions(tones.size());
  std::ranges::transform(tones, fractions.begin(), [&](Tone tone) {
    if (!range || range->high <= range->low || !is_from_image(tone)) return builder.fraction_of(tone);
    return ((are_levels ? range->low : 0) + tone.value * (range->high - range->low)) /
           white_of(builder.type());
  });
  return fractions;
}

double tone_from_noise(GraphBuilder& builder, Tone tone, double deviations) {
  const std::optional<Estimate> noise = builder.estimate(Estimate::Kind::noise, tone);
  if (!noise) return builder.fraction_of(tone);
  return noise->high > 0 ? deviations * noise->high / white_of(builder.type())
                         : tones_from_range(builder, {tone})[0];
}

double bring_to_usual_scale(GraphBuilder& builder, double tone) {
  constexpr int kUsualExponents = 32;
  if (is_integer(builder.type()) || !std::isnormal(tone) || std::abs(std::ilogb(tone)) < kUsualExponents)
    return 1;
  const double factor = std::ldexp(1, -std::ilogb(tone));
  builder.add_rescaling(1, factor, builder.type());
  builder.begin_step();
  return factor;
}

bool lower_bands_apart(GraphBuilder& builder, Tone tone) {
  const PixelFormat format = builder.format();
  if (!format.has_extra_band() || format.has_alpha() || !builder.takes_from_image(tone)) return false;
  const Value source = builder.result();
  std::vector<Channel> bands;
  for (int band = 0; band < format.channels(); ++band) {
    builder.resume_from(source);
    builder.add_inner_filter(taking_channel(band));
    builder.add_inner_filter(builder.filter(), builder.divided_by());
    bands.push_back({builder.result()});
  }
  add_channels(builder, bands, format.color);
  return true;
}

Bounds black_and_white_of(GraphBuilder& builder, bool is_auto) {
  const double white = white_of(builder.type());
  const std::optional<Estimate> range = builder.estimate(Estimate::Kind::range, {.is_auto = is_auto});
  if (!range || range->high <= range->low) return {0, white};
  if (is_auto || range->low < 0 || range->high > white) return {range->low, range->high};
  // A picture keeps its type's range, so that 16 bits give what 8 do. A camera's counts fill only 10, 12 or
  // 14 of the 16 bits, and floats that are as dark are treated alike.
  double top = white;
  while (range->high < top / 4 && top > white / 64) top /= 4;
  return range->high < top / 4 && !is_integer(builder.type()) ? Bounds{range->low, range->high}
                                                              : Bounds{0, top};
}

}  // namespace imgfilt
