#pragma once

#include "core/filters/side_image.h"

namespace imgfilt {

/// Makes a MaskSurvey from the rows of one or several pages.
class MaskSurveyor {
 public:
  MaskSurveyor(const Shape& shape, std::optional<float> nodata);

  void absorb(ConstBand band);
  MaskSurvey finish();

 private:
  /// The side of the blocks in which lit pixels are noted.
  static constexpr int kBlock = 64;

  template <class Sample>
  void include(const Sample* pixel, int count, std::size_t block);
  std::vector<Region> regions_of(const std::vector<bool>& is_lit) const;

  Shape shape_;
  float nodata_;
  int across_;
  MaskSurvey survey_;
  std::vector<bool> is_bright_;  // for each block
  std::vector<bool> is_visible_;
};

}  // namespace imgfilt
