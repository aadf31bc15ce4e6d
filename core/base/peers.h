#pragma once

#include <functional>
#include <vector>

#include "core/base/serial.h"
#include "core/base/span.h"

namespace imgfilt {

/// Some rows of some slices of a volume.
struct Part {
  Span slices;
  Span rows;

  bool empty() const { return slices.empty() || rows.empty(); }
};

/// The processes that work on one image, each on a part of it. All take the same steps in the same order.
class Peers {
 public:
  using Combine = std::function<std::string(const std::vector<std::string>&)>;

  Peers(int index, int count) : index(index), count(count) {}
  virtual ~Peers() = default;

  /// Settles the axis of the split for a result of this size: the slices, unless the rows keep more processes
  /// busy.
  void choose_axis(int depth, int height, int chunk_depth, int chunk_height);
  bool divides_rows() const { return divides_rows_; }
  /// This process's share of the equal split along that axis, in whole chunks.
  Part part_of(int depth, int height) const;

  /// Whether the processes can talk to one another. The shards of a job array cannot.
  virtual bool can_exchange() const { return false; }

  /// The first process combines the values of all, and all get its answer.
  template <class Value, class Answer>
  auto exchange(Value own, const Answer& answer) {
    const auto combine = [&](const std::vector<std::string>& each) {
      std::vector<Value> values;
      values.reserve(each.size());
      for (const std::string& bytes : each) values.push_back(from_bytes<Value>(bytes));
      return to_bytes(answer(values));
    };
    return from_bytes<std::invoke_result_t<Answer, std::vector<Value>&>>(
        exchange_bytes(to_bytes(std::move(own)), combine));
  }

  /// Replaces the value by that of all processes together. `merge(into, other)` is called in their order.
  template <class Value, class Merge>
  void pool(Value& value, const Merge& merge) {
    value = exchange(std::move(value), [&](std::vector<Value>& all) {
      for (std::size_t other = 1; other < all.size(); ++other) merge(all[0], all[other]);
      return std::move(all[0]);
    });
  }

  int index;  // from 0
  int count;

 private:
  virtual std::string exchange_bytes(std::string own, const Combine& combine) {
    return combine({std::move(own)});
  }

  bool divides_rows_ = true;
  int chunk_ = 1;  // along the axis
};

}  // namespace imgfilt
