// Finds how the lines of a page are skewed.

#include <numbers>
#include <numeric>

#include "core/base/thread_pool.h"
#include "core/global/measure.h"

namespace imgfilt {
namespace {

/// Lines are followed through slabs of columns, of which a page has about this many.
constexpr int kSlabs = 100;
/// A slab is shifted in steps of a quarter of a row. Interpolating instead would blur it for every slope but
/// 0, and so make a slightly skewed page look level.
constexpr int kPhases = 4;

/// Sums, for each slab, how much each row differs from the one above it. That leaves out the paper and its
/// lighting.
class SlabEdges final : public FrameSink {
 public:
  explicit SlabEdges(MemoryLease& memory) : memory_(memory) {}

  Delivery begin_frame(const Shape& shape, std::optional<float> /*nodata*/) override {
    if (!slabs.empty()) return {};
    slab_width = static_cast<std::size_t>(std::max(shape.width / kSlabs, 2));
    slabs.resize(static_cast<std::size_t>(shape.width) / slab_width);
    memory_.take((kPhases + 2) * sizeof(float) * (slabs.size() + 1) * static_cast<std::size_t>(shape.height),
                 "finding the skew");
    for (std::vector<float>& slab : slabs) slab.resize(static_cast<std::size_t>(shape.height));
    above_.resize(static_cast<std::size_t>(shape.width));
    return {};
  }

  void write(ConstBand rows, const Block& /*block*/) override {
    // A scanner's own frame shows at the very top and bottom, and is level whatever the page is.
    const Span counted = Span{1, rows.shape.height}.grown(-rows.shape.height / 32);
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      const auto* row = rows.row<float>(y);
      for (std::size_t slab = 0; slab < slabs.size() && counted.contains({y, y + 1}); ++slab) {
        float sum = 0;
        for (std::size_t x = slab * slab_width; x < (slab + 1) * slab_width; ++x) sum += row[x] - above_[x];
        if (std::isfinite(sum)) slabs[slab].begin()[y] += sum;
      }
      std::copy_n(row, above_.size(), above_.begin());
    }
  }

  std::size_t slab_width = 1;
  std::vector<std::vector<float>> slabs;

 private:
  MemoryLease& memory_;
  std::vector<float> above_;
};

/// Scores a slope by Postl's method: adding up the page along its lines gives the strongest edges.
class Projections {
 public:
  Projections(const std::vector<std::vector<float>>& slabs, std::size_t slab_width)
      : height_(static_cast<int>(slabs[0].size())), slab_width_(static_cast<double>(slab_width)) {
    constexpr int kRadius = 4;
    constexpr double kSigma = 1.2;
    float largest = std::numeric_limits<float>::min();
    for (const std::vector<float>& slab : slabs) {
      for (const float edge : slab) largest = std::max(largest, std::fabs(edge));
    }
    for (const std::vector<float>& slab : slabs) {
      for (int phase = 0; phase < kPhases; ++phase) {
        std::vector<float>& blurred = phases_.emplace_back(slab.size());
        for (int dy = -kRadius; dy <= kRadius; ++dy) {
          const double distance = (dy + static_cast<double>(phase) / kPhases) / kSigma;
          const auto weight = static_cast<float>(std::exp(-distance * distance / 2) / largest);
          for (int y = std::max(-dy, 0); y < std::min(height_, height_ - dy); ++y)
            blurred.begin()[y] += weight * slab.begin()[y + dy];
        }
      }
    }
  }

  double score(double degrees) const {
    const double step = std::tan(degrees * kRadiansInDegree) * slab_width_ * kPhases;
    const int count = static_cast<int>(phases_.size()) / kPhases;
    const double reach = std::fabs(step) * (count - 1);
    std::vector<float> profile(static_cast<std::size_t>(height_ + reach / kPhases + 2));
    for (int slab = 0; slab < count; ++slab) {
      const auto shift = static_cast<int>(std::lround(std::max((step > 0 ? reach : 0) - step * slab, 0.0)));
      const float* const from = phases_.begin()[slab * kPhases + shift % kPhases].data();
      float* const to = profile.data() + shift / kPhases;
      for (int y = 0; y < height_; ++y) to[y] += from[y];
    }
    return std::inner_product(profile.begin(), profile.end(), profile.begin(), 0.0);
  }

 private:
  int height_;
  double slab_width_;
  std::vector<std::vector<float>> phases_;  // kPhases for each slab
};

/// The scores of `2 * steps + 1` angles around a middle one.
struct Sweep {
  Sweep(const Projections& page, double middle, double step, int steps)
      : scores(static_cast<std::size_t>(2 * steps + 1)) {
    for_each_in_parallel(2 * steps + 1, [&](int index) {
      scores.begin()[index] = page.score(middle + (index - steps) * step);
    });
    best = middle + static_cast<double>(std::ranges::max_element(scores) - scores.begin() - steps) * step;
  }

  std::vector<double> scores;
  double best;  // the angle
};

}  // namespace

double slope_of_lines(const Feed& feed, double steepest, MemoryLease& memory) {
  constexpr double kCoarseStep =
      0.125;  // in degrees; the peak of a thin rule across the page is twice as wide
  constexpr double kFineStep = 0.0125;
  // Text scores ten times as much at its own angle as at most others. Noise, specks and photographs score up
  // to thrice.
  constexpr double kLeastPeak = 4;
  MemoryLease own(&memory);
  SlabEdges edges(own);
  feed(edges);
  if (edges.slabs.empty() || memory.is_rehearsal()) return NAN;
  const Projections page(edges.slabs, edges.slab_width);
  // The sweep goes past the limit, so that the flank of a peak beyond it is not taken for a peak.
  const double limit = std::atan(steepest) / kRadiansInDegree;
  Sweep coarse(page, 0, kCoarseStep, static_cast<int>(std::clamp(limit + 3, 15.0, 60.0) / kCoarseStep));
  const Sweep fine(page, coarse.best, kFineStep, static_cast<int>(2 * kCoarseStep / kFineStep));
  std::ranges::sort(coarse.scores);
  const bool has_lines = std::ranges::max(fine.scores) > kLeastPeak * coarse.scores[coarse.scores.size() / 2];
  return has_lines && std::fabs(fine.best) <= limit + kCoarseStep ? std::tan(fine.best * kRadiansInDegree)
                                                                  : NAN;
}

}  // namespace imgfilt
