#include <fmt/format.h>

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

void print_peak(const Options& options, const Job& job, const Outcome& outcome) {
  if (options.json) print_result(maximum_json(job.input, outcome));
  if (outcome.failed()) return print_error(about(job.input, outcome.error));
  if (options.json) return;
  const Peak& peak = outcome.peak;
  std::string line = about(job.input, describe_sample(peak.of_color));
  if (peak.format.channels() > 1) {
    line += fmt::format(" ({}", name_of(peak.format.color));
    for (const auto& value : std::span(peak.maximum.channels).first(peak.format.channels())) {
      line += " " + describe_sample(value);
    }
    line += ")";
  }
  print_result(printable(line) + "\n");
}

ExitCode find_peaks(Engine& engine) {
  const Options& options = engine.options();
  engine.check_backend();
  std::vector<Job> all;
  for (const Input& input : find_inputs(options).inputs) all.push_back({input.path, "", input.error});
  const Executor executor = local_executor(engine);
  const BatchMaxima maxima = find_batch_maxima(options, all, executor);
  const std::vector<const Job*> jobs = pointers_to(shard_of(all, options.shard));

  ExitCode code = ExitCode::done;
  std::mutex mutex;
  std::map<std::size_t, Outcome> early;  // lines come in the order of the inputs
  std::size_t printed = 0;
  executor({Action::find_peak, jobs, maxima, {}, [&](std::size_t index, const Outcome& outcome) {
              const std::scoped_lock lock(mutex);
              if (outcome.failed()) {
                code = std::max(code,
                                outcome.status == Status::mismatch ? ExitCode::mismatch : ExitCode::failed);
              }
              for (early[index] = outcome; early.contains(printed); early.erase(printed++)) {
                print_peak(options, *jobs[printed], early[printed]);
              }
            }});
  return code;
}

}  // namespace

ExitCode run_max(const Options& options) {
  Engine engine(options);
  return engine.run([&] { return find_peaks(engine); });
}

}  // namespace imgfilt
