#include "cli/job/engine.h"

#include "cli/job/verifying_backend.h"
#include "cli/terminal/console.h"
#include "core/error.h"

namespace imgfilt {

Engine::Engine(const Options& options, const HostShare& share)
    : options_(options),
      threads_(options.threads.value_or(share.cores)),
      pool_(threads_),
      budget_{options.memory ? *options.memory : usable_memory() / 2 / share.processes, options.max_pixels},
      registry_({.threads = threads_,
                 .parts = options.parts,
                 .device = options.device.value_or(share.place),
                 .device_wraps = !options.device,
                 .processes = share.processes,
                 .times_phases = options.command == Command::compare},
                [&options](std::string_view cause) {
                  if (!options.quiet) print_warning(fmt::format("{}; the CPU takes over", cause));
                }) {}

ExitCode Engine::run(const std::function<ExitCode()>& work) {
  ExitCode code = ExitCode::done;
  pool_.run([&] { code = work(); });
  return code;
}

void Engine::check_backend() {
  if (options_.backends.empty()) return;
  const BackendStatus status = status_of(options_.backends[0]);
  if (!status.available) throw RunError(status.refusal());
}

bool Engine::backend_has_failed() {
  return !options_.backends.empty() && registry_.get(options_.backends[0]).has_failed();
}

BackendStatus Engine::status_of(std::string_view name) {
  try {
    const Backend& backend = registry_.get(name);
    return {std::string(name), true, backend.device(), backend.startup_seconds()};
  } catch (const RunError& error) {
    return {std::string(name), false, error.what()};
  }
}

BackendChoice Engine::choose_backend(const Graph& chain) {
  if (options_.backends.empty()) return registry_.choose(chain, static_cast<std::int64_t>(files_));
  return {registry_.get(options_.backends[0]), "named by --backend"};
}

Backend& Engine::backend_for(const Graph& chain) {
  Backend& backend = choose_backend(chain).backend;
  if (!options_.verify) return backend;
  const std::scoped_lock lock(mutex_);
  std::unique_ptr<Backend>& verifying = verifying_[&backend];
  if (!verifying) verifying = make_verifying_backend(backend, registry_.get("scalar"));
  return *verifying;
}

}  // namespace imgfilt
