// Rank filters and pointwise filters.

#include <algorithm>
#include <cmath>

#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// A rank filter picks a sample and has no sum to weight, so `weight` filters alpha as `plain` does.
void finish_rank_filter(GraphBuilder& builder) {
  if (builder.alpha_mode(AlphaMode::keep) == AlphaMode::keep) builder.add(KeepAlpha{}, builder.type());
}

/// Alone, a pixel weighted by its own alpha is itself, so `weight` leaves alpha as `keep` does.
void add_pointwise(GraphBuilder& builder, Operation operation) {
  builder.add(std::move(operation), builder.type());
  if (builder.alpha_mode(AlphaMode::keep) != AlphaMode::plain) builder.add(KeepAlpha{}, builder.type());
}

}  // namespace

void lower_median(GraphBuilder& builder, int size) {
  if (size == 1) return;
  builder.add(Median{size}, builder.type());
  finish_rank_filter(builder);
}

void lower_morphology(GraphBuilder& builder, int size, std::initializer_list<bool> greatest) {
  if (size == 1) return;
  for (const bool dilates : greatest) {
    if (size == 3) {
      builder.add(Extremum{size, size, dilates}, builder.type());
    } else {
      builder.add(Extremum{1, size, dilates}, builder.type());
      builder.add(Extremum{size, 1, dilates}, builder.type());
    }
  }
  finish_rank_filter(builder);
}

void lower_normalize(GraphBuilder& builder, bool across_batch) {
  add_pointwise(builder, Stretch{across_batch});
}

void lower_gray(GraphBuilder& builder) {
  const PixelFormat format = builder.format();
  if (format.channels() <= 2) return;
  builder.add(Gray{}, {format.type, format.has_alpha()        ? Color::gray_alpha
                                    : format.has_extra_band() ? Color::gray_band
                                                              : Color::gray});
}

void lower_invert(GraphBuilder& builder) {
  add_pointwise(builder, Convolve{.weights = {-1}, .scaling = {.offset = white_of(builder.type())}});
}

void lower_threshold(GraphBuilder& builder, double fraction) {
  // 0.2 of 255 is 51, whichever side of it the binary product falls.
  constexpr double kProductError = 1e-9;
  const double level =
      is_integer(builder.type())
          ? std::floor(std::clamp(fraction, -1.0, 2.0) * white_of(builder.type()) + kProductError)
          : fraction;
  add_pointwise(builder, Threshold{static_cast<float>(level)});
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
