#include "cli/batch/journal.h"
#include "cli/batch/run_lock.h"
#include "cli/batch/stack.h"
#include "cli/cluster/ranks.h"
#include "cli/commands/commands.h"
#include "cli/report/batch_report.h"
#include "cli/report/json.h"
#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

/// If the process were killed after removing its journal, the run would look failed but could not be resumed.
/// So the journal is removed last of all, after slow clean-up such as CUDA's.
struct AtExit {
  ~AtExit() {
    if (action) action();
  }
  std::function<void()> action;
} at_exit;

/// Several tasks started without MPI or shards would each filter every file.
void check_lone_task(const Options& options) {
  const int tasks = launched_tasks();
  if (tasks == 1 || options.shard.is_given) return;
  if (options.in_place) {
    throw UsageError(
        "{} tasks were started together, and each would filter every file in place; add --mpi or --shard "
        "I/N, or --shard 1/1 if each has files of its own",
        tasks);
  }
  if (!options.quiet && (options.recursive || options.output.ends_with('/'))) {
    print_warning(fmt::format(
        "{} tasks were started without --mpi, so every rank filters every file that it is given", tasks));
  }
}

void check_world(const Transport& transport) {
  const int tasks = launched_tasks();
  if (tasks == 1 || transport.ranks() > 1) return;
  throw UsageError(
      "{} tasks were started, but MPI has not joined them, so each would filter every file; use srun "
      "--mpi=pmix (Open MPI) or --mpi=pmi2 (MPICH), or the mpirun of the MPI that imgfilt was built with",
      tasks);
}

void warn_of_idle_cores(const Options& options, const HostShare& share) {
  const int cores = cores_of_mpirun().value_or(0);
  if (options.quiet || share.cores_of_all >= cores) return;
  print_warning(fmt::format(
      "mpirun has bound this host's ranks to {} of its {} cores; add --bind-to none to use them all",
      share.cores_of_all, cores));
}

class FilterRun {
 public:
  explicit FilterRun(const Options& options)
      : options_(options),
        plan_(make_plan(options)),
        lock_(lock_if(options.in_place, shard_of(plan_.jobs, options.shard))),
        bare_folders_(plan_.jobs),
        journal_(options, plan_, bare_folders_) {
    if (!options.in_place) {
      if (!options.stack)
        drop_own_outputs(plan_.jobs, [&](const std::string& path) { return journal_.is_own_output(path); });
      check_collisions(plan_.jobs);
    }
    check_option_files_are_spared(options, plan_.jobs);
    jobs_ = is_divided() ? plan_.jobs : own_jobs(options, plan_.jobs);
    if (options.in_place && options.shard.count > 1 && options.recipe.batch_question()) {
      throw UsageError("{} reads every shard's files, so it cannot go with --shard and --in-place",
                       options.recipe.filters[options.recipe.batch_question().value().filter].text);
    }
  }

  std::span<const Job> jobs() const { return jobs_; }
  bool is_divided() const { return divides_image(options_, plan_.jobs); }
  bool writes_slices() const { return options_.stack && plan_.is_batch; }

  ExitCode run(Engine& engine, const Executor& executor) {
    return engine.pool.run([&] {
      engine.check_backend();
      return options_.dry_run ? list_plan(executor) : filter(executor);
    });
  }

 private:
  std::optional<RunLock> lock_if(bool is_time, std::span<const Job> jobs) const {
    if (!is_time || options_.dry_run) return std::nullopt;
    return std::optional<RunLock>(std::in_place, options_, plan_, jobs);
  }

  /// Empty if the job is to be done.
  std::optional<Outcome> settle(const Job& job) {
    return options_.no_clobber && would_clobber(job) ? Outcome{Status::skipped} : journal_.settle(job);
  }

  BatchStatistics settle_statistics(const Executor& executor) {
    std::optional<BatchStatistics> statistics = journal_.statistics_in_use(plan_.jobs);
    // A stack is one input, which finds its own statistics.
    if (!statistics)
      statistics = options_.stack ? BatchStatistics() : reduce_batch(options_, plan_.jobs, executor);
    journal_.set_statistics(*statistics);
    return *statistics;
  }

