#include <fmt/core.h>

#include "cli/batch/task.h"
#include "cli/commands/commands.h"
#include "cli/report/batch_report.h"
#include "cli/report/console.h"
#include "cli/report/json.h"
#include "core/error.h"

namespace imgfilt {
namespace {

ExitCode list_plan(const Options& options, std::span<const Job> jobs) {
  ExitCode code = ExitCode::done;
  for (const Job& job : jobs) {
    const bool is_missing = job.input != kStandardStream && !FileIdentity::of(job.input);
    if (!job.error.empty() || is_missing) {
      print_error(about(job.input, job.error.empty() ? "there is no such file" : job.error));
      code = ExitCode::failed;
    } else {
      print_result(options.json ? planned_json(job) : printable(job.input + " -> " + job.output) + "\n");
    }
  }
  return code;
}

ExitCode filter_all(const Options& options, const Crew& crew) {
  const Plan plan = make_plan(options);
  if (options.in_place && options.shard.count > 1 && count_batch_stretches(options) > 0) {
    throw UsageError(
        "normalize:batch reads every shard's files, so it cannot go with --shard and --in-place");
  }
  const std::span<const Job> jobs = shard_of(plan.jobs, options.shard);
  if (options.dry_run) return list_plan(options, jobs);

  BatchReport report(options, plan.is_batch);
  const BatchMaxima maxima = find_batch_maxima(options, plan.jobs, crew);
  const std::vector<const Job*> pending = pointers_to(jobs);
  crew({Action::filter, pending, maxima,
        [&](const Job&, const FileIdentity&, OutputFile& output) { output.commit(); },
        [&](std::size_t index, const Outcome& outcome) { report.add(*pending[index], outcome); }});
  return report.close();
}

}  // namespace

ExitCode run_filter(const Options& options) {
  Engine engine(options);
  return engine.run([&] {
    engine.check_backend();
    return filter_all(options, local_crew(engine));
  });
}

}  // namespace imgfilt
