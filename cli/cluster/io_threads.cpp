#include "cli/cluster/io_threads.h"

#include <algorithm>
#include <utility>

namespace imgfilt {

IoThreads::IoThreads(std::size_t count) : queues_(count) {
  for (Queue& queue : queues_) queue.thread = std::thread([this, &queue] { serve(queue); });
}

IoThreads::~IoThreads() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  for (Queue& queue : queues_) {
    queue.changed.notify_one();
    queue.thread.join();
  }
}

void IoThreads::add(std::size_t key, std::function<void()> task, std::size_t bytes) {
  ++unfinished_;
  held_bytes_ += bytes;
  queues_[key % queues_.size()].added.push_back({std::move(task), bytes});
}

void IoThreads::start() {
  for (Queue& queue : queues_) {
    std::unique_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (queue.added.empty()) continue;
    std::ranges::move(std::exchange(queue.added, {}), std::back_inserter(queue.started));
    lock.unlock();
    queue.changed.notify_one();
  }
}

void IoThreads::serve(Queue& queue) {
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    queue.changed.wait(lock, [&] { return is_closing_ || !queue.started.empty(); });
    std::vector<Task> tasks = std::exchange(queue.started, {});
    if (tasks.empty()) return;
    lock.unlock();
    for (Task& task : tasks) {
      try {
        std::exchange(task.run, {})();
      } catch (...) {
        const std::scoped_lock failing(mutex_);
        failure_ = std::current_exception();
      }
      held_bytes_ -= task.bytes;
      --unfinished_;
    }
  }
}

}  // namespace imgfilt
