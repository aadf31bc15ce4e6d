#pragma once

#include "core/base/image.h"
#include "core/formats/player.h"

namespace imgfilt {

/// A frame as GIF and PNG store it: a rectangle that is drawn on what the frames before have left.
struct Patch {
  /// What becomes of its rectangle before the next is drawn.
  enum class Disposal : std::uint8_t { keep, clear, restore };

  Region area;  // it may pass the canvas
  Disposal disposal = Disposal::keep;
  bool blends = true;
};

/// Composes such frames. The canvas has the header's shape, and starts clear.
class Canvas : public Player {
 protected:
  /// With the canvas's type and colours. Either may have alpha.
  virtual Image pixels_of(std::size_t index) = 0;

  std::vector<Patch> patches_;

 private:
  ConstBand decode(std::size_t index) final;
  void clear(Region area);

  Image canvas_;
  Image before_;  // the last patch, if that is to be undone
};

}  // namespace imgfilt
