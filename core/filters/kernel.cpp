#include "core/filters/kernel.h"

#include <numeric>

namespace imgfilt {

double Kernel::sum() const { return std::accumulate(weights.begin(), weights.end(), 0.0); }

double Kernel::absolute_sum() const {
  return std::accumulate(weights.begin(), weights.end(), 0.0,
                         [](double total, double weight) { return total + std::fabs(weight); });
}

bool Kernel::is_whole() const {
  const auto whole = [](double value) { return value == std::floor(value); };
  return std::ranges::all_of(weights, whole) && whole(divisor) && whole(offset);
}

bool Kernel::is_average() const {
  // Decimals get a wider tolerance, because nine weights of 0.1111 are meant as a mean.
  const double tolerance = has_decimals ? 2e-3 : 1e-12;
  return std::ranges::min(weights) >= 0 && std::fabs(sum() / divisor - 1) <= tolerance;
}

Kernel Kernel::flipped() const {
  Kernel turned = *this;
  std::ranges::reverse(turned.weights);
  turned.anchor_x = width - 1 - anchor_x;
  turned.anchor_y = height - 1 - anchor_y;
  return turned;
}

Convolve Kernel::as_convolve() const {
  return {width, height, anchor_x, anchor_y, weights, {.offset = offset, .divisor = divisor}};
}

Kernel Kernel::centred(int width, int height, std::vector<double> weights, double divisor) {
  return {width, height, width / 2, height / 2, std::move(weights), divisor};
}

std::optional<std::pair<Kernel, Kernel>> separate(const Kernel& kernel) {
  const auto pivot = std::ranges::find_if(kernel.weights, [](double weight) { return weight != 0; });
  if (!kernel.is_whole() || pivot == kernel.weights.end()) return std::nullopt;
  const auto width = static_cast<std::size_t>(kernel.width);
  const auto pivot_index = static_cast<std::size_t>(pivot - kernel.weights.begin());

  // The pivot's column in lowest terms divides every other column, if the kernel is separable at all.
  Kernel column{.height = kernel.height, .anchor_y = kernel.anchor_y};
  std::int64_t common = 0;
  for (std::size_t i = pivot_index % width; i < kernel.weights.size(); i += width) {
    column.weights.push_back(kernel.weights[i]);
    common = std::gcd(common, static_cast<std::int64_t>(kernel.weights[i]));
  }
  for (double& weight : column.weights) weight /= std::copysign(static_cast<double>(common), *pivot);

  Kernel row{
      .width = kernel.width, .anchor_x = kernel.anchor_x, .divisor = kernel.divisor, .offset = kernel.offset};
  for (std::size_t x = 0; x < width; ++x) {
    row.weights.push_back(kernel.weights[pivot_index / width * width + x] /
                          column.weights[pivot_index / width]);
  }
  if (!row.is_whole()) return std::nullopt;
  for (std::size_t i = 0; i < kernel.weights.size(); ++i) {
    if (column.weights[i / width] * row.weights[i % width] != kernel.weights[i]) return std::nullopt;
  }
  return std::pair{std::move(column), std::move(row)};
}

}  // namespace imgfilt
