#pragma once

#include "core/base/image.h"
#include "core/formats/player.h"

namespace imgfilt {

/// A frame as GIF and PNG store it: a rectangle that is drawn over the result of the earlier frames.
struct Patch {
  /// What happens to the rectangle before the next frame is drawn.
  enum class Disposal : std::uint8_t { keep, clear, restore };

  Region area;  // may extend past the canvas
  Disposal disposal = Disposal::keep;
  bool blends = true;
};

/// Composes patches into whole frames. The canvas has the header's shape, and starts transparent.
class Canvas : public Player {
 protected:
  /// Decodes a patch in the canvas's sample type and colours. The patch and the canvas may each have alpha.
  virtual Image pixels_of(std::size_t index) = 0;

  std::vector<Patch> patches_;

 private:
  ConstBand decode(std::size_t index) final;
  void clear(Region area);

  Image canvas_;
  Image before_;  // the canvas before the last patch was drawn, for Disposal::restore
};

}  // namespace imgfilt
