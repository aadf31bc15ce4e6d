#pragma once

#include "core/chain/chain.h"

namespace imgfilt::cuda {

/// Those of an H100, the card that each `Algorithm::picoseconds` is reckoned for.
inline constexpr int kPricedMultiprocessors = 132;

/// Rough seconds for one image's kernels on a card of this size.
double estimate_kernel_seconds(const Chain& chain, int multiprocessors);
/// The same from host to host.
double estimate_seconds(const Chain& chain, int multiprocessors);

}  // namespace imgfilt::cuda
