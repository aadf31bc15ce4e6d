#pragma once

#include "core/global/global_step.h"

namespace imgfilt {

/// Tells which samples of a slice enter a projection.
class SamplesThatCount {
 public:
  SamplesThatCount(const Project& directive, const GlobalStep::Request& request)
      : nodata_(request.nodata),
        alpha_(directive.skips_transparent ? request.input.format.channels() - 1 : 0) {}

  bool are_all() const { return !nodata_ && alpha_ == 0; }
  /// Whether a row's sample is an alpha of which the greatest is wanted.
  bool is_alpha(int index) const { return alpha_ > 0 && index % (alpha_ + 1) == alpha_; }

  template <class Sample>
  bool include(const Sample* row, int index) const {
    if (is_alpha(index)) return true;
    if (alpha_ > 0 && row[index - index % (alpha_ + 1) + alpha_] == 0) return false;
    return !nodata_ || !is_void(row[index], *nodata_);
  }

  /// The result where no slice has a sample that counts.
  float for_none() const { return nodata_.value_or(0); }

 private:
  std::optional<float> nodata_;
  int alpha_;  // its channel, or 0 if alpha is like any other
};

/// The sum or the deviation, in f32. A nodata value must be NaN, since any other could be a result.
std::unique_ptr<GlobalStep> make_moment_projection(const Project& directive,
                                                   const GlobalStep::Request& request);
std::unique_ptr<GlobalStep> make_median_projection(const Project& directive,
                                                   const GlobalStep::Request& request);

}  // namespace imgfilt