  ExitCode list_plan(const Executor& executor) {
    if (options_.resume) settle_statistics(executor);
    ExitCode code = ExitCode::done;
    for (const Job& job : jobs_) {
      const std::optional<Outcome> settled = settle(job);
      if (settled && !settled->failed()) continue;
      std::string error = settled ? settled->error : job.error;
      if (error.empty() && job.input != kStandardStream && !FileIdentity::of(job.input))
        error = "there is no such file";
      if (options_.json) print_result(planned_json({job.input, job.output, error}));
      if (!error.empty()) {
        print_error(about(job.input, error));
        code = ExitCode::failed;
      } else if (!options_.json) {
        print_result(printable(job.input + " -> " + job.output) + "\n");
      }
    }
    return code;
  }

  ExitCode filter(const Executor& executor) {
    const bool is_shard_of_image = is_divided() && !options_.mpi;
    Peers shards(options_.shard.index, options_.shard.count);
    const std::optional<RunLock> lock = lock_if(!options_.in_place && !is_shard_of_image, jobs_);
    BatchReport report(options_, plan_.is_batch);
    if (options_.resume) remove_leftovers(jobs_, bare_folders_);
    const BatchStatistics statistics = settle_statistics(executor);
    std::vector<std::pair<const Job*, std::string>> settled;  // with the error of one that fails
    std::vector<const Job*> pending;
    for (const Job& job : jobs_) {
      if (std::optional<Outcome> outcome = settle(job)) {
        settled.emplace_back(&job, std::move(outcome->error));
      } else {
        pending.push_back(&job);
      }
    }
    for (const auto& [job, error] : settled)
      report.add(*job, {error.empty() ? Status::skipped : Status::failed, error});
    executor({options_, Action::filter, pending, statistics,
              [&](const Job& job, const FileIdentity& input, OutputFile& output) {
                if (is_shard_of_image && output.temporary_path().empty() && !options_.quiet)
                  print_note(fmt::format(
                      "part {} of {} is done; {} is complete once all parts have run with the same options",
                      shards.index + 1, shards.count, job.output));
                journal_.commit(job, input, output);
              },
              [&](std::size_t index, const Outcome& outcome) { report.add(*pending[index], outcome); },
              &bare_folders_, is_shard_of_image ? &shards : nullptr});
    const ExitCode code = report.close();
    if (code == ExitCode::done) at_exit.action = journal_.finish(jobs_);
    return code;
  }

  const Options& options_;
  BatchPlan plan_;
  std::span<const Job> jobs_;  // this shard's
  /// In place, the lock is taken before the journals are read, since another run could still change them.
  /// Otherwise it is taken later, because the journals decide which outputs there are.
  std::optional<RunLock> lock_;
  BareFolders bare_folders_;
  Journal journal_;
};

}  // namespace

ExitCode run_filter(const Options& options) {
  check_lone_task(options);
  Engine engine(engine_settings(options));
  const Options complete = with_slices(options);
  FilterRun run(complete);
  return run.run(engine, run.writes_slices() ? slice_executor(engine, run.jobs()) : local_executor(engine));
}

ExitCode run_on_cluster(const std::function<Options(KernelFiles)>& parse) {
  Transport& transport = start_transport();
  if (transport.rank() != 0) {
    serve_as_worker(transport, parse);
    transport.finish();
    return ExitCode::done;
  }
  const ExitCode code = report_failure([&] {
    Coordinator coordinator(transport);
    const Options options = parse({});
    check_world(transport);
    warn_of_idle_cores(options, transport.host_share());
    Engine engine(engine_settings(options, transport.host_share()));
    std::optional<FilterRun> run;
    if (options.command == Command::filter) run.emplace(options);
    coordinator.start_workers(options);
    const Executor executor = [&](const Round& round) {
      const bool is_divided = round.jobs.size() == 1 && divides_image(options, {round.jobs[0], 1});
      is_divided ? coordinator.run_in_parts(engine, round) : coordinator.run(engine, round);
    };
    return run ? run->run(engine, executor) : measure_files(options, engine, executor);
  });
  transport.finish();
  return code;
}

}  // namespace imgfilt
