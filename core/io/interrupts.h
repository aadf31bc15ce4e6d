#pragma once

#include <functional>
#include <string>

namespace imgfilt {

/// From now on SIGINT, SIGTERM and SIGHUP remove the temporary paths before they end the process, and a
/// closed pipe or a file-size limit fails the write. Only a program's `main` calls this, before any other
/// thread starts.
void handle_interrupts();
bool handles_interrupts();

/// Removes the temporary paths and ends the process as the signal would have.
[[noreturn]] void die_by_signal(int signal);

/// An interrupt waits until `work` has returned. It must be short, and must create no TemporaryPath.
void without_interrupts(const std::function<void()>& work);

/// Owns a file or folder, and removes it when this object is destroyed or the process is interrupted.
class TemporaryPath {
 public:
  TemporaryPath() = default;
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  /// `make` creates the path or throws, and may fill in `path` as it does so. An interrupt waits until the
  /// path is owned. If other processes may still need the path, pass a `remove` to call instead of deleting
  /// it.
  void create(const std::string& path, const std::function<void()>& make, std::function<void()> remove = {});
  /// Gives up the path without removing it.
  void release();

  /// Empty when it owns nothing.
  const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::function<void()> remove_;
};

}  // namespace imgfilt
