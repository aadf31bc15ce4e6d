#include "core/filters/quantize.h"

#include <numeric>

#include "core/graph/graph.h"

namespace imgfilt {
namespace {

// Rounding to the nearest level may cost half a level, so the weights may cost the other half.
constexpr double kWeightErrorBudget = 0.48;

/// Rounds the weights so that they sum to `total`: all are rounded down, then those that lost most go up.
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

/// Rounds one side of a symmetric kernel scaled to `sum`, with the centre halved and no trailing zeros.
std::vector<double> round_side(std::vector<double> from_centre, double sum) {
  for (double& weight : from_centre) weight *= sum;
  from_centre[0] /= 2;
  std::vector<double> side = round_to_total(from_centre, sum / 2);
  while (side.back() == 0) side.pop_back();
  return side;
}

/// The error on the worst image, which is white wherever the weights erred one way, and black elsewhere.
double worst_error(const std::vector<double>& scaled, const std::vector<double>& whole) {
  double over = 0;
  double under = 0;
  for (std::size_t i = 0; i < scaled.size(); ++i)
    (whole[i] > scaled[i] ? over : under) += std::fabs(whole[i] - scaled[i]);
  return std::max(over, under);
}

/// Whether the quotient has so few possible remainders that ties, which all round up, would bias the mean.
bool has_frequent_ties(const Kernel& kernel) {
  auto common = static_cast<std::int64_t>(kernel.divisor);
  for (const double weight : kernel.weights) common = std::gcd(common, static_cast<std::int64_t>(weight));
  return kernel.divisor < 64 * static_cast<double>(common);
}

/// Fits whole numbers within `tolerance` of `values`, along straight segments that are as long as possible.
std::vector<double> fit_polyline(const std::vector<double>& values, double tolerance) {
  std::vector<double> line{std::round(values[0])};
  while (line.size() < values.size()) {
    const double start = line.back();
    const double* next = &values[line.size()];
    Bounds slopes{-HUGE_VAL, HUGE_VAL};
    std::size_t length = 0;
    for (; line.size() + length < values.size(); ++length) {
      const auto steps = static_cast<double>(length + 1);
      const Bounds left{std::max(slopes.least, std::ceil((next[length] - tolerance - start) / steps)),
                        std::min(slopes.greatest, std::floor((next[length] + tolerance - start) / steps))};
      if (left.least > left.greatest) break;
      slopes = left;
    }
    const double chord = std::round((next[length - 1] - start) / static_cast<double>(length));
    const double slope = std::clamp(chord, slopes.least, slopes.greatest);
    while (length-- > 0) line.push_back(line.back() + slope);
  }
  return line;
}

/// Returns piecewise linear taps with about the fewest bends that are accurate enough, or none if no fit is.
/// The sum of the taps, times white in fine units, fits 31 bits.
std::vector<double> polyline_taps(std::vector<double> from_centre, double fine_level) {
  const double largest_sum = 0x1p31 / (256 * fine_level);
  const double budget = (kWeightErrorBudget - 0.5 / fine_level) / 2;
  const std::vector<double> exact = mirrored(from_centre);
  for (double& weight : from_centre) weight *= 0.99 * largest_sum;
  for (int shrinkage = 300; from_centre[0] >= shrinkage / 2.0; shrinkage += shrinkage / 40) {
    std::vector<double> taps = mirrored(fit_polyline(from_centre, from_centre[0] / shrinkage));
    const double sum = std::reduce(taps.begin(), taps.end());
    if (sum > largest_sum) continue;
    std::vector<double> scaled = exact;
    for (double& weight : scaled) weight *= sum;
    if (worst_error(scaled, taps) * 255 / sum > budget) continue;
    taps.insert(taps.begin(), 2, 0);
    taps.insert(taps.end(), 2, 0);
    return taps;
  }
  return {};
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

bool is_wide_gaussian(const std::vector<double>& from_centre) {
  return from_centre.size() - 1 > FixedSmooth::kLargestRadius;
}

FixedGaussian fixed_point_gaussian(const std::vector<double>& across, const std::vector<double>& down) {
  // Weights and samples share 31 bits in the second pass. A wider Gaussian needs more for its weights.
  const double peak = std::min(across[0], down[0]);
  const double fine_level = peak < 0.005 ? 4 : peak < 0.05 ? 16 : 64;
  const auto taps_of = [&](const std::vector<double>& from_centre) {
    if (is_wide_gaussian(from_centre)) {
      if (std::vector<double> taps = polyline_taps(from_centre, fine_level); !taps.empty()) return taps;
    }
    std::vector<double> side = round_side(from_centre, from_centre[0] < 0.05 ? 0x1p22 / fine_level : 0x1p16);
    side[0] *= 2;
    return mirrored(side);
  };
  FixedGaussian fixed{taps_of(across), {}, fine_level, is_wide_gaussian(across) || is_wide_gaussian(down)};
  fixed.down = down == across ? fixed.across : taps_of(down);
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
