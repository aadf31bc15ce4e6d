#include "cli/job/outcome.h"

#include <fmt/format.h>

#include "cli/codecs/allowance.h"
#include "cli/system/input_file.h"
#include "cli/terminal/console.h"
#include "core/error.h"
#include "core/timing/phases.h"

namespace imgfilt {

Outcome attempt(const std::function<void(Outcome&)>& work) {
  const Stopwatch clock;
  Outcome outcome;
  try {
    work(outcome);
  } catch (const MemoryBusy&) {
    throw;
  } catch (const std::exception& error) {
    outcome.status =
        dynamic_cast<const MismatchError*>(&error) != nullptr ? Status::mismatch : Status::failed;
    outcome.error = describe_exception(error);
  }
  outcome.seconds += clock.seconds();
  return outcome;
}

ExitCode report_failure(const std::function<ExitCode()>& command) {
  try {
    return command();
  } catch (const std::exception& error) {
    print_error(describe_exception(error));
    return dynamic_cast<const UsageError*>(&error) != nullptr ? ExitCode::usage : ExitCode::failed;
  }
}

std::string about(const std::string& input, std::string_view message) {
  return fmt::format("{}: {}", input == kStandardStream ? "standard input" : input, message);
}

}  // namespace imgfilt
