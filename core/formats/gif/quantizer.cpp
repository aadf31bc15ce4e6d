#include "core/formats/gif/quantizer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <unordered_map>
#include <vector>

namespace imgfilt {
namespace {

constexpr std::size_t kMostColors = 256;

/// A set of pixels, described by their count and the sum of each channel.
struct ColorSums {
  double count = 0;
  std::array<double, 3> sums{};

  void add(const ColorSums& other, double sign = 1) {
    count += sign * other.count;
    for (std::size_t c = 0; c < 3; ++c) sums[c] += sign * other.sums[c];
  }
  double mean(std::size_t c) const { return sums[c] / count; }
  /// How much smaller the squared error is if the pixels take their mean colour instead of black.
  double gain() const { return (sums[0] * sums[0] + sums[1] * sums[1] + sums[2] * sums[2]) / count; }
};

/// The pixels whose channels agree in their top six bits.
struct Cell {
  std::uint32_t key;
  ColorSums total;

  static std::uint32_t key_of(std::uint32_t pixel) {
    return (pixel >> 2 & 63) | (pixel >> 10 & 63) << 6 | (pixel >> 18 & 63) << 12;
  }
  std::uint32_t level(std::size_t c) const { return key >> 6 * c & 63; }
};

/// The cells that share a colour, and the cut through them that would lower the error most.
struct Cluster {
  explicit Cluster(std::span<Cell> own) : cells(own) {
    std::array<std::array<ColorSums, 64>, 3> slices{};
    for (const Cell& cell : cells) {
      all.add(cell.total);
      for (std::size_t c = 0; c < 3; ++c) slices[c][cell.level(c)].add(cell.total);
    }
    for (std::size_t c = 0; c < 3; ++c) {
      ColorSums below;
      ColorSums above = all;
      for (std::uint32_t last = 0; last < 63; ++last) {
        below.add(slices[c][last]);
        above.add(slices[c][last], -1);
        const double own_gain =
            below.count > 0 && above.count > 0 ? below.gain() + above.gain() - all.gain() : 0;
        if (own_gain > gain) std::tie(gain, channel, level) = std::tuple(own_gain, c, last);
      }
    }
  }

  std::span<Cell> cells;
  ColorSums all;
  double gain = 0;
  std::size_t channel = 0;
  std::uint32_t level = 0;  // the highest level of `channel` below the cut
};

std::optional<Quantized> index_exactly(std::span<const std::uint32_t> pixels) {
  Quantized result{.indices = std::string(pixels.size(), 0)};
  std::unordered_map<std::uint32_t, int> known;
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (i > 0 && pixels[i] == pixels[i - 1]) {
      result.indices[i] = result.indices[i - 1];
      continue;
    }
    const auto [entry, is_new] = known.try_emplace(pixels[i], static_cast<int>(known.size()));
    if (known.size() > kMostColors) return std::nullopt;
    for (int c = 0; is_new && c < 3; ++c)
      result.colors += static_cast<char>(pixels[i] == kTransparentPixel ? 0 : pixels[i] >> 8 * c);
    if (pixels[i] == kTransparentPixel) result.transparent_index = entry->second;
    result.indices[i] = static_cast<char>(entry->second);
  }
  return result;
}

std::vector<Cluster> split_into(std::size_t count, std::span<Cell> cells) {
  std::vector<Cluster> clusters{Cluster(cells)};
  while (clusters.size() < count) {
    Cluster& best = *std::ranges::max_element(clusters, {}, &Cluster::gain);
    if (best.gain <= 0) break;
    const std::span<Cell> all = best.cells;
    const auto middle = std::partition(
        all.begin(), all.end(), [&](const Cell& cell) { return cell.level(best.channel) <= best.level; });
    best = Cluster({all.begin(), middle});
    clusters.emplace_back(std::span(middle, all.end()));
  }
  return clusters;
}

}  // namespace

Quantized quantize_colors(std::span<const std::uint32_t> pixels) {
  if (std::optional<Quantized> exact = index_exactly(pixels)) return std::move(*exact);
  std::vector<Cell> cells;
  std::vector<int> places(std::size_t{1} << 18, -1);  // for each key: its cell, later its colour
  bool has_transparent = false;
  for (const std::uint32_t pixel : pixels) {
    has_transparent |= pixel == kTransparentPixel;
    if (pixel == kTransparentPixel) continue;
    int& place = places[Cell::key_of(pixel)];
    if (place < 0) place = static_cast<int>(cells.size()), cells.push_back({Cell::key_of(pixel)});
    cells[place].total.add({1, {1.0 * (pixel & 255), 1.0 * (pixel >> 8 & 255), 1.0 * (pixel >> 16)}});
  }

  Quantized result{.is_exact = false};
  std::vector<std::array<int, 3>> colors;
  const auto color_of = [](const ColorSums& total) {
    const auto level = [&](std::size_t c) { return static_cast<int>(std::lround(total.mean(c))); };
    return std::array{level(0), level(1), level(2)};
  };
  for (const Cluster& cluster : split_into(kMostColors - (has_transparent ? 1 : 0), cells)) {
    for (const int level : colors.emplace_back(color_of(cluster.all)))
      result.colors += static_cast<char>(level);
  }
  for (const Cell& cell : cells) {
    const std::array own = color_of(cell.total);
    int nearest = INT32_MAX;  // the squared distance, with the index in the lowest byte
    for (int index = 0; const auto& [r, g, b] : colors)
      nearest = std::min(
          nearest, ((r - own[0]) * (r - own[0]) + (g - own[1]) * (g - own[1]) + (b - own[2]) * (b - own[2]))
                           << 8 |
                       index++);
    places[cell.key] = nearest & 255;
  }
  if (has_transparent) result.transparent_index = static_cast<int>(colors.size()), result.colors.append(3, 0);
  result.indices.resize(pixels.size());
  std::ranges::transform(pixels, result.indices.begin(), [&](std::uint32_t pixel) {
    return static_cast<char>(pixel == kTransparentPixel ? result.transparent_index
                                                        : places[Cell::key_of(pixel)]);
  });
  return result;
}

}  // namespace imgfilt
