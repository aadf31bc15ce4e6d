#include "cli/terminal/progress.h"

#include <fmt/format.h>

#include <cmath>

#include "cli/terminal/console.h"

namespace imgfilt {

Progress::Progress(std::size_t files, bool quiet) : files_(files), width_(quiet ? 0 : status_width()) {}

void Progress::clear() const {
  if (width_ > 0) show_status("");
}

void Progress::update(double part, std::size_t files) {
  constexpr double kRedrawSeconds = 0.1;
  constexpr int kWidestBar = 30;
  if (width_ == 0) return;
  const std::scoped_lock lock(mutex_);
  done_ += part;
  files_done_ += files;
  const double seconds = clock_.seconds();
  if (seconds < next_showing_ || done_ <= 0) return;
  next_showing_ = seconds + kRedrawSeconds;

  const double fraction = std::min(done_ / static_cast<double>(files_), 1.0);
  std::string text = fmt::format(" {:3.0f}%", 100 * fraction);
  if (files_ > 1) text += fmt::format("  {}/{} files  {:.1f} files/s", files_done_, files_, done_ / seconds);
  const auto left = std::lround(seconds / fraction - seconds);
  text += fmt::format("  {}:{:02} left", left / 60, left % 60);
  // A line that wraps cannot be redrawn.
  const int cells = std::min(width_ - 3 - static_cast<int>(text.size()), kWidestBar);
  show_status(cells > 0 ? fmt::format("[{}]{}", bar(fraction, cells), text) : text.substr(0, width_ - 1));
}

}  // namespace imgfilt
