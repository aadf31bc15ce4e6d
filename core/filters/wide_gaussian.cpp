#include "core/filters/wide_gaussian.h"

#include <numeric>
#include <span>

namespace imgfilt {
namespace {

/// The weights of four boxes of this length in a row, which make a cubic B-spline. They sum to 1.
std::vector<double> spline_weights(int length) {
  std::vector<double> weights{1};
  for (int box = 0; box < 4; ++box) {
    std::vector<double> longer(weights.size() + static_cast<std::size_t>(length) - 1);
    for (auto first = longer.begin(); const double weight : weights) {
      for (double& sum : std::span(first++, static_cast<std::size_t>(length))) sum += weight / length;
    }
    weights = std::move(longer);
  }
  return weights;
}

}  // namespace

std::optional<WideSmooth> wide_gaussian(Axis axis, double sigma, const std::vector<double>& from_centre,
                                        bool centred) {
  // A longer step, or a narrower Gaussian, would show as a ripple in the weights.
  constexpr double kStepsPerSigma = 5.5;
  constexpr double kLeastSigma = 14;
  // What the rim may leave out, on each side.
  constexpr double kNegligible = 2e-7;
  const int radius = static_cast<int>(from_centre.size()) - 1;
  // The fine part and the rim have about five pairs for each sample of the step, so this step has the fewest.
  const auto step = static_cast<int>(std::min(sigma / kStepsPerSigma, std::sqrt(radius / 5.0) + 0.5));
  if (sigma < kLeastSigma) return std::nullopt;
  const std::vector<double> spline = spline_weights(step);
  const int fine = 2 * (step - 1);
  const int coarse = (radius - fine) / step;

  // The coarse weights are a Gaussian less the spline's variance and, by Edgeworth's series, its kurtosis.
  const double variance = sigma * sigma - (step * step - 1) / 3.0;
  const double correction = (std::pow(step, 4) - 1) / (720 * variance * variance);
  const double peak = from_centre[0] * step * sigma / std::sqrt(variance);
  std::vector<double> weights;
  std::vector<double> lacking = from_centre;
  double sum = 0;
  for (int k = -coarse; k <= coarse; ++k) {
    const double square = k * k * step * step / variance;
    const double weight = peak * std::exp(-square / 2) * (1 + correction * (square * (square - 6) + 3));
    sum += weight;
    if (k >= 0) weights.push_back(weight);
    for (int tap = std::max(-fine, -k * step); tap <= fine; ++tap)
      lacking.begin()[k * step + tap] -= weight * spline.begin()[fine + tap];
  }
  for (double& weight : weights) weight /= sum;

  // The first coarse tap that is left out would have reached in as far as this.
  auto rim = lacking.begin() + (coarse + 1) * step - fine;
  for (double left_out = 0; *rim <= 0 || (left_out += *rim) < kNegligible;) ++rim;
  const double fine_sum = 1 - 2 * std::reduce(rim, lacking.end());
  for (const double weight : std::span(spline).last(static_cast<std::size_t>(fine) + 1))
    weights.push_back(weight * fine_sum);
  weights.insert(weights.end(), rim, lacking.end());
  return WideSmooth{axis,
                    {radius, step, coarse, fine, static_cast<int>(lacking.end() - rim), centred},
                    {weights.begin(), weights.end()}};
}

}  // namespace imgfilt
