#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

namespace imgfilt {

/// The two middle items by `key`; of an odd count, the middle one twice.
template <class Item, class Key = std::identity>
std::pair<Item, Item> middle_pair(std::vector<Item> items, Key key = {}) {
  if (items.empty()) throw std::invalid_argument("nothing has no median");
  std::ranges::sort(items, {}, key);
  return {items[(items.size() - 1) / 2], items[items.size() / 2]};
}

template <class Number>
Number median(std::vector<Number> values) {
  const auto [low, high] = middle_pair(std::move(values));
  return std::midpoint(low, high);
}

}  // namespace imgfilt
