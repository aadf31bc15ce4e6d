#pragma once

#include <chrono>

namespace imgfilt {

/// Where the seconds of one run went. Time in which phases overlap counts once, so they add up to the whole.
struct Phases {
  double upload = 0;
  double compute = 0;
  double download = 0;

  double total() const { return upload + compute + download; }
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace imgfilt
