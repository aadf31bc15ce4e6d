#pragma once

#include "core/base/rows.h"
#include "core/graph/schedule.h"

namespace imgfilt {

struct StripPlan {
  int rows = 1;       // output rows in a strip
  int in_flight = 1;  // strips that exist at once
};

/// Reads one source's rows for each strip in turn, with the halo that it shares with its neighbours.
class StripReader {
 public:
  /// `result_rows` are those of all strips together.
  StripReader(const Schedule& schedule, Value source, Span result_rows, Frame& frame, StripPlan plan,
              std::pmr::memory_resource& memory);

  static std::uint64_t bytes_for(const Schedule& schedule, Value source, const Frame& frame, StripPlan plan);

  /// The input for these rows of the result, which follow the last call's. It is valid until `in_flight` more
  /// strips have been read.
  ConstBand read(Span result_rows);

 private:
  const Schedule& schedule_;
  Value source_;
  Frame& frame_;
  std::vector<Image> buffers_;
  std::size_t strips_read_ = 0;
  ConstBand last_;
};

}  // namespace imgfilt
