#pragma once

#include "backends/engine.h"

namespace imgfilt {

struct BackendRun {
  BackendStatus status;
  int threads = 0;  // if the backend is timed with several counts
  std::vector<Span> parts;
  Measurement filter;
  Measurement max;
  std::optional<double> maximum;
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
};

/// Times the recipe and the max-reduction on each backend, with the image in memory, and a plain copy of it.
/// Results are compared with those of the first backend that can run.
Comparison compare_backends(const std::vector<BackendRun>& backends, const Recipe& recipe, RowSource& source,
                            MemoryLease& memory, const MeasurePlan& timing, int threads,
                            FrameFacts facts = {});

}  // namespace imgfilt
