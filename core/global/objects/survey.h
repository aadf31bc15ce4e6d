#pragma once

#include <map>
#include <unordered_map>

#include "core/global/measure.h"
#include "core/global/objects/runs.h"
#include "core/global/objects/table.h"

namespace imgfilt {

/// Measures the objects of one image or volume: first their outlines, from each slice of labels, and then
/// their intensities, from the same slices of another image.
class ObjectSurvey {
 public:
  /// The spill keeps the objects' runs in between.
  ObjectSurvey(Spill& spill, MemoryLease& memory) : spill_(spill), memory_(&memory) {}

  void take_labels(int z, const Feed& feed, const std::optional<WideNumbers>& wide);
  /// The colours of the image are the table's channels from `first_channel` on. Its samples are divided by
  /// `scale`.
  void take_intensities(int z, int first_channel, double scale, const Feed& feed,
                        const std::optional<WideNumbers>& wide);
  /// Puts the objects in the order of their labels.
  ObjectTable finish();

  ObjectTable table;

 private:
  class LabelSink;
  class IntensitySink;

  Spill& spill_;
  MemoryLease memory_;
  Size size_;
  std::unordered_map<std::int64_t, std::uint32_t> places_;  // of the labels in the table
  std::map<std::pair<int, int>, KeptRuns> runs_;            // by slice and first row
};

}  // namespace imgfilt
