#include "tests/core/exact.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

/// Walks back into the image, one fold at a time.
int fold(Border border, int index, int size) {
  while (index < 0 || index >= size) {
    if (border == Border::replicate || size == 1) return std::clamp(index, 0, size - 1);
    if (border == Border::wrap) index += index < 0 ? size : -size;
    if (border == Border::reflect) index = index < 0 ? -1 - index : 2 * size - 1 - index;
    if (border == Border::reflect101) index = index < 0 ? -index : 2 * (size - 1) - index;
  }
  return index;
}

}  // namespace

Real white(const Exact& image) { return white_of(image.shape.format.type); }

bool is_alpha(const Exact& image, int c) { return c >= image.shape.format.color_channels(); }

Real at(const Exact& image, int x, int y, int c, Border border) {
  const auto& [width, height, format] = image.shape;
  if (border == Border::zero && (x < 0 || y < 0 || x >= width || y >= height)) return 0;
  const int index = (fold(border, y, height) * width + fold(border, x, width)) * format.channels() + c;
  return image.samples[static_cast<std::size_t>(index)];
}

Exact with_alpha_of(const Exact& alpha, const Exact& color) {
  return generate(color.shape,
                  [&](int x, int y, int c) { return at(is_alpha(color, c) ? alpha : color, x, y, c); });
}

AlphaMode mode_of(const Exact& image, const FilterSettings& settings, AlphaMode usual) {
  if (!image.shape.format.has_alpha()) return AlphaMode::plain;
  return settings.alpha == AlphaMode::automatic ? usual : settings.alpha;
}

Exact keep_alpha_if(bool keep, const Exact& original, const Exact& filtered) {
  return keep ? with_alpha_of(original, filtered) : filtered;
}

Exact sums(const Exact& image, const Weights& weights, Border border) {
  return generate(image.shape, [&](int x, int y, int c) {
    Real sum = 0;
    auto cell = weights.cells.begin();
    for (int row = 0; row < weights.height; ++row) {
      for (int column = 0; column < weights.width; ++column) {
        sum += *cell++ * at(image, x + column - weights.anchor_x, y + row - weights.anchor_y, c, border);
      }
    }
    return sum;
  });
}

Exact correlate(const Exact& image, const std::vector<Weights>& passes, Border border, bool by_alpha) {
  const int last = image.shape.format.channels() - 1;
  Exact sum = generate(image.shape, [&](int x, int y, int c) {
    return at(image, x, y, c) * (by_alpha && c != last ? at(image, x, y, last) : 1);
  });
  for (const Weights& pass : passes) sum = sums(sum, pass, border);
  return generate(image.shape, [&](int x, int y, int c) {
    const Real divisor = by_alpha && c != last ? at(sum, x, y, last) : passes.back().divisor;
    return divisor == 0 ? at(image, x, y, c) : at(sum, x, y, c) / divisor;
  });
}

Exact stretch(const Exact& image) {
  Real largest = 0;
  for (std::size_t i = 0; i < image.samples.size(); ++i) {
    const int c = static_cast<int>(i) % image.shape.format.channels();
    if (!is_alpha(image, c)) largest = std::max(largest, image.samples[i]);
  }
  return each_sample(image, [&](Real v) { return largest > 0 ? v * white(image) / largest : v; });
}

Exact in_range(const Exact& image, RangeMode range) {
  const Real middle = white(image) == 1 ? 0.5L : (white(image) + 1) / 2;
  if (range == RangeMode::clip) return image;
  if (range == RangeMode::shift) return each_sample(image, [&](Real v) { return v + middle; });
  const Exact magnitudes = each_sample(image, [](Real v) { return std::fabs(v); });
  return range == RangeMode::fit ? stretch(magnitudes) : magnitudes;
}

std::vector<Weights> bell(Real sigma_x, Real sigma_y, SampleType type) {
  const auto taps = [&](Real sigma) {
    const auto radius =
        static_cast<int>(std::ceil(static_cast<double>(sigma) * (type == SampleType::u8 ? 3 : 4)));
    std::vector<Real> all;
    for (int x = -radius; x <= radius; ++x)
      all.push_back(x == 0 ? 1 : std::exp(-x * x / (2 * sigma * sigma)));
    return all;
  };
  const std::vector<Real> column = taps(sigma_y);
  const std::vector<Real> row = taps(sigma_x);
  return {{1, static_cast<int>(column.size()), column},
          {static_cast<int>(row.size()), 1, row,
           std::reduce(column.begin(), column.end()) * std::reduce(row.begin(), row.end())}};
}

Exact blur(const Exact& image, const std::vector<Weights>& passes, const FilterSettings& settings,
           AlphaMode usual) {
  const AlphaMode mode = mode_of(image, settings, usual);
  const Border border = settings.border.value_or(Border::replicate);
  return keep_alpha_if(mode == AlphaMode::keep, image,
                       correlate(image, passes, border, mode == AlphaMode::weight));
}

Exact exact_copy(ConstBand image) {
  const Samples samples = samples_of(image);
  return {image.shape, {samples.begin(), samples.end()}};
}

Errors errors_of(ConstBand result, const Exact& truth) {
  // Long double misses a true tie by less than this, and no other value in these tests comes as near to one.
  constexpr Real kTieSlack = 1e-12L;
  if (result.shape != truth.shape)
    throw std::logic_error("the result has another shape than the definition's");
  const bool rounds = is_integer(truth.shape.format.type);
  const Samples samples = samples_of(result);
  Errors errors{.scale = white_of(truth.shape.format.type)};
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Real value = rounds ? std::clamp(truth.samples[i], Real{0}, white(truth)) : truth.samples[i];
    const auto error = static_cast<double>(samples[i] - value);
    errors.largest = std::max(errors.largest, std::isnan(error) ? HUGE_VAL : std::fabs(error));
    errors.mean += error / static_cast<double>(samples.size());
    errors.scale = std::max(errors.scale, static_cast<double>(std::fabs(value)));
    if (rounds && samples[i] != std::floor(value + 0.5L + kTieSlack)) ++errors.misrounded;
  }
  return errors;
}

}  // namespace imgfilt::test
