#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace imgfilt {

/// Threads that read or write files for the serving thread, which talks to the other ranks and so must never
/// wait for a disk. Only the serving thread calls this class.
class IoThreads {
 public:
  explicit IoThreads(std::size_t count);
  /// Waits for the tasks that were started.
  ~IoThreads();

  /// Tasks with the same key run in order. `bytes` is the memory that the task holds.
  void add(std::size_t key, std::function<void()> task, std::size_t bytes = 0);
  /// Starts the tasks that were added, waking each thread only once. Throws what an earlier task threw.
  void start();

  bool are_busy() const { return unfinished_ > 0; }
  std::size_t held_bytes() const { return held_bytes_; }

 private:
  struct Task {
    std::function<void()> run;
    std::size_t bytes;
  };

  struct Queue {
    std::vector<Task> added;
    std::vector<Task> started;  // under the mutex
    std::condition_variable changed;
    std::thread thread;
  };

  void serve(Queue& queue);

  std::vector<Queue> queues_;
  std::atomic<std::size_t> unfinished_ = 0;
  std::atomic<std::size_t> held_bytes_ = 0;
  std::mutex mutex_;
  std::exception_ptr failure_;
  bool is_closing_ = false;
};

}  // namespace imgfilt
