#pragma once

#include "core/formats/header.h"

// Samples of 12 bits lie unscaled in u16. An output states that depth as long as they fit it, so that a
// viewer finds their white.
namespace imgfilt {

/// The number of bits that the page's white takes, if those are fewer than its stored type has. Otherwise 0.
int depth_of(const Header& header);

/// Whether every sample of these u8 or u16 rows has at most so many bits.
bool fits_depth(ConstBand rows, int bits);

/// Notes that the depth cannot be stated. That is no loss if the samples have stopped being levels, as in a
/// sum.
void note_exceeded_depth(const Header& header, Losses& losses);

}  // namespace imgfilt
