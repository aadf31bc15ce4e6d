#include "core/io/interrupts.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace imgfilt {
namespace {

struct Registry {
  bool handles_interrupts = false;
  std::shared_mutex creating;  // threads share it while they create paths; an interrupt never releases it
  std::mutex changing;
  std::map<std::string, std::function<void()>> paths;  // each with the function that removes it
};

Registry& registry() {
  // Never destroyed, because an interrupt may come while the process exits.
  static auto* const instance = new Registry;
  return *instance;
}

void remove_path(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

}  // namespace

bool handles_interrupts() { return registry().handles_interrupts; }

void handle_interrupts() {
  registry().handles_interrupts = true;
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_IGN) sigaddset(&signals, signal);  // nohup stays in force
  }
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int signal = 0;
    if (sigwait(&signals, &signal) == 0) die_by_signal(signal);
  }).detach();
}

void die_by_signal(int signal) {
  registry().creating.lock();
  registry().changing.lock();
  for (const auto& [path, remove] : registry().paths) remove();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  std::signal(signal, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
  std::raise(signal);
  _exit(128 + signal);  // a container's first process is immune to its own signals
}

void without_interrupts(const std::function<void()>& work) {
  const std::shared_lock creating(registry().creating);
  work();
}

TemporaryPath::~TemporaryPath() {
  if (path_.empty()) return;
  remove_();
  release();
}

void TemporaryPath::create(const std::string& path, const std::function<void()>& make,
                           std::function<void()> remove) {
  const std::shared_lock creating(registry().creating);
  make();
  path_ = path;
  remove_ = remove ? std::move(remove) : [path] { remove_path(path); };
  const std::scoped_lock changing(registry().changing);
  registry().paths[path] = remove_;
}

void TemporaryPath::release() {
  const std::scoped_lock changing(registry().changing);
  registry().paths.erase(path_);
  path_.clear();
}

}  // namespace imgfilt
