#pragma once

#include <cstdint>
#include <vector>

namespace imgfilt {

/// How many samples have each value. Histograms merge in any order.
///
/// There are too many floats to count each apart, so a first pass counts them in buckets of 65,536
/// neighbours. That tells which bucket holds a percentile, and a second pass counts the floats of that bucket
/// apart.
struct Histogram {
  struct Bin {
    float value;  // for a bucket, its lowest
    std::uint64_t count;
  };

  void merge(const Histogram& other);
  std::uint64_t count() const;
  /// Of n sorted samples, number floor(n * percent / 100) from 0, or the last. NaN if there are none.
  float percentile(double percent) const;

  std::vector<Bin> bins;  // in rising order, and none empty
  bool has_buckets = false;
};

}  // namespace imgfilt
