#include "core/base/statistic.h"

#include <algorithm>
#include <cmath>

namespace imgfilt {
namespace {

constexpr PixelFormat kPooled{SampleType::u16, Color::gray};

}  // namespace

void Statistic::include(int channel, double value) {
  const auto is_above = [](double a, double b) { return a > b || (a == b && std::signbit(b)); };
  std::optional<double>& best = channels[static_cast<std::size_t>(channel)];
  if (std::isnan(value)) return;
  if (!best || (kind == Kind::maximum ? is_above(value, *best) : is_above(*best, value))) best = value;
}

void Statistic::merge(const Statistic& other) {
  if (channels.empty()) std::tie(kind, format, channels) = std::tie(other.kind, other.format, other.channels);
  histogram.merge(other.histogram);
  for (int channel = 0; const std::optional<double>& value : other.channels)
    include(channel++, value.value_or(NAN));
}

std::optional<double> Statistic::of_color() const {
  Statistic all(kind, {});
  for (std::size_t c = 0; c + (format.has_alpha() ? 1 : 0) < channels.size(); ++c)
    all.include(0, channels[c].value_or(NAN));
  return all.channels[0];
}

Statistic Statistic::pooled() const {
  Statistic result(kind, kPooled);
  result.include(0, of_color().value_or(NAN) * (white_of(kPooled.type) / white_of(format.type)));
  return result;
}

bool Statistic::operator==(const Statistic& other) const {
  return std::ranges::equal(channels, other.channels, [](const auto& a, const auto& b) {
    return a == b && (!a || std::signbit(*a) == std::signbit(*b));
  });
}

}  // namespace imgfilt
