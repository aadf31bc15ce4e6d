#include "cli/batch/outcome.h"

#include "cli/terminal/console.h"
#include "core/filters/expression/formula.h"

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
    if (const auto* mistake = dynamic_cast<const ExpressionError*>(&error)) {
      print_note("  " + mistake->line);
      print_note(std::string(2 + mistake->column, ' ') + "^");
    }
    return dynamic_cast<const UsageError*>(&error) != nullptr ? ExitCode::usage : ExitCode::failed;
  }
}

}  // namespace imgfilt
