#pragma once

#include <map>

#include "core/base/peers.h"
#include "core/plan/recipe.h"

namespace imgfilt {

/// One pass of a plan. A backend computes `graph` in strips, and `kind` says what becomes of the rows.
struct Step {
  enum class Kind : std::uint8_t {
    stream,   // they go into a store or, in the plan's last step, to the sink
    measure,  // they give the last planned statistic of `node`
    global,   // the GlobalStep of `node` absorbs them
    view,     // no pass is made: `node` changes the rows of the graph's input as later steps read them
    tiled,    // they go into a store, from which `node` makes its tiles as later steps read them
  };

  Kind kind = Kind::stream;
  Graph graph;
  Span rows;                // of the graph's result: those that later steps read
  bool is_divided = false;  // each of the peers takes in its own part, and they pool what they find
  Node node;
  std::size_t result = 0;  // later steps of the same stage read the result as a Source with this id
  std::vector<std::size_t> last_reads;  // the ids of the sources that no later step of the stage reads

  // A *stage* is a run of steps that are done together for one slice. These are set in its last step:
  std::size_t first_of_stage = 0;
  int ring_size = 0;  // if the result is kept for other stages, for how many slices at a time
  int slices = 0;     // if the step takes in all slices of a volume, their number
};

/// A Source that is the result of an earlier stage, in the slice `dz` further on than its reader's.
struct Link {
  std::size_t step = 0;
  int dz = 0;
  Border border = Border::replicate;
};

/// A graph cut into steps. An image that stands alone has one stage. In a volume, each value that is read
/// across slices has a stage of its own, so that it is computed once for each slice.
struct Plan {
  /// `spare_memory` decides whether a value that two steps need is kept or
  /// computed twice. With `rows`, the plan gives only those rows of the result. With `peers`, they share the
  /// work of statistics and labels, and a RunError names any filter that cannot be divided among them.
  Plan(Graph whole, const Recipe& recipe, std::uint64_t spare_memory, std::optional<Span> rows = {},
       const Peers* peers = nullptr);

  Graph graph;
  int depth;  // the number of the input's slices
  std::vector<Step> steps;
  /// The source with the id 0 is the input. The side images come next, and then the links and steps' results.
  std::vector<std::shared_ptr<SideImage>> side_images;
  std::map<std::size_t, Link> links;
};

/// Whether the graph of one slice needs anything of the other slices.
bool reads_other_slices(const Graph& graph);

}  // namespace imgfilt
