#include "cli/cluster/clerks.h"

#include <algorithm>
#include <utility>

namespace imgfilt {

Clerks::Clerks(std::size_t count) : desks_(count) {
  for (Desk& desk : desks_) desk.thread = std::thread([this, &desk] { work_at(desk); });
}

Clerks::~Clerks() {
  std::unique_lock lock(mutex_);
  is_closing_ = true;
  lock.unlock();
  for (Desk& desk : desks_) {
    desk.changed.notify_one();
    desk.thread.join();
  }
}

void Clerks::add(std::size_t key, std::function<void()> task, std::size_t bytes) {
  ++unfinished_;
  held_bytes_ += bytes;
  desks_[key % desks_.size()].added.push_back({std::move(task), bytes});
}

void Clerks::start() {
  for (Desk& desk : desks_) {
    std::unique_lock lock(mutex_);
    if (failure_) std::rethrow_exception(failure_);
    if (desk.added.empty()) continue;
    std::ranges::move(std::exchange(desk.added, {}), std::back_inserter(desk.started));
    lock.unlock();
    desk.changed.notify_one();
  }
}

void Clerks::work_at(Desk& desk) {
  for (std::unique_lock lock(mutex_);; lock.lock()) {
    desk.changed.wait(lock, [&] { return is_closing_ || !desk.started.empty(); });
    std::vector<Task> tasks = std::exchange(desk.started, {});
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
