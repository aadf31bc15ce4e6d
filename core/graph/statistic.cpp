#include "core/graph/statistic.h"

#include <algorithm>
#include <bit>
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
  if (channels.empty()) *this = other;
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

std::vector<std::uint64_t> to_words(const BatchStatistics& statistics) {
  std::vector<std::uint64_t> words;
  for (const Statistic& one : statistics)
    words.push_back(std::bit_cast<std::uint64_t>(one.of_color().value_or(0)));
  return words;
}

BatchStatistics from_words(std::span<const std::uint64_t> words) {
  BatchStatistics statistics;
  for (const std::uint64_t word : words)
    statistics.emplace_back(Statistic::Kind::maximum, kPooled).include(0, std::bit_cast<double>(word));
  return statistics;
}

}  // namespace imgfilt
