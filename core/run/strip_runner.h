#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/run/backend.h"
#include "core/run/rows.h"

namespace imgfilt {

struct StripPlan {
  int rows = 1;       // output rows in a strip
  int in_flight = 1;  // strips that exist at once

  /// Strips of about `target_bytes`, or taller where the chain's halo would otherwise dominate.
  /// A chain that wraps vertically needs the last rows first, and gets the image as one strip.
  static StripPlan for_chain(const Graph& chain, std::size_t target_bytes, int in_flight);

  /// What the buffers of all strips take.
  std::size_t bytes(const Graph& chain) const;
};

/// Carries an image from a source through a chain, a strip at a time.
///
/// A pipeline may overlap the phases: `read` is called in order by one thread at a time, `filter` by any.
/// A strip's buffers are used again `in_flight` reads later.
class StripRunner {
 public:
  struct Strip {
    ConstBand source;
    Band target;
  };

  StripRunner(Backend& backend, const Graph& chain, RowSource& source, StripPlan plan);

  /// The next strip with its source rows in place, or null after the last.
  const Strip* read();
  /// The strip's output rows.
  ConstBand filter(const Strip& strip);

  /// All strips in turn, on the calling thread.
  void run(RowSink& sink);

 private:
  struct Slot {
    Image source;
    Image target;
    Strip strip;
  };

  Graph chain_;
  std::unique_ptr<PreparedGraph> prepared_;
  RowSource& source_;
  int strip_rows_;
  std::vector<Slot> slots_;
  std::size_t strips_read_ = 0;
  Strip last_;
};

}  // namespace imgfilt
