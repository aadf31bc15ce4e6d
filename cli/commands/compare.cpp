#include "backends/factories.h"
#include "cli/batch/plan.h"
#include "cli/commands/commands.h"
#include "cli/report/comparison.h"
#include "cli/report/json.h"
#include "cli/terminal/console.h"
#include "cli/terminal/progress.h"
#include "core/filters/catalogue.h"

namespace imgfilt {
namespace {

struct Noise final : RowSource {
  explicit Noise(const Shape& shape) : size(shape) {}

  Shape shape() const override { return size; }
  void read(Band band) override { fill_with_noise(band, 1); }

  Shape size;
};

class Comparer {
 public:
  Comparer(const Options& options, Engine& engine)
      : engine_(engine), options_(options), recipe_(options.recipe), plan_(options.timing) {
    if (recipe_.filters.empty()) recipe_.filters.push_back(parse_filter("emboss"));
    std::vector<std::string> names = options_.backends;
    if (names.empty()) names.assign(kBackendNames.begin(), kBackendNames.end());
    for (const std::string& name : names) {
      const BackendStatus status = engine.status_of(name);
      name == "tbb" && options.threads.size() > 1 ? add_thread_counts(status) : backends_.push_back({status});
      if (!status.available && !options_.backends.empty()) fail(status.refusal());
    }
  }

  ExitCode run() {
    check_option_files_are_spared(options_, std::array{Job{.output = options_.chart}});
    const bool has_files = !options_.inputs.empty() || options_.files_from;
    Comparison result = has_files ? compare_files() : compare_noise();
    if (result.copy.times.empty()) {
      if (options_.json) print_result(comparison_json(result));
      return ExitCode::failed;
    }
    for (const Filter& filter : recipe_.filters)
      result.chain += (result.chain.empty() ? "" : ", ") + filter.text;
    print_result(options_.json ? comparison_json(result) : comparison_table(result));
    if (!options_.chart.empty()) save_chart(result);
    if (result.differences.empty()) return code_;
    print_error("backends disagree: " + result.differences[0]);
    return ExitCode::mismatch;
  }

 private:
  void add_thread_counts(BackendStatus status) {
    for (const int count : options_.threads) {
      BackendSettings settings = engine_.settings.backends;
      settings.threads = std::min(count, settings.threads);
      status.backend = own_backends_.emplace_back(make_tbb_backend(settings)).get();
      status.detail = status.backend->device();
      backends_.push_back({status, settings.threads});
    }
  }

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

  Comparison compare_noise() {
    const Shape shape = shape_without_file(options_);
    Comparison result;
    engine_.with_memory([&](MemoryLease& memory) {
      memory.admit(shape.width, shape.height);
      Noise noise(shape);
      result = compare_backends(backends_, recipe_, noise, memory, plan_, engine_.threads(),
                                facts_of({shape}, options_.file));
    });
    return result;
  }

  Comparison compare_file(const Input& input) {
    Comparison result;
    const Outcome outcome = attempt([&](Outcome&) {
      if (!input.error.empty()) throw RunError(input.error);
      const Document document(input.path, options_.file.page);
      engine_.with_memory([&](MemoryLease& memory) {
        const Stack stack(document, options_.file.arrangement, memory);
        PlaneReader picture({stack.plane(options_.file.page.value_or(1) - 1)}, memory,
                            {options_.file.keeps_indices});
        result = compare_backends(backends_, recipe_, picture, memory, plan_, engine_.threads(),
                                  facts_of(picture.header(), options_.file));
      });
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
    for (std::size_t index = 0; index < backends_.size(); ++index) {
      BackendRun& run = all.backends.emplace_back(backends_[index]);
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
  Recipe recipe_;
  MeasurePlan plan_;
  std::vector<BackendRun> backends_;  // with no times yet
  std::vector<std::unique_ptr<Backend>> own_backends_;
  ExitCode code_ = ExitCode::done;
};

}  // namespace

ExitCode run_compare(const Options& options) {
  Engine engine(engine_settings(options));
  return engine.pool.run([&] { return Comparer(options, engine).run(); });
}

}  // namespace imgfilt
