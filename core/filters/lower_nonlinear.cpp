// Rank filters and pointwise filters.

#include "core/filters/lowering.h"

namespace imgfilt {

// A rank filter picks a sample and has no sum to weight, so `weight` filters alpha as `plain` does.

void lower_median(GraphBuilder& builder, int size) {
  builder.choose_alpha(AlphaMode::keep);
  if (size > 1) builder.add(Median{size}, builder.type());
}

void lower_extremum(GraphBuilder& builder, int size, bool greatest) {
  builder.choose_alpha(AlphaMode::keep);
  if (size > 3) builder.add(Extremum{1, size, greatest}, builder.type());
  if (size > 1) builder.add(Extremum{size, size == 3 ? 3 : 1, greatest}, builder.type());
}

void lower_gray(GraphBuilder& builder) {
  const Color color = builder.format().color;
  if (color.model == Color::Model::gray) return;
  builder.add(Gray{}, {builder.type(),
                       {color.channels - color.model_channels() + 1, Color::Model::gray, color.has_alpha}});
}

void lower_threshold(GraphBuilder& builder, double fraction) {
  // 0.2 of 255 is 51, whichever side of it the binary product falls.
  constexpr double kProductError = 1e-9;
  const double level =
      is_integer(builder.type())
          ? std::floor(std::clamp(fraction, -1.0, 2.0) * white_of(builder.type()) + kProductError)
          : fraction;
  builder.choose_pointwise_alpha();
  builder.add(Threshold{static_cast<float>(level)}, builder.type());
}

void lower_conversion(GraphBuilder& builder, SampleType type) {
  if (type == builder.type()) return;
  const double from = white_of(builder.type());
  const double to = white_of(type);
  // Each white divides the larger ones.
  builder.add(
      Convolve{.weights = {std::max(to / from, 1.0)}, .scaling = {.divisor = std::max(from / to, 1.0)}},
      type);
}

}  // namespace imgfilt
