#pragma once

#include "tests/gpu/rows.h"
#include "tests/support/images.h"

namespace imgfilt::test {

/// The row's kernels, with stand-ins for the statistics that they await. That of "max" has none.
inline Graph graph_of(const Row& row, const Shape& shape) {
  if (row.filter == "max") return {shape, {}};
  FilterSettings settings;
  if (row.has_nodata) settings.frame.nodata = 0;
  Graph graph = make_graph({row.spelled()}, settings, shape).without_shortcuts(false);
  std::ranges::for_each(graph.nodes, &Node::fill_in_provisionally);
  // No backend runs a global step, such as the one that ends canny.
  if (!graph.nodes.empty() && graph.nodes.back().global() != nullptr) graph.nodes.pop_back();
  return graph;
}

}  // namespace imgfilt::test
