// The definitions of the filters with shaped windows, and of those that adapt to the image.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/core/definitions.h"

namespace imgfilt::test {
namespace {

using Change = std::function<Exact(const Exact& image, Border border, const FilterSettings& settings)>;

/// For the filters that keep alpha unless the mode is one of these.
Definition keeping_alpha(const Change& change, bool filters_it_under_weight = true) {
  return [=](const Exact& image, const FilterSettings& settings) {
    const bool filters_it = settings.alpha == AlphaMode::plain ||
                            (settings.alpha == AlphaMode::weight && filters_it_under_weight);
    return keep_alpha_if(!filters_it, image,
                         change(image, settings.border.value_or(Border::replicate), settings));
  };
}

template <class Join>
Exact joined(const Exact& a, const Exact& b, const Join& join) {
  return generate(a.shape, [&](int x, int y, int c) { return join(at(a, x, y, c), at(b, x, y, c)); });
}

Weights mirror_of(Weights weights) {
  std::ranges::reverse(weights.cells);
  weights.anchor_x = weights.width - 1 - weights.anchor_x;
  weights.anchor_y = weights.height - 1 - weights.anchor_y;
  return weights;
}

/// Calls `visit(x, y)` for each cell of the window at a pixel.
void for_each_cell(const Weights& window, int x, int y, const std::function<void(int, int)>& visit) {
  for (int i = 0; const Real cell : window.cells) {
    if (cell != 0) visit(x + i % window.width - window.anchor_x, y + i / window.width - window.anchor_y);
    ++i;
  }
}

Exact ranked(const Exact& image, const Weights& window, int percent, Border border) {
  return generate(image.shape, [&](int x, int y, int c) {
    std::vector<Real> samples;
    for_each_cell(window, x, y,
                  [&](int column, int row) { samples.push_back(at(image, column, row, c, border)); });
    std::ranges::sort(samples);
    return samples[std::min(samples.size() - 1, samples.size() * static_cast<std::size_t>(percent) / 100)];
  });
}

std::pair<Real, Real> mean_and_variance(const std::vector<Real>& samples) {
  const auto count = static_cast<Real>(samples.size());
  const Real mean = std::reduce(samples.begin(), samples.end()) / count;
  Real squares = 0;
  for (const Real sample : samples) squares += (sample - mean) * (sample - mean);
  return {mean, squares / count};
}

/// An image as a denoiser sees it.
struct Denoised {
  const Exact& image;
  Border border;
  AlphaMode alpha;

  int channels() const {
    return alpha == AlphaMode::plain ? image.shape.format.channels() : image.shape.format.color_channels();
  }
  bool is_hidden(int x, int y) const {
    return image.shape.format.has_alpha() && (alpha == AlphaMode::automatic || alpha == AlphaMode::weight) &&
           at(image, x, y, channels(), border) == 0;
  }
  Real operator()(int x, int y, int c) const { return is_hidden(x, y) ? 0 : at(image, x, y, c, border); }

