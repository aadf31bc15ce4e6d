#include <algorithm>

#include "cli/batch/inputs.h"
#include "cli/commands/commands.h"
#include "cli/job/contest.h"
#include "cli/job/engine.h"
#include "cli/report/chart.h"
#include "cli/report/comparison.h"
#include "cli/report/json.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"
#include "core/error.h"
#include "core/filters/filter_parser.h"
#include "core/formats/document.h"
#include "core/image/noise.h"

namespace imgfilt {
namespace {

class Comparer {
 public:
  explicit Comparer(Engine& engine)
      : engine_(engine), options_(engine.options()), filters_(options_.filters), plan_(options_.timing) {
    if (filters_.empty()) filters_.push_back(parse_filter("emboss"));
    std::vector<std::string> names = options_.backends;
    if (names.empty()) names.assign(kBackendNames.begin(), kBackendNames.end());
    for (const std::string& name : names) {
      const BackendStatus status = engine.status_of(name);
      contestants_.push_back({status, status.available ? &engine.backend_named(name) : nullptr});
      if (status.available || options_.backends.empty()) continue;
      fail(status.refusal());
    }
  }

  ExitCode run() {
    const bool has_files = !options_.inputs.empty() || options_.files_from;
    Comparison result = has_files ? compare_files() : compare_noise();
    if (result.copy.times.empty()) {
      if (options_.json) print_result(comparison_json(result));
      return ExitCode::failed;
    }
    for (const Filter& filter : filters_) result.chain += (result.chain.empty() ? "" : ", ") + filter.text;
    print_result(options_.json ? comparison_json(result) : comparison_table(result));
    if (!options_.chart.empty()) save_chart(result);
    if (result.differences.empty()) return code_;
    print_error("backends disagree: " + result.differences[0]);
    return ExitCode::mismatch;
  }

 private:
  void fail(const std::string& message) {
    print_error(message);
    code_ = ExitCode::failed;
  }

  void save_chart(const Comparison& result) {
    const Outcome outcome = attempt([&](Outcome&) {
      OutputFile file(options_.chart);
      file.write(comparison_chart(result));
      file.seal();
      file.commit();
    });
    if (outcome.failed()) fail(outcome.error);
  }

  void check_chart_is_no_input(const std::vector<Input>& inputs) const {
    const auto chart = FileIdentity::of(options_.chart);
    for (const Input& input : chart ? inputs : std::vector<Input>()) {
      if (FileIdentity::of(input.path).value_or(FileIdentity()).place() != chart->place()) continue;
      throw UsageError("the chart {} is also the input {}; choose another name", options_.chart, input.path);
    }
  }

  Comparison compare(const Shape& shape, MemoryLease& memory, const std::function<void(Band)>& fill) {
    const Graph chain = build_graph(filters_, options_.chain, shape);
    memory.take(contest_bytes(chain), "compare holds whole images, and");
    Image image(shape);
    fill(image.band());
    return hold_contest(contestants_, chain, image.band(), plan_, engine_.threads());
  }

  Comparison compare_noise() {
    const Shape shape = options_.noise.value_or(kUsualShape);
    MemoryLease memory(engine_.budget());
    memory.admit(shape.width, shape.height);
    return compare(shape, memory, [](Band band) { fill_with_noise(band, 1); });
  }

  Comparison compare_file(const Input& input) {
    Comparison result;
    const Outcome outcome = attempt([&](Outcome&) {
      if (!input.error.empty()) throw RunError(input.error);
      const Document document(input.path, options_.page);
      MemoryLease memory(engine_.budget());
      Picture picture(document, document.pages()[0], memory);
      result = compare(picture.shape(), memory, [&](Band band) { picture.read(band); });
    });
    result.path = input.path;
    result.error = outcome.error;
    if (outcome.failed()) fail(about(input.path, outcome.error));
    return result;
  }

  Comparison compare_files() {
    constexpr int kRunsAmongMany = 3;
    const std::vector<Input> inputs = find_inputs(options_).inputs;

    check_chart_is_no_input(inputs);
    if (inputs.size() == 1) return compare_file(inputs[0]);
    plan_.runs = plan_.runs.value_or(kRunsAmongMany);
    Progress progress(inputs.size(), options_.quiet);
    Comparison all;
    for (const Input& input : inputs) {
      const Comparison& file = all.files.emplace_back(compare_file(input));
      for (const std::string& difference : file.differences)
        all.differences.push_back(about(file.path, difference));
      progress.finish_file(1);
    }
    all.copy = over_files(all, [](const Comparison& file) { return file.copy; });
    for (std::size_t index = 0; index < contestants_.size(); ++index) {
      BackendRun& run = all.backends.emplace_back(BackendRun{contestants_[index].status});
      if (!run.status.available) continue;
      run.filter = over_files(all, [&](const Comparison& file) { return file.backends[index].filter; });
      run.max = over_files(all, [&](const Comparison& file) { return file.backends[index].max; });
    }
    return all;
  }

  static Measurement over_files(const Comparison& all,
                                const std::function<Measurement(const Comparison&)>& pick) {
    std::vector<Phases> medians;
    for (const Comparison& file : all.files) {
      if (file.error.empty()) medians.push_back(pick(file).median_run);
    }
    return medians.empty() ? Measurement() : summarize(medians);
  }

  Engine& engine_;
  const Options& options_;
  std::vector<Filter> filters_;
  MeasurePlan plan_;
  std::vector<Contestant> contestants_;
  ExitCode code_ = ExitCode::done;
};

}  // namespace

ExitCode run_compare(const Options& options) {
  Engine engine(options);
  return engine.run([&] { return Comparer(engine).run(); });
}

}  // namespace imgfilt
