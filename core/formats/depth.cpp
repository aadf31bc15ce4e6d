#include "core/formats/depth.h"

#include <span>

namespace imgfilt {

int depth_of(const Header& header) {
  const StoredType type = header.stored_type();
  if (!header.meaning.white || !type.has_levels() || type.is_packed()) return 0;
  for (int bits = 2; bits < type.bits; ++bits) {
    if (header.meaning.white == (1 << bits) - 1) return bits;
  }
  return 0;
}

bool fits_depth(ConstBand rows, int bits) {
  unsigned used = 0;
  const auto add = [&]<class Sample>(Sample all) {
    for (int y = rows.rows.begin; y < rows.rows.end; ++y) {
      for (const Sample sample : std::span(rows.row<Sample>(y), rows.shape.row_samples())) all |= sample;
    }
    used = all;
  };
  rows.shape.format.type == SampleType::u8 ? add(std::uint8_t{}) : add(std::uint16_t{});
  return used >> bits == 0;
}

void note_exceeded_depth(const Header& header, Losses& losses) {
  // No output states a depth of under 8 bits anyway.
  if (header.meaning.calibrations[0].weight != 1 || depth_of(header) < 8) return;
  losses.push_back(
      {fmt::format("some values exceed its {} bits, so that depth is left out", depth_of(header))});
}

}  // namespace imgfilt
