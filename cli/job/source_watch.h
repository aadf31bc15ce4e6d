#pragma once

#include <optional>

#include "core/formats/document.h"
#include "core/graph/builder.h"

namespace imgfilt {

/// Passes a picture's rows on, and looks in them for samples that the run would harm.
class SourceWatch final : public RowSource {
 public:
  explicit SourceWatch(Picture& picture) : picture_(picture) {}

  /// Makes `read` throw at the first nodata sample, which this filter would take for a value.
  void refuse_nodata(float nodata, const Filter& filter);
  void look_for_floats_out_of_range() { looks_at_range_ = true; }
  void look_for_light_without_alpha() { looks_at_light_ = true; }

  Shape shape() const override { return picture_.shape(); }
  void read(Band band) override;

  bool found_floats_out_of_range() const { return found_out_of_range_; }
  bool found_light_without_alpha() const { return found_light_; }

 private:
  Picture& picture_;
  std::optional<float> nodata_;
  std::string refusal_;
  bool looks_at_range_ = false;
  bool looks_at_light_ = false;
  bool found_out_of_range_ = false;
  bool found_light_ = false;
};

}  // namespace imgfilt
