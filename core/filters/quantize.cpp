#include "core/filters/quantize.h"

#include <numeric>

#include "core/ops/fixed_smooth.h"

namespace imgfilt {
namespace {

// Rounding to the nearest level may cost half a level, so the weights may cost the other half.
constexpr double kWeightErrorBudget = 0.48;

/// Rounds so that the total is `total`: each weight goes down, then those that lost most go up.
std::vector<double> round_to_total(const std::vector<double>& scaled, double total) {
  std::vector<double> whole(scaled.size());
  std::ranges::transform(scaled, whole.begin(), [](double weight) { return std::floor(weight); });
  std::vector<std::size_t> order(scaled.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t i) { return scaled[i] - whole[i]; });
  const double missing = total - std::accumulate(whole.begin(), whole.end(), 0.0);
  for (std::size_t i = 0; i < order.size() && static_cast<double>(i) < missing; ++i) ++whole[order[i]];
  return whole;
}

/// One side of a symmetric line whose taps add up to `sum`, with half of its centre and no zeros at its end.
std::vector<double> round_side(std::vector<double> from_centre, double sum) {
  for (double& weight : from_centre) weight *= sum;
  from_centre[0] /= 2;
  std::vector<double> side = round_to_total(from_centre, sum / 2);
  while (side.back() == 0) side.pop_back();
  return side;
}

/// The error on the worst image: white wherever the weights erred one way, black elsewhere.
double worst_error(const std::vector<double>& scaled, const std::vector<double>& whole) {
  double over = 0;
  double under = 0;
  for (std::size_t i = 0; i < scaled.size(); ++i)
    (whole[i] > scaled[i] ? over : under) += std::fabs(whole[i] - scaled[i]);
  return std::max(over, under);
}

/// Whether whole weights over a power of two leave so few remainders that ties, all going up, bias the mean.
bool has_frequent_ties(const Kernel& kernel) {
  auto common = static_cast<std::int64_t>(kernel.divisor);
  for (const double weight : kernel.weights) common = std::gcd(common, static_cast<std::int64_t>(weight));
  return kernel.divisor < 64 * static_cast<double>(common);
}

}  // namespace

std::vector<double> gaussian_weights(double sigma, int radius) {
  std::vector<double> weights{1};
  double sum = 1;
  for (int distance = 1; distance <= radius; ++distance) {
    const double deviations = distance / sigma;
    weights.push_back(std::exp(-0.5 * deviations * deviations));
    sum += 2 * weights.back();
  }
  for (double& weight : weights) weight /= sum;
  return weights;
}

std::vector<double> mirrored(const std::vector<double>& from_centre) {
  std::vector<double> taps(from_centre.rbegin(), from_centre.rend());
  taps.insert(taps.end(), from_centre.begin() + 1, from_centre.end());
  return taps;
}

FixedGaussian fixed_point_gaussian(const std::vector<double>& from_centre) {
  // Weights and samples share 31 bits in the second pass. A wide Gaussian's small weights need more of them.
  const bool is_wide = from_centre[0] < 0.05;
  FixedGaussian fixed{.sum = is_wide ? 0x1p18 : 0x1p16, .fine_level = is_wide ? 16.0 : 64.0};

  std::vector<double> side = round_side(from_centre, fixed.sum);
  side[0] *= 2;
  fixed.taps = mirrored(side);
  return fixed;
}

std::vector<std::int16_t> fixed_smooth_weights(const std::vector<double>& from_centre) {
  const std::vector<double> side = round_side(from_centre, 0x1p16);
  if (side.size() == 1 || side.size() - 1 > FixedSmooth::kLargestRadius) return {};
  return {side.begin(), side.end()};
}

std::optional<Kernel> fixed_point_kernel(const Kernel& kernel, double white) {
  constexpr double kLargestWeight = 32766;
  constexpr double kLargestSum = 0x1p30;
  constexpr double kMeanErrorBudget = 0.02;
  const auto [least, greatest] = std::ranges::minmax(kernel.weights);
  const double room = kernel.divisor * std::min(kLargestWeight / std::max(-least, greatest),
                                                kLargestSum / (kernel.absolute_sum() * white));
  if (room < 1) return std::nullopt;
  const double divisor = std::exp2(std::floor(std::log2(std::min(room, 0x1p22))));

  std::vector<double> scaled = kernel.weights;
  for (double& weight : scaled) weight = weight / kernel.divisor * divisor;
  const double total = kernel.sum() / kernel.divisor * divisor;
  Kernel fixed = kernel;
  fixed.weights = round_to_total(scaled, std::round(total));
  fixed.divisor = divisor;
  fixed.offset = std::round(kernel.offset / kernel.divisor * divisor);
  const bool accurate = worst_error(scaled, fixed.weights) * white / divisor <= kWeightErrorBudget &&
                        std::fabs(fixed.sum() - total) * white / divisor <= kMeanErrorBudget;
  return accurate && !has_frequent_ties(fixed) ? std::optional{fixed} : std::nullopt;
}

}  // namespace imgfilt
