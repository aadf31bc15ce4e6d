#pragma once

#include "core/graph/builder.h"

namespace imgfilt {

/// What all the pixels of an image show, for using it as a mask. Voids count as 0.
struct MaskSurvey {
  /// Of alpha, or of each pixel's brightest channel.
  struct Levels {
    bool is_two_valued() const { return least_lit >= greatest; }

    float least = INFINITY;
    float least_lit = INFINITY;  // above 0
    float greatest = 0;
    std::array<std::int64_t, 256> counts{};  // of the pixels, by their level in 8 bits
    std::vector<Region> lit;                 // blocks that hold every pixel above 0
  };

  Levels brightest;
  Levels alpha;
  std::vector<float> greatest;        // of each colour channel
  bool has_misleading_color = false;  // some pixel is black and visible, or lit and transparent

  /// An alpha that only wavers near opaque shows no shape, if the colour does.
  bool has_varying_alpha() const {
    return alpha.least < (brightest.least < brightest.greatest ? 0.9F : 1) * alpha.greatest;
  }
};

/// An image that filters may read beside the input, as the source with this id.
struct NamedImage {
  std::string name;
  std::string label;  // what messages call it
  std::size_t id = 0;
  Shape shape;
  FrameFacts facts;
  std::function<MaskSurvey()>
      survey;  // reads the whole image; it may be called only while a recipe is parsed
};

/// Adds the image as it is. It must have this size, and lie on the grid of the filter's input. `reader` is
/// what needs it.
Value add_image_on_grid(GraphBuilder& builder, const NamedImage& image, Size size, std::string_view reader);

}  // namespace imgfilt
