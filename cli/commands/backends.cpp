#include "cli/commands/commands.h"
#include "cli/report/comparison.h"
#include "cli/report/json.h"
#include "cli/terminal/console.h"

namespace imgfilt {

ExitCode list_backends(const Options& options) {
  constexpr std::size_t kNameWidth = 8;
  Engine engine(engine_settings(options));
  for (const std::string_view name : kBackendNames) {
    const BackendStatus status = engine.status_of(name);
    print_result(options.json ? backend_json(status)
                              : two_columns(status.name, kNameWidth, describe_status(status)));
  }
  return ExitCode::done;
}

}  // namespace imgfilt
