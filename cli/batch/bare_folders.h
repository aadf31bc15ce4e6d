#pragma once

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "cli/batch/plan.h"

namespace imgfilt {

/// Knows which folders of a batch are bare: they hold neither a side file nor a link, which might lead to
/// one. Looking for each name that a side file may have takes longer than the rest of a small image's system
/// calls. Any thread may ask.
class BareFolders {
 public:
  explicit BareFolders(std::span<const Job> jobs);

  /// Whether the path lies in a bare folder. The answer is false wherever that is not known.
  bool hold(const std::string& path);
  /// Call this before a side file is written.
  void give_up() { has_given_up_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Folder {
    std::size_t files = 0;  // of the batch
    /// When it must be listed again. There is no such time once it was found not to be bare.
    std::optional<Clock::time_point> expiry = Clock::time_point();
  };

  std::atomic<bool> has_given_up_ = false;
  std::mutex mutex_;
  std::unordered_map<std::string, Folder> folders_;
};

}  // namespace imgfilt
