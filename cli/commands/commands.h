#pragma once

#include "cli/batch/task.h"
#include "cli/options/options.h"

namespace imgfilt {

ExitCode run_filter(const Options& options);
/// Filtering or measuring with `--mpi`. Only rank 0 reports a wrong command line, so that is read once MPI
/// has started.
ExitCode run_on_cluster(const std::function<Options(KernelFiles)>& parse);
ExitCode run_compare(const Options& options);
/// `max`, `stats` or `measure`.
ExitCode run_measure(const Options& options);
ExitCode measure_files(const Options& options, Engine& engine, const Executor& executor);
ExitCode run_info(const Options& options);
ExitCode run_explain(const Options& options);
ExitCode list_backends(const Options& options);

/// What `compare` and `explain` work on when they are given neither a file nor a size.
inline constexpr Shape kUsualShape{1920, 1080, {SampleType::u8, Color::rgb}};
/// The shape to work on without a file. Throws a UsageError if the filters do not suit it.
Shape shape_without_file(const Options& options);

}  // namespace imgfilt
