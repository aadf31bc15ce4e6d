#include "core/plan/backend.h"

namespace imgfilt {

void warp_by_definition(const Warp& op, const Sources& sources, Band target, int y, Span columns) {
  const ConstBand source = sources.bands[0];
  const int channels = op.sampler.channels;
  op.with_types(source.shape.format.type,
                [&]<class Sample, int kTaps>(Sample, std::integral_constant<int, kTaps>) {
                  const auto pixel_at = [&](int column, int row) {
                    return source.row<Sample>(row) + (column - sources.source_left) * channels;
                  };
                  for (int x = columns.begin; x < columns.end; ++x)
                    op.sampler.put_pixel<kTaps>(sources.target_left + x, y, pixel_at,
                                                reinterpret_cast<const Sample*>(op.fill.data()),
                                                target.row<Sample>(y) + x * channels);
                });
}

}  // namespace imgfilt
