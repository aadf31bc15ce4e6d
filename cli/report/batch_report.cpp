#include "cli/report/batch_report.h"

#include "cli/report/json.h"
#include "cli/terminal/console.h"

namespace imgfilt {

void BatchReport::add(const Job& job, const Outcome& outcome) {
  if (options_.json) print_result(outcome_json(job, outcome, options_.time));
  const std::scoped_lock lock(mutex_);
  ++counts_[static_cast<std::size_t>(outcome.status)];
  if (outcome.failed()) {
    print_error(about(job.input, outcome.error));  // now, since the run may never close
    failed_.push_back(job.input);
  }
  if (outcome.status != Status::ok) return;
  for (const std::string& warning : outcome.warnings) warnings_.push_back(about(job.input, warning));
  if (options_.time) timings_.push_back({outcome.seconds, outcome.found.stages});
}

ExitCode BatchReport::close() {
  // Files end in any order.
  std::ranges::sort(warnings_);
  std::ranges::sort(failed_);
  if (!options_.quiet) std::ranges::for_each(warnings_, print_warning);

  if (!timings_.empty()) print_times();
  if (!options_.quiet && (is_batch_ || count(Status::skipped) > 0)) {
    std::string summary = counted(count(Status::ok), "file") + " filtered";
    if (count(Status::skipped) > 0) summary += fmt::format(", {} skipped", count(Status::skipped));
    if (!failed_.empty()) summary += fmt::format(", {} failed", failed_.size());
    if (!warnings_.empty()) summary += ", " + counted(warnings_.size(), "warning");
    print_note(fmt::format("{}, in {}", summary, describe_seconds(clock_.seconds())));
    for (const std::string& input : failed_) print_note("  failed: " + input);
  }
  if (count(Status::mismatch) > 0) return ExitCode::mismatch;
  return failed_.empty() ? ExitCode::done : ExitCode::failed;
}

void BatchReport::print_times() const {
  const auto [low, high] = middle_pair(timings_, &Timing::seconds);
  const auto middle = [](double a, double b) { return describe_seconds(std::midpoint(a, b)); };
  print_note(fmt::format("{}decode {}, filter {}, encode {}; {} by the clock, as they overlap",
                         timings_.size() > 1 ? "median file: " : "",
                         middle(low.stages.decode, high.stages.decode),
                         middle(low.stages.filter.total(), high.stages.filter.total()),
                         middle(low.stages.encode, high.stages.encode), middle(low.seconds, high.seconds)));
}

}  // namespace imgfilt
