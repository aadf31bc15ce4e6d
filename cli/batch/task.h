#pragma once

#include "backends/engine.h"
#include "cli/batch/bare_folders.h"
#include "cli/batch/outcome.h"
#include "cli/batch/plan.h"

namespace imgfilt {

/// One action on each of several files. The calls may come from several threads at once.
struct Round {
  const Options& options;
  Action action;
  std::span<const Job* const> jobs;
  const BatchStatistics& statistics;
  /// Gets each sealed output, to commit it. What it throws fails that file.
  std::function<void(const Job&, const FileIdentity& input, OutputFile&)> commit;
  /// `index` is the job's place in the round.
  std::function<void(std::size_t index, const Outcome&)> done;
  BareFolders* bare_folders = nullptr;
  Peers* peers = nullptr;  // set if this process does a part of the only job
  std::stop_token stop;
};

/// What runs the rounds: this process's threads, or all ranks of a cluster.
using Executor = std::function<void(const Round&)>;

Executor local_executor(Engine& engine);

using Advance = std::function<void(double fraction_of_file)>;

/// Does the round's action on an open input, up to sealing the output.
void perform(Engine& engine, const Round& round, const Job& job, const Document& document, OutputFile& output,
             Outcome& outcome, const Advance& advance = {});

/// One job of a round, from opening its input to committing its output.
Outcome perform_here(Engine& engine, const Round& round, const Job& job, const Advance& advance = {});

/// The jobs of this shard. It warns if there are none.
std::span<const Job> own_jobs(const Options& options, const std::vector<Job>& all);

std::vector<const Job*> pointers_to(std::span<const Job> jobs);

/// A round for each filter that needs a statistic of the whole batch. Files that fail here are left to fail
/// again, and be reported then.
BatchStatistics reduce_batch(const Options& options, std::span<const Job> jobs, const Executor& executor);

/// Calls `work` for each index in turn, up to `workers` at a time. A thread with no file left to start helps
/// with the strips of those in progress. Work that throws MemoryBusy is tried again beside fewer others.
void run_side_by_side(std::size_t count, int workers, const std::function<void(std::size_t index)>& work);

}  // namespace imgfilt
