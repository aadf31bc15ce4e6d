#include "core/global/measure.h"

namespace imgfilt {
namespace {

/// Hands another sink only the pixels whose alpha is not 0, packed into rows. Their places are lost.
class VisiblePixels final : public FrameSink {
 public:
  explicit VisiblePixels(FrameSink& sink) : sink_(sink) {}

  Delivery begin_frame(const Shape& shape, std::optional<float> nodata) override {
    Delivery delivery = sink_.begin_frame(shape, nodata);
    delivery.skips_transparent = true;
    if (shape.format.has_alpha()) delivery.row_bytes += Image::stride_for(shape);
    return delivery;
  }
  Block encode(ConstBand rows) const override {
    if (!rows.shape.format.has_alpha() || !has_transparent(rows, {{0, rows.shape.width}, rows.rows}))
      return sink_.encode(rows);
    Block block{.converted = Image(rows.shape, rows.rows.size())};
    block.pixels = pack(rows, block.converted.as_rows(rows.rows));
    for_each_part(rows, block, [&](ConstBand part) { sink_.encode(part); });
    return block;
  }
  void write(ConstBand rows, const Block& block) override {
    if (!block.pixels) return sink_.write(rows, block);
    for_each_part(rows, block, [&](ConstBand part) { sink_.write(part, {}); });
  }
  void end_frame() override { sink_.end_frame(); }
  void pool(Peers& peers) override { sink_.pool(peers); }

 private:
  /// Returns the number of pixels.
  static std::int64_t pack(ConstBand rows, Band packed) {
    const int channels = rows.shape.format.channels();
    const int width = rows.shape.width;
    int x = 0;
    int y = packed.rows.begin;
    with_file_sample_type(rows.shape.format.type, [&]<class Sample>(Sample) {
      for (int from = rows.rows.begin; from < rows.rows.end; ++from) {
        const Sample* row = rows.row<Sample>(from);
        // Each run of visible pixels is copied at once, as far as it fits the packed row.
        for (int first = 0; first < width;) {
          const auto is_visible = [&](int at) { return row[(at + 1) * channels - 1] != 0; };
          while (first < width && !is_visible(first)) ++first;
          int end = first;
          for (const int limit = std::min(width, first + width - x); end < limit && is_visible(end);) ++end;
          if (end > first)
            std::copy(row + first * channels, row + end * channels, packed.row<Sample>(y) + x * channels);
          x += end - first;
          first = end;
          if (x == width) x = 0, ++y;
        }
      }
    });
    return std::int64_t{y - packed.rows.begin} * width + x;
  }

  /// The packed pixels are some whole rows, and then a shorter one.
  static void for_each_part(ConstBand rows, const Block& block, const std::function<void(ConstBand)>& use) {
    const std::int64_t pixels = block.pixels.value();
    const ConstBand packed = block.converted.as_rows(rows.rows);
    const int end = rows.rows.begin + static_cast<int>(pixels / rows.shape.width);
    if (end > rows.rows.begin) use(packed.part({rows.rows.begin, end}));
    ConstBand rest = packed.part({end, end + 1});
    rest.shape.width = static_cast<int>(pixels % rows.shape.width);
    if (rest.shape.width > 0) use(rest);
  }

  FrameSink& sink_;
};

}  // namespace

bool has_transparent(ConstBand band, Region region) {
  const int channels = band.shape.format.channels();
  return with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    bool is_found = false;
    for (int y = region.rows.begin; y < region.rows.end && !is_found; ++y) {
      const Sample* row = band.row<Sample>(y);
      // A pixel of four bytes is tested as one word, so that the loop is vectorised.
      if (sizeof(Sample) * static_cast<std::size_t>(channels) == 4 && std::is_integral_v<Sample> &&
          std::endian::native == std::endian::little) {
        const std::uint32_t* words = band.row<std::uint32_t>(y);
        std::uint32_t least = UINT32_MAX;
        for (int x = region.columns.begin; x < region.columns.end; ++x) least = std::min(least, words[x]);
        is_found = least >> (32 - 8 * std::min<std::size_t>(sizeof(Sample), 2)) == 0;
        continue;
      }
      for (int x = region.columns.begin; x < region.columns.end; ++x)
        is_found |= !(row[x * channels + channels - 1] > 0);
    }
    return is_found;
  });
}

Feed only_visible(Feed feed) {
  return [feed = std::move(feed)](FrameSink& sink) {
    VisiblePixels visible(sink);
    feed(visible);
  };
}

}  // namespace imgfilt
