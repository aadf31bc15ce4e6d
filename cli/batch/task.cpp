#include "cli/batch/task.h"

#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"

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

}  // namespace

void perform(Engine& engine, const Round& round, const Job& job, const Document& document, OutputFile& output,
             Outcome& outcome, const Advance& advance) {
  const Options& options = round.options;
  if (options.in_place && document.has_other_pages())
    throw RunError("--page with --in-place would lose its other pages; write to another file with -o");
  if (options.verify || options.strict) output.spool_until_sealed();
  Task task{round.action,    options.recipe,
            options.file,    output_extension(options, job),
            keeps_name(job), [&](const Loss& loss) { take_loss(options, loss, outcome.warnings); },
            advance,         round.stop,
            round.peers};
  task.recipe.batch = round.statistics;
  std::optional<Document> intensities;
  const FileSettings of_intensities{.arrangement = {.axes = options.file.arrangement.axes}};
  if (!options.intensity.empty() && round.action == Action::measure_objects) {
    try {
      task.intensities.emplace(&intensities.emplace(InputFile(options.intensity), std::nullopt),
                               &of_intensities);
    } catch (const RunError& error) {
      throw RunError(about(options.intensity, error.what()), error.hint);
    }
  }
  // A part of a store is only worth keeping for a run that would make the same bytes.
  const FileIdentity& input = document.file().identity();
  if (has_store_name(job.output))
    output.store_work = {
        stable_hash(fmt::format("{} {} {} {} {} {}", IMGFILT_VERSION, options.fingerprint,
                                fmt::join(round.statistics, " "), input.inode, input.size, input.changed_ns)),
        {job.input},
        options.resume};
  for (const std::shared_ptr<SideFile>& side : options.side_files)
    output.store_work.inputs.push_back(side->path);
  outcome.found = perform(engine, task, document, output);
  if (round.peers == nullptr) return;
  round.peers->pool(
      outcome.warnings, [](std::vector<std::string>& all, const std::vector<std::string>& more) {
        std::ranges::copy_if(more, std::back_inserter(all),
                             [&](const std::string& one) { return std::ranges::count(all, one) == 0; });
      });
}

Outcome perform_here(Engine& engine, const Round& round, const Job& job, const Advance& advance) {
  return attempt([&](Outcome& outcome) {
    if (!job.error.empty()) throw RunError(job.error);
    const Options& options = round.options;
    const bool is_bare = round.bare_folders != nullptr && round.bare_folders->hold(job.input);
    const Document document(InputFile(job.input), options.file.page,
                            is_bare ? std::optional(SideFiles()) : std::nullopt);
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

std::span<const Job> own_jobs(const Options& options, const std::vector<Job>& all) {
  const std::span<const Job> own = shard_of(all, options.shard);
  if (own.empty() && !all.empty() && !options.quiet)
    print_warning(fmt::format("shard {} has nothing to do, since there {}{}", options.shard.index + 1,
                              all.size() == 1 ? "is one input" : fmt::format("are {} inputs", all.size()),
                              all.size() == 1 && options.command == Command::filter
                                  ? "; shards divide one image if the output is Zarr"
                                  : ""));
  return own;
}

std::vector<const Job*> pointers_to(std::span<const Job> jobs) {
  std::vector<const Job*> pointers;
  for (const Job& job : jobs) pointers.push_back(&job);
  return pointers;
}

BatchStatistics reduce_batch(const Options& options, std::span<const Job> jobs, const Executor& executor) {
  // A lone file finds its own statistics, so that it may be a pipe, which can be opened only once.
  if (jobs.size() <= 1) return {};
  return gather_batch_statistics(options.recipe, [&](const BatchStatistics& known, const MergeAnswer& merge) {
    const auto done = [&](std::size_t /*index*/, const Outcome& outcome) {
      if (!outcome.failed()) merge(outcome.found.statistic);
    };
    executor({options, Action::reduce_for_batch, pointers_to(jobs), known, {}, done});
  });
}

}  // namespace imgfilt
