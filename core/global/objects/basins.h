#pragma once

#include "core/global/objects/runs.h"

namespace imgfilt {

struct PlacedRun {
  int z;
  int y;
  Run run;
};

/// One object, with a height for each of its samples. Both are in reading order.
struct Relief {
  /// The memory that a sample takes while the object is split.
  static constexpr std::uint64_t kSampleBytes = 24;

  std::vector<PlacedRun> runs;
  std::vector<float> heights;
};

/// Splits an object, and returns the runs of its parts in reading order. Parts count from 0, in the order of
/// their first samples.
///
/// Each sample climbs to its highest neighbour, and those that reach the same peak are a hill. Of two equal
/// samples, the earlier one counts as the higher. From the highest pass down, two hills are then joined if
/// the lower peak is at most `depth` above the pass.
std::vector<PlacedRun> split_at_passes(const Relief& relief, float depth);

}  // namespace imgfilt
