#include "core/base/difference.h"

#include "core/base/error.h"

namespace imgfilt {

std::string Difference::describe(std::string_view expected_from, std::string_view actual_from) const {
  return fmt::format("pixel ({}, {}), channel {}: {} gives {}, {} gives {}", x, y, channel, expected_from,
                     expected, actual_from, actual);
}

std::optional<Difference> first_difference(ConstBand expected, ConstBand actual) {
  const std::size_t bytes = actual.shape.row_bytes();
  const PixelFormat format = actual.shape.format;
  for (int y = actual.rows.begin; y < actual.rows.end; ++y) {
    const std::byte* row = actual.row(y);
    if (std::memcmp(row, expected.row(y), bytes) == 0) continue;
    const auto byte = static_cast<std::size_t>(std::mismatch(row, row + bytes, expected.row(y)).first - row);
    const auto index = static_cast<int>(byte / size_of(format.type));
    return with_sample_type(format.type, [&]<class Sample>(Sample) {
      return Difference{index / format.channels(), y, index % format.channels(),
                        static_cast<double>(expected.row<Sample>(y)[index]),
                        static_cast<double>(actual.row<Sample>(y)[index])};
    });
  }
  return std::nullopt;
}

}  // namespace imgfilt
