#pragma once

#include "core/chain/chain.h"

namespace imgfilt::cpu {

/// Rough seconds for one image on this many threads.
double estimate_seconds(const Chain& chain, int threads);

}  // namespace imgfilt::cpu
