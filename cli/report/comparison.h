#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/image/pixel_format.h"
#include "core/image/span.h"
#include "core/timing/measure.h"

namespace imgfilt {

struct BackendStatus {
  std::string name;
  bool available = false;
  std::string detail;  // its device, or why it cannot run
  double startup_seconds = 0;

  std::string describe() const;
};

struct BackendRun {
  BackendStatus status;
  std::vector<Span> parts;
  Measurement filter;
  Measurement max;
  std::optional<double> maximum;
};

/// A row of the table, or a bar of the chart.
struct Standing {
  std::string name;
  Phases run;
  std::string rate;      // in Mpx/s; empty over several files
  std::string speed_up;  // over the first; empty for the plain copy

  bool has_transfers() const { return run.upload + run.download > 0; }
};

struct Contest {
  std::string_view title;
  std::vector<Standing> standings;
};

/// What `compare` found for one image, or over several, where each time is that of one file.
struct Comparison {
  std::string chain;
  std::string path;  // empty for noise
  std::string error;
  Shape shape;
  Measurement copy;
  std::vector<BackendRun> backends;
  std::vector<std::string> differences;
  std::vector<Comparison> files;

  /// What was filtered, in words.
  std::string subject() const;
  /// The filter and the max-reduction, unless no backend ran.
  std::vector<Contest> contests() const;
  /// Empty if there was nothing to compare.
  std::string verdict() const;
};

std::string comparison_table(const Comparison& comparison);

}  // namespace imgfilt
