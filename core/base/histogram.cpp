#include "core/base/histogram.h"

#include <algorithm>

#include "core/base/sample.h"

namespace imgfilt {

void Histogram::merge(const Histogram& other) {
  const auto key = [](const Bin& bin) { return order_key(bin.value); };
  std::vector<Bin> both(bins.size() + other.bins.size());
  std::ranges::merge(bins, other.bins, both.begin(), {}, key, key);
  bins.clear();
  for (const Bin& bin : both) {
    if (bins.empty() || key(bins.back()) != key(bin)) bins.push_back({bin.value, 0});
    bins.back().count += bin.count;
  }
  has_buckets = has_buckets || other.has_buckets;
}

std::uint64_t Histogram::count() const {
  std::uint64_t sum = 0;
  for (const Bin& bin : bins) sum += bin.count;
  return sum;
}

float Histogram::percentile(double percent) const {
  auto rank = static_cast<std::uint64_t>(static_cast<double>(count()) * percent / 100);
  for (const Bin& bin : bins) {
    if (rank < bin.count || &bin == &bins.back()) return bin.value;
    rank -= bin.count;
  }
  return kCanonicalNan<float>;
}

}  // namespace imgfilt
