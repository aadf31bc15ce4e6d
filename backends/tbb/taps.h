#pragma once

#include <cstddef>
#include <vector>

#include "backends/tbb/row_kernel.h"

namespace imgfilt::cpu {

/// The non-zero weights of a Convolve, with where each one's samples are.
class Taps {
 public:
  /// Taps of one weight, whose samples are added up before the one multiplication.
  struct Group {
    double weight = 0;
    int size = 0;
  };

  /// With `largest_group` 1 the taps stay in reading order.
  Taps(const Node& node, int largest_group);

  const std::vector<Group>& groups() const { return groups_; }

  /// For each tap, group after group: the sample that it takes for the call's first output sample.
  template <class Sample>
  const Sample* const* locate(const RowCall& call) {
    for (std::size_t i = 0; i < places_.size(); ++i)
      samples_[i] = call.input[places_[i].dy] + places_[i].byte_offset;
    return reinterpret_cast<const Sample* const*>(samples_.data());
  }

 private:
  struct Place {
    double weight;
    int dy;
    std::ptrdiff_t byte_offset;
  };

  std::vector<Place> places_;
  std::vector<Group> groups_;
  std::vector<const std::byte*> samples_;
};

}  // namespace imgfilt::cpu
