#include "backends/imgfilt/engines.h"

#include <pthread.h>

#include <condition_variable>

#include "backends/factories.h"
#include "backends/imgfilt/errors.h"
#include "core/io/host.h"

namespace imgfilt::v1 {
namespace {

/// The engines of one process.
struct Engines {
  std::mutex mutex;
  std::condition_variable has_changed;
  std::list<KeptEngine> idle;  // the one that was used last comes first
  int leases = 0;
  bool is_forking = false;
  bool has_ended_threads = false;
  HostShare share = own_host_share();
  std::uint64_t memory = usable_memory();
};

/// It is never destroyed, since a thread may still be in a call when the process exits.
Engines* engines = nullptr;
/// A driver may fork from within a call, which then cannot wait for that call to end.
thread_local bool has_lease = false;

/// A child has only the thread that forked. So the calls of the others are given a moment to end, and TBB's
/// threads are ended, to start again on either side when they are needed.
void before_fork() {
  std::unique_lock lock(engines->mutex);
  engines->is_forking = true;
  const bool is_quiet = !has_lease && engines->has_changed.wait_for(lock, std::chrono::seconds(1),
                                                                    [] { return engines->leases == 0; });
  if (is_quiet && !does_without_threads()) {
    for (KeptEngine& kept : engines->idle) kept.engine.pool.release();
  }
  engines->has_ended_threads = is_quiet && end_all_threads();
  engines->is_forking = false;
  lock.release();  // it stays locked over the fork
}

void in_parent() {
  engines->mutex.unlock();
  engines->has_changed.notify_all();
}

/// The parent's engines are left as they are: a GPU's context cannot even be closed in a child.
void in_child() {
  if (!engines->has_ended_threads) do_without_threads();
  engines = new Engines;
}

Engines& own_engines() {
  [[maybe_unused]] static const bool has_started = [] {
    limit_vectors_by_environment();
    engines = new Engines;
    return pthread_atfork(before_fork, in_parent, in_child) == 0;
  }();
  return *engines;
}

EngineSettings reporting_to(Warnings& warnings, EngineSettings settings) {
  settings.on_fallback = [&warnings](std::string_view cause) {
    warnings.push_back(fmt::format("{}; the CPU takes over", cause));
  };
  return settings;
}

}  // namespace

KeptEngine::KeptEngine(EngineChoice choice, EngineSettings settings)
    : choice(std::move(choice)), engine(reporting_to(warnings, std::move(settings))) {}

EngineLease::EngineLease(const EngineChoice& choice) {
  Engines& all = own_engines();
  std::unique_lock lock(all.mutex);
  all.has_changed.wait(lock, [&] { return !all.is_forking; });
  if (const auto idle = std::ranges::find(all.idle, choice, &KeptEngine::choice); idle != all.idle.end()) {
    own_.splice(own_.end(), all.idle, idle);
  } else {
    const HostShare& share = all.share;
    own_.emplace_back(
        choice, EngineSettings{.backends = {.threads = choice.threads > 0 ? choice.threads : share.cores,
                                            .device = share.place,
                                            .device_wraps = true,
                                            .processes = share.processes},
                               .backend = choice.backend,
                               .memory = choice.memory > 0
                                             ? choice.memory
                                             : all.memory / 2 / static_cast<std::uint64_t>(share.processes)});
  }
  ++all.leases;
  has_lease = true;
}

EngineLease::~EngineLease() {
  own_.front().warnings.clear();
  has_lease = false;
  const std::scoped_lock lock(engines->mutex);
  engines->idle.splice(engines->idle.begin(), own_);
  if (std::ssize(engines->idle) > 2 * engines->share.cores + 8) engines->idle.pop_back();
  if (--engines->leases == 0 && engines->is_forking) engines->has_changed.notify_all();
}

std::vector<BackendInfo> backends() try {
  EngineLease lease({});
  std::vector<BackendInfo> all;
  for (const std::string_view name : kBackendNames) {
    const BackendStatus status = (*lease).engine.status_of(name);
    all.push_back({status.name, status.available, status.detail});
  }
  return all;
} catch (...) {
  rethrow_as_public();
}

const char* version() { return IMGFILT_VERSION; }

}  // namespace imgfilt::v1
