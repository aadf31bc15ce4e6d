#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/image/pixel_format.h"
#include "core/image/span.h"
#include "core/run/measure.h"

namespace imgfilt {

struct BackendStatus {
  std::string name;
  bool available = false;
  std::string detail;  // its device, or why it cannot run
  double startup_seconds = 0;

  std::string refusal() const { return "the " + name + " backend cannot run: " + detail; }
};

struct BackendRun {
  BackendStatus status;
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

}  // namespace imgfilt
