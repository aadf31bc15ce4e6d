#include "tests/core/definitions.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "tests/support/images.h"

namespace imgfilt::test {
namespace {

Real white(const Exact& image) { return white_of(image.shape.format.type); }

bool is_alpha(const Exact& image, int c) { return c >= image.shape.format.color_channels(); }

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

Real at(const Exact& image, int x, int y, int c, Border border = Border::zero) {
  const auto& [width, height, format] = image.shape;
  if (border == Border::zero && (x < 0 || y < 0 || x >= width || y >= height)) return 0;
  const int index = (fold(border, y, height) * width + fold(border, x, width)) * format.channels() + c;
  return image.samples[static_cast<std::size_t>(index)];
}

template <class Value>
Exact generate(const Shape& shape, const Value& value) {
  Exact image{shape, {}};
  for (int y = 0; y < shape.height; ++y) {
    for (int x = 0; x < shape.width; ++x) {
      for (int c = 0; c < shape.format.channels(); ++c) image.samples.push_back(value(x, y, c));
    }
  }
  return image;
}

template <class Change>
Exact each_sample(const Exact& image, const Change& change) {
  return generate(image.shape, [&](int x, int y, int c) { return change(at(image, x, y, c)); });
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

/// The passes in turn, divided by the last one's divisor.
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

std::vector<Weights> column_and_row(const std::vector<Real>& taps) {
  const auto size = static_cast<int>(taps.size());
  const Real sum = std::accumulate(taps.begin(), taps.end(), Real{0});
  return {{1, size, taps}, {size, 1, taps, sum * sum}};
}

std::vector<Weights> bell(Real sigma, SampleType type) {
  const auto radius =
      static_cast<int>(std::ceil(static_cast<double>(sigma) * (type == SampleType::u8 ? 3 : 4)));
  std::vector<Real> taps;
  for (int x = -radius; x <= radius; ++x) taps.push_back(std::exp(-x * x / (2 * sigma * sigma)));
  return column_and_row(taps);
}

Exact blur(const Exact& image, const std::vector<Weights>& passes, const FilterSettings& settings,
           AlphaMode usual) {
  const AlphaMode mode = mode_of(image, settings, usual);
  const Border border = settings.border.value_or(Border::replicate);
  return keep_alpha_if(mode == AlphaMode::keep, image,
                       correlate(image, passes, border, mode == AlphaMode::weight));
}

Definition pointwise(const std::function<Exact(const Exact&)>& change) {
  return [=](const Exact& image, const FilterSettings& settings) {
    return keep_alpha_if(settings.alpha != AlphaMode::plain, image, change(image));
  };
}

}  // namespace

Exact exact_copy(ConstBand image) {
  const Samples samples = samples_of(image);
  return {image.shape, {samples.begin(), samples.end()}};
}

Definition define::kernel(const Weights& weights, Border default_border) {
  return [=](const Exact& image, const FilterSettings& settings) {
    const Real gain = std::accumulate(weights.cells.begin(), weights.cells.end(), Real{0}) / weights.divisor;
    const bool is_mean =
        std::fabs(gain - 1) < 1e-9L && std::ranges::min(weights.cells) / weights.divisor >= 0;
    const AlphaMode mode = mode_of(image, settings, is_mean ? AlphaMode::weight : AlphaMode::keep);
    const bool by_alpha = mode == AlphaMode::weight && gain > 0;
    const Exact sum = correlate(image, {weights}, settings.border.value_or(default_border), by_alpha);
    const Exact result =
        in_range(each_sample(sum, [&](Real v) { return v + weights.offset; }), settings.range);
    return by_alpha ? with_alpha_of(sum, result) : keep_alpha_if(mode == AlphaMode::keep, image, result);
  };
}

Definition define::sharpen() {
  return [](const Exact& image, const FilterSettings& settings) {
    if (!image.shape.format.has_alpha() || settings.alpha != AlphaMode::automatic)
      return kernel({3, 3, {0, -1, 0, -1, 5, -1, 0, -1, 0}})(image, settings);
    const Border border = settings.border.value_or(Border::replicate);
    const Exact sum = generate(image.shape, [&](int x, int y, int c) {
      Real value = at(image, x, y, c);
      for (const auto& [column, row] : {std::pair{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}}) {
        if (at(image, column, row, image.shape.format.channels() - 1, border) != 0)
          value += at(image, x, y, c) - at(image, column, row, c, border);
      }
      return value;
    });
    return with_alpha_of(image, in_range(sum, settings.range));
  };
}

Definition define::gradient(Real side, Real middle) {
  return [=](const Exact& image, const FilterSettings& settings) {
    const Border border = settings.border.value_or(Border::replicate);
    const Exact gx = sums(image, {3, 3, {-side, 0, side, -middle, 0, middle, -side, 0, side}}, border);
    const Exact gy = sums(image, {3, 3, {-side, -middle, -side, 0, 0, 0, side, middle, side}}, border);
    const Exact length = generate(
        image.shape, [&](int x, int y, int c) { return std::hypot(at(gx, x, y, c), at(gy, x, y, c)); });
    const bool keep = mode_of(image, settings, AlphaMode::keep) == AlphaMode::keep;
    return keep_alpha_if(keep, image, in_range(length, settings.range));
  };
}

Definition define::box(int size) {
  return [=](const Exact& image, const FilterSettings& settings) {
    const std::vector<Real> ones(static_cast<std::size_t>(size), 1);
    return blur(image, column_and_row(ones), settings, AlphaMode::weight);
  };
}

Definition define::gaussian(Real sigma) {
  return [=](const Exact& image, const FilterSettings& settings) {
    return blur(image, bell(sigma, image.shape.format.type), settings, AlphaMode::weight);
  };
}

Definition define::unsharp(Real sigma, Real amount, Real threshold) {
  return [=](const Exact& image, const FilterSettings& settings) {
    const Exact blurred =
        keep_alpha_if(settings.alpha == AlphaMode::automatic, image,
                      blur(image, bell(sigma, image.shape.format.type), settings, AlphaMode::weight));
    return generate(image.shape, [&](int x, int y, int c) {
      const Real detail = at(image, x, y, c) - at(blurred, x, y, c);
      return at(image, x, y, c) + (std::fabs(detail) >= threshold * white(image) ? amount * detail : 0);
    });
  };
}

Definition define::ranks(int size, const std::vector<Real>& quantiles) {
  return [=](const Exact& image, const FilterSettings& settings) {
    const Border border = settings.border.value_or(Border::replicate);
    Exact result = image;
    for (const Real quantile : quantiles) {
      result = generate(image.shape, [&](int x, int y, int c) {
        std::vector<Real> window(static_cast<std::size_t>(size * size));
        for (int i = 0; Real & sample : window) {
          sample = at(result, x + i % size - size / 2, y + i / size - size / 2, c, border);
          ++i;
        }
        std::ranges::sort(window);
        return window[static_cast<std::size_t>(quantile * (size * size - 1))];
      });
    }
    return keep_alpha_if(mode_of(image, settings, AlphaMode::keep) == AlphaMode::keep, image, result);
  };
}

Definition define::morphological_gradient(int size) {
  return [=](const Exact& image, const FilterSettings& settings) {
    const Exact greatest = ranks(size, {1})(image, settings);
    const Exact least = ranks(size, {0})(image, settings);
    return keep_alpha_if(mode_of(image, settings, AlphaMode::keep) == AlphaMode::keep, image,
                         generate(image.shape, [&](int x, int y, int c) {
                           return at(greatest, x, y, c) - at(least, x, y, c);
                         }));
  };
}

Definition define::gamma(Real gamma) {
  return pointwise([=](const Exact& image) {
    return each_sample(image, [&](Real v) {
      return std::copysign(white(image) * std::pow(std::fabs(v) / white(image), 1 / gamma), v);
    });
  });
}

Definition define::normalize() { return pointwise(stretch); }

Definition define::gray() {
  return [](const Exact& image, const FilterSettings&) {
    const PixelFormat format = image.shape.format;
    if (format.color_channels() == 1) return image;
    const Shape shape = image.shape.with({format.type, format.has_alpha() ? Color::gray_alpha : Color::gray});
    return generate(shape, [&](int x, int y, int c) {
      const auto light = [&](int channel) {
        const Real v = at(image, x, y, channel);
        return format.color == Color::cmyk
                   ? (white(image) - v) * (white(image) - at(image, x, y, 3)) / white(image)
                   : v;
      };
      return c == 1 ? at(image, x, y, 3) : (299 * light(0) + 587 * light(1) + 114 * light(2)) / 1000;
    });
  };
}

Definition define::invert() {
  return pointwise(
      [](const Exact& image) { return each_sample(image, [&](Real v) { return white(image) - v; }); });
}

Definition define::threshold(Real numerator, Real denominator) {
  return pointwise([=](const Exact& image) {
    return each_sample(image,
                       [&](Real v) { return v * denominator > numerator * white(image) ? white(image) : 0; });
  });
}

Definition define::conversion(SampleType type) {
  return [=](const Exact& image, const FilterSettings&) {
    Exact result = each_sample(image, [&](Real v) { return v * white_of(type) / white(image); });
    result.shape.format.type = type;
    return result;
  };
}

Definition define::copy() {
  return [](const Exact& image, const FilterSettings&) { return image; };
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
