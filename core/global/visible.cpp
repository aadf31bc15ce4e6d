#include "core/global/measure.h"

namespace imgfilt {
namespace {

/// Hands another sink only the pixels whose alpha is not 0, packed into rows. Their places are lost.
class VisiblePixels final : public FrameSink {
 public:
  explicit VisiblePixels(FrameSink& sink) : sink_(sink) {}

  Delivery begin_frame(const Shape& shape, std::optional<float> nodata) override {
    Delivery delivery = sink_.begin_frame(shape, nodata);
    if (shape.format.has_alpha()) delivery.row_bytes += Image::stride_for(shape);
    return delivery;
  }
  Block encode(ConstBand rows) const override {
    Block block;
    if (!rows.shape.format.has_alpha()) return sink_.encode(rows);
    block.converted = Image(rows.shape, rows.rows.size());
    block.tile_sizes = {pack(rows, block.converted.as_rows(rows.rows))};
    for_each_part(rows, block, [&](ConstBand part) { sink_.encode(part); });
    return block;
  }
  void write(ConstBand rows, const Block& block) override {
    if (!rows.shape.format.has_alpha()) return sink_.write(rows, block);
    for_each_part(rows, block, [&](ConstBand part) { sink_.write(part, {}); });
  }
  void end_frame() override { sink_.end_frame(); }

 private:
  /// Returns the number of pixels.
  static std::uint64_t pack(ConstBand rows, Band packed) {
    const int channels = rows.shape.format.channels();
    const int width = rows.shape.width;
    int x = 0;
    int y = packed.rows.begin;
    with_file_sample_type(rows.shape.format.type, [&]<class Sample>(Sample) {
      for (int from = rows.rows.begin; from < rows.rows.end; ++from) {
        const Sample* pixel = rows.row<Sample>(from);
        for (int left = width; left > 0; --left, pixel += channels) {
          if (pixel[channels - 1] == 0) continue;
          Sample* target = packed.row<Sample>(y) + x * channels;
          for (int c = 0; c < channels; ++c) target[c] = pixel[c];
          if (++x == width) x = 0, ++y;
        }
      }
    });
    return static_cast<std::uint64_t>(std::int64_t{y - packed.rows.begin} * width + x);
  }

  /// The packed pixels are some whole rows, and then a shorter one.
  static void for_each_part(ConstBand rows, const Block& block, const std::function<void(ConstBand)>& use) {
    const auto width = static_cast<std::uint64_t>(rows.shape.width);
    const ConstBand packed = block.converted.as_rows(rows.rows);
    const int end = rows.rows.begin + static_cast<int>(block.tile_sizes[0] / width);
    if (end > rows.rows.begin) use(packed.part({rows.rows.begin, end}));
    ConstBand rest = packed.part({end, end + 1});
    rest.shape.width = static_cast<int>(block.tile_sizes[0] % width);
    if (rest.shape.width > 0) use(rest);
  }

  FrameSink& sink_;
};

}  // namespace

Feed only_visible(Feed feed) {
  return [feed = std::move(feed)](FrameSink& sink) {
    VisiblePixels visible(sink);
    feed(visible);
  };
}

}  // namespace imgfilt
