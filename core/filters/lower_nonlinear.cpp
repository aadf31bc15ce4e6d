// Rank filters and pointwise filters.

#include "core/filters/channels.h"
#include "core/filters/expression/expression.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

/// For comparing samples with: whole numbers are above the fraction of white if they are above this.
double level_for(SampleType type, double fraction) {
  // 0.2 of 255 is 51, whichever side of it the binary product falls.
  constexpr double kProductError = 1e-9;
  return is_integer(type) ? std::floor(std::clamp(fraction, -1.0, 2.0) * white_of(type) + kProductError)
                          : fraction;
}

}  // namespace

// A rank filter picks a sample and has no sum to weight, so `weight` filters alpha as `plain` does.

void lower_percentile(GraphBuilder& builder, const Window& window, double percent) {
  const int last = window.area() - 1;
  const int rank = std::min(last, static_cast<int>(window.area() * percent / 100));
  if (rank == 0 || rank == last) return lower_extremum(builder, window, rank > 0);
  builder.choose_alpha(AlphaMode::keep);
  builder.add(Rank{window, rank}, builder.type());
}

void lower_outliers(GraphBuilder& builder, const Window& window, double threshold) {
  const SampleType type = builder.type();
  lower_percentile(builder, window, 50);
  const auto level =
      static_cast<float>(level_for(type, is_integer(type) ? std::min(threshold, 1.0) : threshold));
  add_expression(builder, fmt::format("abs(v - was) > {} ? v : was", std::isnormal(level) ? level : 0), type,
                 {{"was", builder.source()}});
}

void lower_extremum(GraphBuilder& builder, const Window& window, bool greatest) {
  const SampleType type = builder.type();
  const auto [rx, ry] = window.halo();
  builder.choose_alpha(AlphaMode::keep);
  if (!window.is_rectangle()) {
    builder.add(Fold(window, greatest ? Fold::Kind::greatest : Fold::Kind::least), type);
  } else if (rx == 1 && ry == 1) {
    builder.add(Extremum{3, 3, greatest}, type);
  } else {
    if (ry > 0) builder.add(Extremum{1, 2 * ry + 1, greatest}, type);
    if (rx > 0) builder.add(Extremum{2 * rx + 1, 1, greatest}, type);
  }
}

void lower_gray(GraphBuilder& builder) {
  const Color color = builder.format().color;
  if (color.model == Color::Model::gray) return;
  if (builder.format().has_many_channels()) {
    const Value source = builder.result();
    add_channels(builder, {{source, 0}, {source, 1}, {source, 2}}, Color::rgb);
    std::vector<Channel> channels{{builder.add(Gray{}, {builder.type(), Color::gray})}};
    for (int c = 3; c < color.channels; ++c) channels.push_back({source, c});
    return void(add_channels(builder, channels, {color.channels - 2, Color::Model::gray, color.has_alpha}));
  }
  builder.add(Gray{}, {builder.type(),
                       {color.channels - color.model_channels() + 1, Color::Model::gray, color.has_alpha}});
}

void lower_threshold(GraphBuilder& builder, double fraction) {
  builder.choose_pointwise_alpha();
  builder.add(Threshold{static_cast<float>(level_for(builder.type(), fraction))}, builder.type());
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
