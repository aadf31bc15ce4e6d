#include "core/formats/canvas.h"

#include <cmath>

namespace imgfilt {
namespace {

template <class Sample>
void draw(ConstBand pixels, const Patch& patch, Band canvas) {
  constexpr double kOpaque = kWhite<Sample>;
  const PixelFormat from = pixels.shape.format;
  const PixelFormat to = canvas.shape.format;
  const int colors = from.color_channels();
  const Region area = patch.area.within({{0, canvas.shape.width}, canvas.rows});
  for (int y = area.rows.begin; y < area.rows.end && !area.columns.empty(); ++y) {
    const Sample* source = pixels.row<Sample>(y - area.rows.begin);
    Sample* target = canvas.row<Sample>(y) + area.columns.begin * to.channels();
    for (int x = 0; x < area.columns.size(); ++x, source += from.channels(), target += to.channels()) {
      const double over = from.has_alpha() ? source[colors] : kOpaque;
      const double under = !patch.blends || over == kOpaque
                               ? 0
                               : (to.has_alpha() ? target[colors] : kOpaque) * (1 - over / kOpaque);
      if (over == 0 && under > 0) continue;
      for (int c = 0; c < colors; ++c)
        target[c] =
            under == 0
                ? source[c]
                : static_cast<Sample>(std::lround((source[c] * over + target[c] * under) / (over + under)));
      if (to.has_alpha()) target[colors] = static_cast<Sample>(under == 0 ? over : std::round(over + under));
    }
  }
}

}  // namespace

void Canvas::clear(Region area) {
  const Band canvas = canvas_.band();
  const std::size_t pixel_bytes = canvas.shape.format.pixel_bytes();
  area = area.within({{0, canvas.shape.width}, canvas.rows});
  for (int y = area.rows.begin; y < area.rows.end && !area.columns.empty(); ++y)
    std::memset(canvas.row(y) + area.columns.begin * pixel_bytes, 0, area.columns.size() * pixel_bytes);
}

ConstBand Canvas::decode(std::size_t index) {
  const Shape& shape = header.shape;
  if (index == 0) {
    canvas_ = Image(shape);
    clear({{0, shape.width}, {0, shape.height}});
  } else if (const Patch& last = patches_[index - 1]; last.disposal == Patch::Disposal::clear) {
    clear(last.area);
  } else if (last.disposal == Patch::Disposal::restore) {
    canvas_ = std::move(before_);
  }
  if (patches_[index].disposal == Patch::Disposal::restore)
    copy_rows(canvas_.band(), (before_ = Image(shape)).band());
  const Image pixels = pixels_of(index);
  (shape.format.type == SampleType::u16 ? draw<std::uint16_t>
                                        : draw<std::uint8_t>)(pixels.band(), patches_[index], canvas_.band());
  return canvas_.band();
}

}  // namespace imgfilt
