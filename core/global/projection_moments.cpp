#include "core/global/projection.h"

namespace imgfilt {
namespace {

/// Keeps running totals in f64. Deviations follow Welford's method, which a large mean costs no precision.
template <class Sample>
class MomentProjection final : public GlobalStep {
 public:
  MomentProjection(const Project& directive, const Request& request)
      : GlobalStep(request, 16), counted_(directive, request), is_sum_(directive.kind == Project::Kind::sum) {
    const std::size_t samples = request.input.bytes() / sizeof(Sample);
    const std::size_t squares = is_sum_ ? 0 : samples;
    const std::size_t counts = counted_.are_all() ? 0 : samples;
    request.memory.take((samples + squares) * sizeof(double) + counts * sizeof(int),
                        "a projection is held whole, and");
    if (request.memory.is_rehearsal()) return;
    levels_.resize(samples);
    squares_.resize(squares);
    counts_.resize(counts);
    slices_seen_.resize(static_cast<std::size_t>(shape().height));
  }

  void absorb(ConstBand rows) override {
    const int count = shape().row_samples();
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      const auto* samples = rows.row<Sample>(y);
      const std::size_t first = index_of(0, y);
      const int seen = ++slices_seen_.begin()[y];
      if (counted_.are_all()) {
        is_sum_ ? add_to_sums(first, samples, count) : add_to_deviations(first, samples, count, seen);
        continue;
      }
      for (int i = 0; i < count; ++i) {
        if (!counted_.include(samples, i)) continue;
        const std::size_t at = index_of(i, y);
        ++counts_[at];
        if (counted_.is_alpha(i))
          levels_[at] = std::max<double>(levels_[at], samples[i]);
        else
          is_sum_ ? add_to_sums(at, samples + i, 1) : add_to_deviations(at, samples + i, 1, counts_[at]);
      }
    }
  }

  void emit(int /*z*/, Band band) override {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      for (int i = 0; i < band.shape.row_samples(); ++i) {
        const std::size_t at = index_of(i, y);
        const int count = counted_.are_all() ? slices_seen_.begin()[y] : counts_[at];
        band.row<float>(y)[i] =
            to_sample<float>(count == 0                        ? counted_.for_none()
                             : is_sum_ || counted_.is_alpha(i) ? levels_[at]
                                                               : std::sqrt(squares_[at] / count));
      }
    }
  }

 private:
  std::size_t index_of(int sample, int y) const {
    return static_cast<std::size_t>(std::int64_t{y} * shape().row_samples() + sample);
  }

  void add_to_sums(std::size_t first, const Sample* samples, int count) {
    double* sums = &levels_[first];
    for (int i = 0; i < count; ++i) sums[i] += samples[i];
  }

  /// `seen` counts these samples too.
  void add_to_deviations(std::size_t first, const Sample* samples, int count, int seen) {
    double* means = &levels_[first];
    double* squares = &squares_[first];
    const double share = 1.0 / seen;
    for (int i = 0; i < count; ++i) {
      const double step = samples[i] - means[i];
      means[i] += step * share;
      squares[i] += step * (samples[i] - means[i]);
    }
  }

  SamplesThatCount counted_;
  bool is_sum_;
  std::vector<double> levels_;    // sums, or else means
  std::vector<double> squares_;   // the sums of the squared distances from the means
  std::vector<int> counts_;       // if not all samples count
  std::vector<int> slices_seen_;  // for each row
};

}  // namespace

std::unique_ptr<GlobalStep> make_moment_projection(const Project& directive,
                                                   const GlobalStep::Request& request) {
  return with_file_sample_type(request.input.format.type,
                               [&]<class Sample>(Sample) -> std::unique_ptr<GlobalStep> {
                                 return std::make_unique<MomentProjection<Sample>>(directive, request);
                               });
}

}  // namespace imgfilt
