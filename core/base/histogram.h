#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

namespace imgfilt {

/// How many samples have each value. Histograms merge in any order.
///
/// There are too many floats to count each separately, so a first pass counts them in buckets of 65,536
/// neighbours. The buckets show which one holds a percentile, and a second pass counts each float of that
/// bucket separately.
struct Histogram {
  struct Bin {
    float value;  // for a bucket, the lowest value in it
    std::uint64_t count;
  };

  void merge(const Histogram& other);
  std::uint64_t count() const;
  /// The sample at index floor(n * percent / 100) of the n sorted samples, or the last. NaN if n is 0.
  float percentile(double percent) const;

  auto members() { return std::tie(bins, has_buckets); }

  std::vector<Bin> bins;  // in rising order, and none empty
  bool has_buckets = false;
};

}  // namespace imgfilt
