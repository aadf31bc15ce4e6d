#include "cli/batch/task.h"

#include <mutex>

#include "cli/batch/scheduler.h"
#include "cli/terminal/progress.h"
#include "core/error.h"

namespace imgfilt {

void perform(Engine& engine, Action action, const BatchMaxima& maxima, const Job& job,
             const Document& document, OutputFile& output, Outcome& outcome,
             const FileJob::Advance& advance) {
  if (engine.options().in_place && document.has_other_pages()) {
    throw RunError("--page with --in-place would lose its other pages; write to another file with -o");
  }
  FileJob work(engine, document, maxima, outcome, advance);
  try {
    switch (action) {
      case Action::find_peak: outcome.peak = work.find_peak(); break;
      case Action::find_batch_maximum: outcome.peak.of_color = work.find_batch_maximum(); break;
      case Action::filter: work.filter(output, output_extension(engine.options(), job)); break;
    }
  } catch (const RunError&) {
    document.file().check_unchanged();  // a file that is being rewritten also looks damaged
    throw;
  }
  document.file().check_unchanged();
  if (action == Action::filter) output.seal();
}

Outcome perform_here(Engine& engine, const Round& round, const Job& job, const FileJob::Advance& advance) {
  return attempt([&](Outcome& outcome) {
    if (!job.error.empty()) throw RunError(job.error);
    const Options& options = engine.options();
    const Document document(job.input, options.page);
    OutputFile output(job.output, options.in_place);
    perform(engine, round.action, round.maxima, job, document, output, outcome, advance);
    if (round.action == Action::filter) round.commit(job, document.file().identity(), output);
  });
}

Executor local_executor(Engine& engine) {
  return [&engine](const Round& round) {
    Progress progress(round.jobs.size(), engine.options().quiet);
    engine.expect_files(round.jobs.size());
    run_side_by_side(round.jobs.size(), engine.threads(), [&](std::size_t index) {
      double shown = 0;
      const Outcome outcome = perform_here(engine, round, *round.jobs[index], [&](double part) {
        shown += part;
        progress.advance(part);
      });
      progress.finish_file(1 - shown);
      round.done(index, outcome);
    });
  };
}

std::vector<const Job*> pointers_to(std::span<const Job> jobs) {
  std::vector<const Job*> pointers;
  for (const Job& job : jobs) pointers.push_back(&job);
  return pointers;
}

BatchMaxima find_batch_maxima(const Options& options, std::span<const Job> jobs, const Executor& executor) {
  BatchMaxima maxima;
  // A lone file finds its own, and so may be a pipe, which can be opened only once.
  for (std::size_t left = jobs.size() > 1 ? count_batch_stretches(options) : 0; left > 0; --left) {
    std::mutex mutex;
    std::optional<double> greatest;
    executor(
        {Action::find_batch_maximum, pointers_to(jobs), maxima, {}, [&](std::size_t, const Outcome& outcome) {
           const std::scoped_lock lock(mutex);
           if (!outcome.failed()) greatest = std::max(greatest, outcome.peak.of_color);
         }});
    maxima.push_back(greatest);
  }
  return maxima;
}

}  // namespace imgfilt
