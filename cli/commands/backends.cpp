#include "cli/commands/commands.h"
#include "cli/report/comparison.h"
#include "cli/report/json.h"
#include "cli/terminal/console.h"

namespace imgfilt {

ExitCode list_backends(const Options& options) {
  Engine engine(engine_settings(options));
  for (const std::string_view name : kBackendNames) {
    const BackendStatus status = engine.status_of(name);
    print_result(options.json ? backend_json(status)
                              : fmt::format("  {:<8}{}\n", status.name, describe_status(status)));
  }
  return ExitCode::done;
}

}  // namespace imgfilt
