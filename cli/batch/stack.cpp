#include "cli/batch/stack.h"

#include <map>

#include "cli/terminal/progress.h"
#include "cli/terminal/wording.h"
#include "core/io/store_folder.h"

namespace imgfilt {
namespace {

/// A text that sorts as the path does if each run of digits counts as a number.
std::string natural_key(std::string_view path) {
  constexpr std::string_view kDigits = "0123456789";
  std::string key;
  while (!path.empty()) {
    const std::size_t digits = std::min(path.find_first_not_of(kDigits), path.size());
    const std::string_view number =
        path.substr(0, digits).substr(std::min(path.find_first_not_of('0'), digits));
    key += digits > 0 ? fmt::format("{:04}{}", number.size(), number) : std::string(1, path[0]);
    path.remove_prefix(std::max<std::size_t>(digits, 1));
  }
  return key;
}

/// Commits and reports each slice as soon as it is whole, so that a run that stops can be resumed.
class SliceFiles final : public SliceOutputs {
 public:
  SliceFiles(const Round& round, std::span<const Job> all) : round_(round), all_(all) {
    for (std::size_t index = 0; index < round.jobs.size(); ++index)
      pending[round.jobs[index] - all.data()] = index;
  }

  bool wants(std::size_t slice) const override { return pending.contains(slice); }

  Target open(std::size_t slice) override {
    const Job& job = all_[slice];
    input_ = FileIdentity::of(job.input).value_or(FileIdentity());
    return {output_.emplace(job.output), output_extension(round_.options, job), keeps_name(job)};
  }

  void close(std::size_t slice) override {
    OutputFile& output = output_.value();
    output.seal();
    round_.commit(all_[slice], input_, output);
    round_.done(pending.extract(slice).mapped(),
                {.warnings = std::exchange(outcome.warnings, {}), .seconds = clock_.seconds()});
    clock_ = {};
  }

  std::map<std::size_t, std::size_t> pending;  // by slice, the places of the unfinished jobs in the round
  Outcome outcome;                             // collects the warnings of the slice in progress

 private:
  const Round& round_;
  std::span<const Job> all_;
  std::optional<OutputFile> output_;
  FileIdentity input_;
  Stopwatch clock_;
};

}  // namespace

Options with_slices(Options options) {
  if (!options.stack) return options;
  std::vector<Input>& inputs = options.stacked = find_inputs(options).inputs;
  std::ranges::stable_sort(inputs, {}, [](const Input& input) { return natural_key(input.path); });
  if (inputs.empty()) throw RunError("--stack has no inputs");
  for (const Input& input : inputs) {
    if (input.path == kStandardStream) throw UsageError("--stack takes files, and not standard input");
    if (!input.error.empty()) throw RunError(about(input.path, input.error));
    const std::optional<FileIdentity> file = FileIdentity::of(input.path);
    if (!file || !file->regular)
      throw RunError(about(input.path, "there is no such file, or it is no regular file"));
    options.file.arrangement.slices.push_back(input.path);
    // Each output depends on every slice, so a change to any of them makes a resumed run start again.
    options.fingerprint += fmt::format("\n{} {} {}", file->size, file->modified_ns,
                                       std::max(file->changed_ns, last_change_in_store(input.path)));
  }
  return options;
}

Executor slice_executor(Engine& engine, std::span<const Job> all) {
  return [&engine, all](const Round& round) {
    if (round.jobs.empty()) return;
    SliceFiles files(round, all);
    Options options = round.options;
    options.file.slice_outputs = &files;
    Progress progress(1, options.quiet);
    const Outcome whole = attempt([&](Outcome& /*unused*/) {
      const Document document(all[0].input, std::nullopt);
      OutputFile nowhere(open_scratch_file());
      perform(engine, {options, round.action, round.jobs, round.statistics}, all[0], document, nowhere,
              files.outcome, [&](double part) { progress.advance(part); });
    });
    for (const auto& [slice, index] : files.pending) round.done(index, whole);
  };
}

}  // namespace imgfilt
