#pragma once

#include <functional>
#include <span>

#include "core/base/image.h"
#include "core/base/memory_budget.h"
#include "core/formats/y4m/stream.h"

namespace imgfilt {

/// Converts between the planes of a video's frame and the picture that they show: grey, RGB or RGBA, in the
/// full range of the planes' type. It holds the planes of one frame.
class VideoPicture {
 public:
  VideoPicture(Y4mHeader header, MemoryLease& memory, int threads);

  static Shape shape_for(const Y4mHeader& header);

  Band plane(std::size_t index) { return planes_[index].band(); }
  void decode(Band picture);
  /// A grey picture gets neutral chroma, and one without alpha is opaque.
  void encode(ConstBand picture);
  /// Takes planes of its own shapes that have another matrix. Nothing is lost on a way through RGB.
  void recode(std::span<const ConstBand> planes, ColorMatrix from);

 private:
  struct PlaneScale;

  template <class Sample>
  void decode_rows(Band picture, Span rows);
  template <class Sample>
  void encode_luma_and_alpha(ConstBand picture, Span rows);
  template <class Sample>
  void encode_chroma(ConstBand picture, Span rows);
  template <class Sample>
  void recode_planes(std::span<const ConstBand> planes, ColorMatrix from);
  void in_parallel(int rows, const std::function<void(Span)>& work) const;

  /// A weighted sum of a few rows or columns.
  struct Mix {
    static constexpr int kMost = 5;
    std::array<int, kMost> places{};
    std::array<float, kMost> weights{};
    int count = 0;
  };
  Mix chroma_at_pixel(int axis, int pixel) const;
  Mix pixels_of_chroma(int axis, int sample) const;

  Y4mHeader header_;
  ColorMatrix matrix_;
  int threads_;
  std::vector<Image> planes_;
  std::vector<Mix> chroma_at_column_;
  std::vector<Mix> columns_of_chroma_;
};

}  // namespace imgfilt
