#pragma once

#include <string>
#include <vector>

#include "backends/comparison.h"

namespace imgfilt {

/// A row of the table, or a bar of the chart.
struct TimingRow {
  std::string name;
  Phases run;
  std::string rate;      // in Mpx/s; empty over several files
  std::string speed_up;  // over the first; empty for the plain copy

  bool has_transfers() const { return run.upload + run.download > 0; }
};

struct TimingTable {
  std::string_view title;
  std::vector<TimingRow> rows;
};

std::string describe_status(const BackendStatus& status);
/// What was filtered, in words.
std::string subject_of(const Comparison& comparison);
/// The filter, the max-reduction and perhaps the filter by thread count, unless no backend ran.
std::vector<TimingTable> timing_tables(const Comparison& comparison);
/// A sentence on whether the backends gave the same bytes; empty if there was nothing to compare.
std::string verdict_on(const Comparison& comparison);

std::string comparison_table(const Comparison& comparison);

/// An SVG picture: a bar for each time, with its phases stacked.
std::string comparison_chart(const Comparison& comparison);

}  // namespace imgfilt
