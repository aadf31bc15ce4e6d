// Defaults that come from the image.

#include "core/filters/lowering.h"

namespace imgfilt {

double tone_from_range(GraphBuilder& builder, Tone tone, bool is_level) {
  const std::optional<Estimate> range = builder.estimate(Estimate::Kind::range, tone);
  if (!range || range->high <= range->low) return builder.fraction_of(tone);
  return ((is_level ? range->low : 0) + tone.value * (range->high - range->low)) / white_of(builder.type());
}

double tone_from_noise(GraphBuilder& builder, Tone tone, double deviations) {
  const std::optional<Estimate> noise = builder.estimate(Estimate::Kind::noise, tone);
  if (!noise) return builder.fraction_of(tone);
  return noise->high > 0 ? deviations * noise->high / white_of(builder.type())
                         : tone_from_range(builder, tone);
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
