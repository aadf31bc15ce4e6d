#pragma once

#include <cstddef>
#include <mutex>

#include "core/base/timing.h"

namespace imgfilt {

/// A bar on standard error, if that is a terminal and the work takes a while. Any thread may advance it.
class Progress {
 public:
  Progress(std::size_t files, bool quiet);
  ~Progress() { clear(); }

  /// `part` is a fraction of one file.
  void advance(double part) { update(part, 0); }
  /// `part` is the fraction of the file that `advance` has not yet counted.
  void finish_file(double part) { update(part, 1); }

  void clear() const;

 private:
  void update(double part, std::size_t files);

  std::size_t files_;
  int width_;  // 0: never shown
  Stopwatch clock_;
  std::mutex mutex_;
  double done_ = 0;
  std::size_t files_done_ = 0;
  double next_showing_ = 0.3;
};

}  // namespace imgfilt
