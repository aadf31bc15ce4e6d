#include <map>
#include <mutex>

#include "cli/batch/stack.h"
#include "cli/commands/commands.h"
#include "cli/report/json.h"
#include "cli/report/object_report.h"
#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

std::string describe_sample(std::optional<double> value) {
  if (!value) return "none";
  const auto narrow = static_cast<float>(*value);
  return narrow == *value && std::fabs(narrow) <= 0x1p24 ? fmt::to_string(narrow) : fmt::to_string(*value);
}

std::string describe_maximum(const std::string& input, const Statistic& found) {
  std::string line = about(input, describe_sample(found.of_color()));
  if (found.format.channels() > 1) {
    line += fmt::format(" ({}", name_of(found.format.color));
    for (const auto& value : found.channels) line += " " + describe_sample(value);
    line += ")";
  }
  return printable(line) + "\n";
}

std::string describe_summary(const std::string& input, const Findings& found) {
  const PixelFormat format = found.summary.format;
  constexpr std::string_view kRow = "  {:<7} {:>8} {:>8} {:>8} {:>8} {:>8} {:>9} {:>9} {:>10}\n";
  std::string text =
      printable(about(input, fmt::format("{} {}", name_of(format.color), name_of(format.type)))) + "\n";
  text += fmt::format(kRow, "channel", "min", "1%", "median", "99%", "max", "mean", "stddev", "count");
  const auto shown = [](double value) { return std::isnan(value) ? "none" : fmt::format("{:.6g}", value); };
  for (int index = 0; const ChannelSummary& channel : found.summary.channels) {
    const auto [low, median, high] = channel.percentiles;
    text += fmt::format(kRow, fmt::format("c{}", index++), shown(channel.least), shown(low), shown(median),
                        shown(high), shown(channel.greatest), shown(channel.mean), shown(channel.deviation),
                        channel.count);
  }
  return text;
}

void print_outcome(const Options& options, const std::string& input, const Outcome& outcome) {
  const bool is_max = options.command == Command::max;
  if (options.json) print_result(is_max ? maximum_json(input, outcome) : summary_json(input, outcome));
  if (outcome.failed()) return print_error(about(input, outcome.error));
  if (options.json) return;
  print_result(is_max ? describe_maximum(input, outcome.found.statistic)
                      : describe_summary(input, outcome.found));
}

}  // namespace

ExitCode measure_files(const Options& options, Engine& engine, const Executor& executor) {
  engine.check_backend();
  std::vector<Job> all;
  for (const Input& input : options.stack ? std::vector{options.stacked[0]} : find_inputs(options).inputs)
    all.push_back({input.path, "", input.error, input.is_regular});
  std::optional<ObjectReport> objects;
  if (options.command == Command::measure) objects.emplace(options, all);

  const std::vector<const Job*> jobs = pointers_to(own_jobs(options, all));
  ExitCode code = ExitCode::done;
  std::mutex mutex;
  std::map<std::size_t, Outcome> early;  // lines come in the order of the inputs
  std::size_t printed = 0;
  const auto done = [&](std::size_t index, const Outcome& outcome) {
    const std::scoped_lock lock(mutex);
    if (outcome.failed())
      code = std::max(code, outcome.status == Status::mismatch ? ExitCode::mismatch : ExitCode::failed);
    for (early[index] = outcome; early.contains(printed); early.erase(printed++))
      objects ? objects->add(jobs[printed]->input, std::move(early[printed]))
              : print_outcome(options, jobs[printed]->input, early[printed]);
  };
  const Action action = objects                           ? Action::measure_objects
                        : options.command == Command::max ? Action::find_maximum
                                                          : Action::summarize;
  return engine.pool.run([&] {
    executor({options, action, jobs, reduce_batch(options, all, executor), {}, done});
    if (objects) objects->close();
    return code;
  });
}

ExitCode run_measure(const Options& options) {
  Engine engine(engine_settings(options));
  return measure_files(with_slices(options), engine, local_executor(engine));
}

}  // namespace imgfilt