  /// `weight(x, y, dx, dy)`.
  Exact weighted_mean(int radius, const std::function<Real(int, int, int, int)>& weight) const {
    return generate(image.shape, [&](int x, int y, int c) {
      if (is_hidden(x, y)) return at(image, x, y, c);
      Real sum = 0;
      Real total = 0;
      for_each_cell(define::square(2 * radius + 1, 2 * radius + 1), 0, 0, [&](int dx, int dy) {
        const Real share = is_hidden(x + dx, y + dy) ? 0 : weight(x, y, dx, dy);
        sum += share * (*this)(x + dx, y + dy, c);
        total += share;
      });
      return sum / total;
    });
  }
};

}  // namespace

Weights define::drawn(std::string_view rows) {
  std::vector<Real> cells;
  for (const char cell : rows) {
    if (cell != ' ') cells.push_back(cell == '#' ? 1 : 0);
  }
  const auto height = static_cast<int>(std::ranges::count(rows, ' ')) + 1;
  return {static_cast<int>(cells.size()) / height, height, cells,
          static_cast<Real>(std::ranges::count(rows, '#'))};
}

Weights define::square(int width, int height) {
  const int area = width * height;
  return {width, height, std::vector<Real>(static_cast<std::size_t>(area), 1), static_cast<Real>(area)};
}

Definition define::box(const Weights& window) {
  return [=](const Exact& image, const FilterSettings& settings) {
    return blur(image, {window}, settings, AlphaMode::weight);
  };
}

Definition define::ranks(const Weights& window, const std::vector<int>& percentiles) {
  return keeping_alpha([=](const Exact& image, Border border, const FilterSettings&) {
    const Exact first = ranked(image, window, percentiles[0], border);
    return percentiles.size() == 1 ? first : ranked(first, mirror_of(window), percentiles[1], border);
  });
}

Definition define::difference(const Definition& first, const Definition& second) {
  return keeping_alpha([=](const Exact& image, Border, const FilterSettings& settings) {
    return joined(first(image, settings), second(image, settings), std::minus());
  });
}

Definition define::outliers(const Weights& window, Real threshold) {
  return keeping_alpha([=](const Exact& image, Border border, const FilterSettings&) {
    return joined(image, ranked(image, window, 50, border), [&](Real v, Real median) {
      return std::fabs(v - median) > threshold * white(image) ? median : v;
    });
  });
}

Definition define::deviation(const Weights& window) {
  return keeping_alpha([=](const Exact& image, Border border, const FilterSettings&) {
    return generate(image.shape, [&](int x, int y, int c) {
      std::vector<Real> samples;
      for_each_cell(window, x, y,
                    [&](int column, int row) { samples.push_back(at(image, column, row, c, border)); });
      return std::sqrt(mean_and_variance(samples).second);
    });
  });
}

Definition define::difference_of_gaussians(Real first, Real second) {
  return keeping_alpha([=](const Exact& image, Border border, const FilterSettings& settings) {
    const auto blurred = [&](Real sigma) {
      return correlate(image, bell(sigma, sigma, image.shape.format.type), border, false);
    };
    return in_range(joined(blurred(first), blurred(second), std::minus()), settings.range);
  });
}

Definition define::laplacian_of_gaussian(Real sigma) {
  const auto radius = static_cast<int>(std::floor(4 * sigma + 0.5L));
  Weights weights{2 * radius + 1, 2 * radius + 1, {}, 0};
  for (int y = -radius; y <= radius; ++y) {
    for (int x = -radius; x <= radius; ++x) {
      const Real distance = (x * x + y * y) / (sigma * sigma);
      weights.cells.push_back((distance - 2) * std::exp(-distance / 2));
      weights.divisor += std::exp(-distance / 2);
    }
  }
  return keeping_alpha([=](const Exact& image, Border border, const FilterSettings& settings) {
    return in_range(correlate(image, {weights}, border, false), settings.range);
  });
}

Definition define::flatten(Real sigma) {
  return keeping_alpha([=](const Exact& image, Border border, const FilterSettings&) {
    const Exact blurred = correlate(image, bell(sigma, sigma, image.shape.format.type), border, false);
    const Weights everything = square(image.shape.width, image.shape.height);
    return generate(image.shape, [&](int x, int y, int c) {
      Real sum = 0;
      for_each_cell(everything, everything.anchor_x, everything.anchor_y,
                    [&](int column, int row) { sum += at(image, column, row, c); });
      return at(blurred, x, y, c) == 0
                 ? 0
                 : at(image, x, y, c) * (sum / everything.divisor) / at(blurred, x, y, c);
    });
  });
}

Definition define::bilateral(Real sigma, Real tone) {
  const auto radius = static_cast<int>(std::ceil(2 * sigma));
  return keeping_alpha(
      [=](const Exact& image, Border border, const FilterSettings& settings) {
        const Denoised v{image, border, settings.alpha};
        return v.weighted_mean(radius, [&](int x, int y, int dx, int dy) -> Real {
          if (dx * dx + dy * dy > radius * radius) return 0;
          Real distance = 0;
          for (int c = 0; c < v.channels(); ++c) distance += std::fabs(v(x, y, c) - v(x + dx, y + dy, c));
          return std::exp(-(dx * dx + dy * dy) / (2 * sigma * sigma) -
                          std::pow(distance / (tone * white(image)), 2) / 2);
        });
      },
      false);
}

Definition define::nlmeans(Real strength, int patch, int search) {
  const Weights cells = square(patch, patch);
  return keeping_alpha(
      [=](const Exact& image, Border border, const FilterSettings& settings) {
        const Denoised v{image, border, settings.alpha};
        return v.weighted_mean(search / 2, [&](int x, int y, int dx, int dy) {
          Real squares = 0;
          for_each_cell(cells, x, y, [&](int column, int row) {
            for (int c = 0; c < v.channels(); ++c)
              squares += std::pow(v(column, row, c) - v(column + dx, row + dy, c), 2);
          });
          return std::exp(-squares / (cells.divisor * v.channels()) / std::pow(strength * white(image), 2));
        });
      },
      false);
}

Definition define::guided(const Weights& window, Real tone) {
  return keeping_alpha(
      [=](const Exact& image, Border border, const FilterSettings& settings) {
        const Denoised v{image, border, settings.alpha};
        const auto mean_fit = [&](bool is_offset) {
          const Exact fits = generate(image.shape, [&](int x, int y, int c) -> Real {
            std::vector<Real> samples;
            for_each_cell(window, x, y, [&](int column, int row) {
              if (!v.is_hidden(column, row)) samples.push_back(v(column, row, c));
            });
            if (samples.empty()) return is_offset ? 0 : 1;
            const auto [mean, variance] = mean_and_variance(samples);
            const Real gain = variance / (variance + std::pow(tone * white(image), 2));
            return is_offset ? mean * (1 - gain) : gain;
          });
          return correlate(fits, {window}, border, false);
        };
        return joined(joined(image, mean_fit(false), std::multiplies()), mean_fit(true), std::plus());
      },
      false);
}

Definition define::deconvolve(Real sigma, const Weights& kernel, int iterations) {
  return keeping_alpha([=](const Exact& image, Border border, const FilterSettings&) {
    const auto spread = [&](const Exact& light, const Weights& weights) {
      return correlate(
          light, weights.cells.empty() ? bell(sigma, sigma, image.shape.format.type) : std::vector{weights},
          border, false);
    };
    Exact estimate = image;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const Exact ratio =
          joined(image, spread(estimate, kernel), [](Real a, Real b) { return b == 0 ? 0 : a / b; });
      estimate = joined(estimate, spread(ratio, mirror_of(kernel)), std::multiplies());
    }
    return estimate;
  });
}

}  // namespace imgfilt::test
