#include <map>
#include <mutex>

#include "cli/batch/task.h"
#include "cli/commands/commands.h"
#include "cli/report/json.h"
#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

std::string describe_sample(std::optional<double> value) {
  return value ? fmt::format("{}", static_cast<float>(*value)) : "none";
}

void print_maximum(const Options& options, const Job& job, const Outcome& outcome) {
  if (options.json) print_result(maximum_json(job.input, outcome));
  if (outcome.failed()) return print_error(about(job.input, outcome.error));
  if (options.json) return;
  const Statistic& found = outcome.found.statistic;
  std::string line = about(job.input, describe_sample(found.of_color()));
  if (found.format.channels() > 1) {
    line += fmt::format(" ({}", name_of(found.format.color));
    for (const auto& value : found.channels) line += " " + describe_sample(value);
    line += ")";
  }
  print_result(printable(line) + "\n");
}

void print_summary(const Options& options, const Job& job, const Outcome& outcome) {
  if (options.json) print_result(summary_json(job.input, outcome));
  if (outcome.failed()) return print_error(about(job.input, outcome.error));
  if (options.json) return;
  const PixelFormat format = outcome.found.summary.format;
  constexpr std::string_view kRow = "  {:<7} {:>8} {:>8} {:>8} {:>8} {:>8} {:>9} {:>9} {:>10}\n";
  std::string text =
      printable(about(job.input, fmt::format("{} {}", name_of(format.color), name_of(format.type)))) + "\n";
  text += fmt::format(kRow, "channel", "min", "1%", "median", "99%", "max", "mean", "stddev", "count");
  const auto shown = [](double value) { return std::isnan(value) ? "none" : fmt::format("{:.6g}", value); };
  for (int index = 0; const ChannelSummary& channel : outcome.found.summary.channels) {
    const auto [low, median, high] = channel.percentiles;
    text += fmt::format(kRow, fmt::format("c{}", index++), shown(channel.least), shown(low), shown(median),
                        shown(high), shown(channel.greatest), shown(channel.mean), shown(channel.deviation),
                        channel.count);
  }
  print_result(text);
}

ExitCode measure_files(const Options& options, Engine& engine) {
  engine.check_backend();
  std::vector<Job> all;
  for (const Input& input : find_inputs(options).inputs) all.push_back({input.path, "", input.error});
  const Executor executor = local_executor(engine);
  const BatchStatistics statistics = reduce_batch(options, all, executor);
  const std::vector<const Job*> jobs = pointers_to(shard_of(all, options.shard));

  ExitCode code = ExitCode::done;
  std::mutex mutex;
  std::map<std::size_t, Outcome> early;  // lines come in the order of the inputs
  std::size_t printed = 0;
  const bool is_max = options.command == Command::max;
  executor({options,
            is_max ? Action::find_maximum : Action::summarize,
            jobs,
            statistics,
            {},
            [&](std::size_t index, const Outcome& outcome) {
              const std::scoped_lock lock(mutex);
              if (outcome.failed())
                code = std::max(code,
                                outcome.status == Status::mismatch ? ExitCode::mismatch : ExitCode::failed);
              for (early[index] = outcome; early.contains(printed); early.erase(printed++))
                (is_max ? print_maximum : print_summary)(options, *jobs[printed], early[printed]);
            }});
  return code;
}

}  // namespace

ExitCode run_measure(const Options& options) {
  Engine engine(engine_settings(options));
  return engine.pool.run([&] { return measure_files(options, engine); });
}

}  // namespace imgfilt
