#include "tests/core/definitions.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace imgfilt::test {
namespace {

Definition pointwise(const std::function<Exact(const Exact&)>& change) {
  return [=](const Exact& image, const FilterSettings& settings) {
    return keep_alpha_if(settings.alpha != AlphaMode::plain, image, change(image));
  };
}

}  // namespace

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

Definition define::gaussian(Real sigma_x, Real sigma_y) {
  return [=](const Exact& image, const FilterSettings& settings) {
    return blur(image, bell(sigma_x, sigma_y, image.shape.format.type), settings, AlphaMode::weight);
  };
}

Definition define::unsharp(Real sigma, Real amount, Real threshold) {
  return [=](const Exact& image, const FilterSettings& settings) {
    const Exact blurred =
        keep_alpha_if(settings.alpha == AlphaMode::automatic, image,
                      blur(image, bell(sigma, sigma, image.shape.format.type), settings, AlphaMode::weight));
    return generate(image.shape, [&](int x, int y, int c) {
      const Real detail = at(image, x, y, c) - at(blurred, x, y, c);
      return at(image, x, y, c) + (std::fabs(detail) >= threshold * white(image) ? amount * detail : 0);
    });
  };
}

Definition define::gamma(Real gamma) {
  return pointwise([=](const Exact& image) {
    return each_sample(image, [&](Real v) {
      const bool is_ink = image.shape.format.color == Color::cmyk;
      const Real light = is_ink ? white(image) - v : v;
      const Real made =
          std::copysign(white(image) * std::pow(std::fabs(light) / white(image), 1 / gamma), light);
      return is_ink ? white(image) - made : made;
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

}  // namespace imgfilt::test
