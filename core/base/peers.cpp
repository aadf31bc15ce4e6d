#include "core/base/peers.h"

#include "core/base/equal_split.h"
#include "core/base/rows.h"

namespace imgfilt {

void Peers::choose_axis(int depth, int height, int chunk_depth, int chunk_height) {
  divides_rows_ =
      divide_up(depth, chunk_depth) < std::max(std::min(count, divide_up(height, chunk_height)), 2);
  chunk_ = divides_rows_ ? chunk_height : chunk_depth;
}

Part Peers::part_of(int depth, int height) const {
  const int length = divides_rows_ ? height : depth;
  const Range chunks = equal_part({0, divide_up(length, chunk_)}, count, index);
  const auto place = [&](std::int64_t chunk) {
    return static_cast<int>(std::min<std::int64_t>(chunk * chunk_, length));
  };
  const Span own{place(chunks.start), place(chunks.end)};
  return divides_rows_ ? Part{{0, depth}, own} : Part{own, {0, height}};
}

void ReducingSink::pool(Peers& peers) { peers.pool(statistic, std::mem_fn(&Statistic::merge)); }

}  // namespace imgfilt
