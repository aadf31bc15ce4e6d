#include "core/base/band.h"

namespace imgfilt {

void fill_with_noise(Band band, std::uint64_t seed) {
  with_file_sample_type(band.shape.format.type, [&]<class Sample>(Sample) {
    for (int y = band.rows.begin; y < band.rows.end; ++y) {
      Sample* row = band.row<Sample>(y);
      const std::uint64_t row_key = (seed << 44) + (static_cast<std::uint64_t>(y) << 23);
      for (int i = 0, count = band.shape.row_samples(); i < count; ++i) {
        // Two rounds of multiply and fold turn a counter into noise.
        std::uint64_t bits = (row_key + static_cast<std::uint64_t>(i) + 1) * 0x9E3779B97F4A7C15;
        bits = (bits ^ (bits >> 29)) * 0xD6E8FEB86659FD93;
        if constexpr (std::is_integral_v<Sample>) {
          row[i] = static_cast<Sample>(bits >> (64 - 8 * sizeof(Sample)));
        } else {
          row[i] = static_cast<float>(bits >> 40) * 0x1p-24F;
        }
      }
    }
  });
}

}  // namespace imgfilt
