#include "cli/batch/task.h"

#include "cli/terminal/progress.h"
#include "cli/terminal/wording.h"
#include "core/jobs/file_job.h"

namespace imgfilt {
namespace {

/// A loss is a warning, unless the options forbid it.
void take_loss(const Options& options, const Loss& loss, std::vector<std::string>& warnings) {
  const std::string text = with_hint(loss.text, loss.hint);
  if (options.in_place && loss.stops_in_place())
    throw RunError("--in-place would lose data: {}; write to another file with -o", text);
  if (options.strict) throw RunError("--strict allows no loss, and " + text);
  const auto place = std::ranges::lower_bound(warnings, text);
  if (place == warnings.end() || *place != text) warnings.insert(place, text);  // pages repeat them
}

void act(const Context& context, const Round& round, const Job& job, const Document& document,
         OutputFile& output, Outcome& outcome) {
  const Options& options = round.options;
  Recipe recipe = options.recipe;
  recipe.batch = round.statistics;
  FileJob work(context, std::move(recipe), options.file, document,
               [&](const Loss& loss) { take_loss(options, loss, outcome.warnings); });
  switch (round.action) {
    case Action::find_maximum: outcome.statistic = work.reduce(Statistic::Kind::maximum); break;
    case Action::summarize: outcome.summary = work.summarize(); break;
    case Action::reduce_for_batch: outcome.statistic = work.reduce_for_batch(); break;
    case Action::filter: work.filter(output, output_extension(options, job), keeps_name(job)); break;
  }
  outcome.stages = work.times;
}

}  // namespace

void perform(Engine& engine, const Round& round, const Job& job, const Document& document, OutputFile& output,
             Outcome& outcome, const Advance& advance) {
  const Options& options = round.options;
  if (options.in_place && document.has_other_pages())
    throw RunError("--page with --in-place would lose its other pages; write to another file with -o");
  if (options.verify || options.strict) output.hold_back();
  try {
    engine.with_memory([&](MemoryLease& memory) {
      Context context = engine.context(memory);
      if (!memory.is_rehearsal()) {
        context.advance = advance;
        return act(context, round, job, document, output, outcome);
      }
      OutputFile nowhere(open_scratch_file());
      Outcome unused;
      act(context, round, job, document, nowhere, unused);
    });
  } catch (const RunError&) {
    document.file().check_unchanged();  // a file that is being rewritten also looks damaged
    throw;
  }
  document.file().check_unchanged();
  for (const std::shared_ptr<SideFile>& side : options.side_files) side->check_unchanged();
  if (round.action == Action::filter) output.seal();
}

Outcome perform_here(Engine& engine, const Round& round, const Job& job, const Advance& advance) {
  return attempt([&](Outcome& outcome) {
    if (!job.error.empty()) throw RunError(job.error);
    const Options& options = round.options;
    const Document document(job.input, options.file.page);
    OutputFile output(job.output, options.in_place);
    perform(engine, round, job, document, output, outcome, advance);
    if (round.action == Action::filter) round.commit(job, document.file().identity(), output);
  });
}

Executor local_executor(Engine& engine) {
  return [&engine](const Round& round) {
    Progress progress(round.jobs.size(), round.options.quiet);
    engine.files = round.jobs.size();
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

BatchStatistics reduce_batch(const Options& options, std::span<const Job> jobs, const Executor& executor) {
  Recipe recipe = options.recipe;
  // A lone file finds its own, and so may be a pipe, which can be opened only once.
  for (std::optional<BatchQuestion> question; jobs.size() > 1 && (question = recipe.batch_question());) {
    std::mutex mutex;
    Statistic all;
    executor({options,
              Action::reduce_for_batch,
              pointers_to(jobs),
              recipe.batch,
              {},
              [&](std::size_t, const Outcome& outcome) {
                const std::scoped_lock lock(mutex);
                if (!outcome.failed()) all.merge(outcome.statistic);
              }});
    question->add_answer(all, recipe.batch);
  }
  return recipe.batch;
}

}  // namespace imgfilt
