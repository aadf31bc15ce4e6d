#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "cli/batch/plan.h"
#include "cli/job/file_job.h"

namespace imgfilt {

enum class Action : std::uint8_t { filter, find_peak, find_batch_maximum };

/// One action on each of several files. The calls may come from several threads at once.
struct Round {
  Action action;
  std::span<const Job* const> jobs;
  const BatchMaxima& maxima;
  /// Gets each sealed output, to commit it. What it throws fails that file.
  std::function<void(const Job&, const FileIdentity& input, OutputFile&)> commit;
  /// `index` is the job's place in the round.
  std::function<void(std::size_t index, const Outcome&)> done;
};

/// Whoever does the rounds: this process's threads, or all ranks of a cluster.
using Executor = std::function<void(const Round&)>;

Executor local_executor(Engine& engine);

/// Does the action, up to sealing the output. A maximum is left in the outcome's peak.
void perform(Engine& engine, Action action, const BatchMaxima& maxima, const Job& job,
             const Document& document, OutputFile& output, Outcome& outcome,
             const FileJob::Advance& advance = {});

/// One job of a round, from opening its input to committing its output.
Outcome perform_here(Engine& engine, const Round& round, const Job& job,
                     const FileJob::Advance& advance = {});

std::vector<const Job*> pointers_to(std::span<const Job> jobs);

/// A round for each `normalize:batch`. Files that fail here are left to fail again, and be reported then.
BatchMaxima find_batch_maxima(const Options& options, std::span<const Job> jobs, const Executor& executor);

}  // namespace imgfilt
