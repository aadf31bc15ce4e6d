#include "cli/batch/plan.h"

#include <unistd.h>

#include <map>
#include <unordered_map>
#include <unordered_set>

#include "cli/batch/paths.h"
#include "core/base/spelling.h"

namespace imgfilt {
namespace {

std::string folder_part(std::string_view path) { return std::string(path.substr(0, path.rfind('/') + 1)); }

std::string fill_pattern(std::string_view pattern, const std::string& name, const std::string& format) {
  const std::string own_extension = extension_of(name);
  const std::string stem =
      name.substr(0, name.size() - own_extension.size() - (own_extension.empty() ? 0 : 1));
  const std::pair<std::string_view, std::string> fields[] = {
      {"{name}", format.empty() ? name : stem + "." + format},
      {"{stem}", stem},
      {"{ext}", format.empty() ? own_extension : format},
      {"{inext}", own_extension}};
  std::string result;
  for (std::size_t brace = pattern.find('{'); brace != std::string_view::npos; brace = pattern.find('{')) {
    result += pattern.substr(0, brace);
    pattern.remove_prefix(brace);
    const auto* field =
        std::ranges::find_if(fields, [&](const auto& one) { return pattern.starts_with(one.first); });
    if (field == std::end(fields))
      throw UsageError("--name: {} is not {{name}}, {{stem}}, {{ext}} or {{inext}}", quote(pattern));
    result += field->second;
    pattern.remove_prefix(field->first.size());
  }
  return result.append(pattern);
}

/// The output folder with a slash at its end, or an empty string if the output is not a folder.
std::string output_folder(const Options& options) {
  if (options.output.ends_with('/')) return options.output;
  const auto existing = FileIdentity::of(options.output);
  return options.output != kStandardStream && existing && existing->folder && !has_store_name(options.output)
             ? options.output + "/"
             : "";
}

void check_usage(const Options& options, const InputList& list, bool to_folder) {
  const bool from_stream = list.inputs.size() == 1 && list.inputs[0].path == kStandardStream;
  if (from_stream && (options.in_place || to_folder || options.resume || options.mpi)) {
    throw UsageError(
        "standard input has no name, so it goes with -o FILE or -o - only, and not with "
        "--resume or --mpi");
  }
  if (options.name_pattern) {
    const std::string sample = fill_pattern(*options.name_pattern, "a.png", options.format);
    if (sample.empty() || sample.ends_with('/'))
      throw UsageError("--name: the pattern must end in a file's name");
  }
  if (options.in_place || to_folder) return;
  for (const Input& input : list.inputs.size() > 1 ? list.inputs : std::vector<Input>()) {
    if (!parse_real(input.path) || FileIdentity::of(input.path)) continue;
    throw UsageError(
        "{0} is not a file; a filter's value follows a colon, as in -f median:{0}, and quality "
        "is --quality {0}",
        input.path);
  }
  const bool looks_like_file = options.output == kStandardStream || !extension_of(options.output).empty();
  if (list.inputs.size() > 1 && has_store_name(options.output))
    throw UsageError(
        "a folder named .zarr is one image; give several inputs a plain folder, or join them with --stack");
  if (options.name_pattern || list.inputs.size() > 1 || (list.is_batch && !looks_like_file)) {
    throw UsageError("{} a folder for output; end its name with a slash, as in -o out/",
                     options.name_pattern ? "--name needs" : "several inputs need");
  }
}

/// An unknown extension is an error if the user typed it, but not if it came from the input's name.
void check_extension(const Options& options, const Job& job) {
  const std::string extension = extension_of(job.output);
  if (!options.format.empty() || extension.empty() || format_by_extension(extension) != nullptr) return;
  if (extension == extension_of(job.input)) return;
  if (const auto existing = FileIdentity::of(job.output); existing && !existing->regular) return;
  throw UsageError("{}: {}, or name the format with --format", job.output, describe_unwritable(extension));
}

/// Leaves an input for each output: all slices for a folder, and else the first, which stands for the volume.
void arrange_stack(const Options& options, bool to_folder, InputList& list) {
  const std::vector<std::string>& slices = options.file.arrangement.slices;
  if (to_folder && (options.file.page || options.recipe.effect().has(kJoinsSlices)))
    throw UsageError("--stack with --page or a projection gives one image; name a file for output");
  if (to_folder) return;
  std::vector<Job> jobs{{slices[0], options.output}};
  for (const std::string& slice : std::span(slices).subspan(1)) jobs.push_back({slice});
  check_collisions(jobs);
  list = {{list.inputs[0]}};
}

std::optional<FileIdentity> regular_file(const std::string& path, int standard_stream) {
  const auto identity = path == kStandardStream ? FileIdentity::of(standard_stream) : FileIdentity::of(path);
  return identity && identity->regular ? identity : std::nullopt;
}

}  // namespace

BatchPlan make_plan(const Options& options) {
  InputList list = options.stack ? InputList{options.stacked, true} : find_inputs(options);
  const std::string folder = output_folder(options);
  if (options.stack) arrange_stack(options, !folder.empty(), list);
  check_usage(options, list, !folder.empty());

  BatchPlan plan{{}, list.is_batch, folder.empty() ? folder_part(options.output) : folder};
  plan.jobs.reserve(list.inputs.size());
  const std::string pattern = options.name_pattern.value_or("{name}");
  for (Input& input : list.inputs) {
    std::string output = options.in_place ? input.path : options.output;
    if (!input.error.empty()) {
      output.clear();
    } else if (!folder.empty()) {
      const std::string tree = folder_part(input.tree_name());
      std::string name(input.tree_name().substr(tree.size()));
      if (!has_store_name(name) && !store_metadata_path(input.path).empty()) name += ".zarr";
      output = folder + tree + fill_pattern(pattern, name, options.format);
    }
    plan.jobs.push_back({std::move(input.path), std::move(output), std::move(input.error), input.is_regular});
    check_extension(options, plan.jobs.back());
  }
  return plan;
}

void drop_own_outputs(std::vector<Job>& jobs, const std::function<bool(const std::string&)>& is_own_output) {
  RealPaths real;
  std::unordered_set<std::string> written;
  for (const Job& job : jobs) {
    if (is_own_output(job.input)) written.insert(real.of(job.input));
  }
  if (written.empty()) return;
  std::unordered_set<std::string> planned;
  for (const Job& job : jobs) {
    if (!written.contains(real.of(job.input)) && written.contains(real.of(job.output)))
      planned.insert(real.of(job.output));
  }
  std::erase_if(jobs, [&](const Job& job) { return planned.contains(real.of(job.input)); });
}

void check_collisions(const std::vector<Job>& jobs) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, const Job*> existing_outputs;
  std::unordered_map<std::string, const Job*> outputs;
  RealPaths real;
  for (const Job& job : jobs) {
    if (job.output.empty()) continue;
    const std::string path = job.output == kStandardStream ? job.output : real.of(job.output);
    if (const auto file = regular_file(path, STDOUT_FILENO)) existing_outputs[file->place()] = &job;
    if (jobs.size() == 1) break;
    const auto [other, is_new] = outputs.try_emplace(real.of(follow_links(path)), &job);
    if (is_new) continue;
    const std::string& first = other->second->input;
    throw UsageError("{} and {} would both be written to {}; {}", first, job.input, job.output,
                     folder_part(first) != folder_part(job.input)
                         ? "give the folder that holds both, with -r, and their subfolders are kept"
                         : "tell them apart, as with --name '{stem}-{inext}.{ext}'");
  }
  const auto writer_of = [&](const std::string& input) -> const Job* {
    if (const auto planned = outputs.find(real.of(input)); planned != outputs.end()) return planned->second;
    const auto file = existing_outputs.empty() ? std::nullopt : regular_file(input, STDIN_FILENO);
    return file && existing_outputs.contains(file->place()) ? existing_outputs[file->place()] : nullptr;
  };
  std::unordered_set<std::string> stores;
  for (const Job& job : jobs) {
    if (has_store_name(job.output)) stores.insert(real.of(job.output + "/"));
  }
  for (const Job& job : jobs) {
    for (const std::string& folder :
         stores.empty() ? std::vector<std::string>() : folders_above(real.of(follow_links(job.input)))) {
      if (stores.contains(folder))
        throw UsageError("the input {} lies in the output {}, which would be replaced; choose another",
                         job.input, folder);
    }
    if (const Job* writer = writer_of(job.input)) {
      throw UsageError("the output {} is also the input {}; {}", writer->output, job.input,
                       writer == &job ? "choose another, or use --in-place" : "write to another folder");
    }
  }
}

void check_option_files_are_spared(const Options& options, std::span<const Job> jobs) {
  std::map<std::pair<std::uint64_t, std::uint64_t>, std::string> names;
  const auto add = [&](const std::string& path, std::string_view pattern) {
    if (const auto file = regular_file(path, STDIN_FILENO))
      names[file->place()] = fmt::format(fmt::runtime(pattern), path);
  };
  for (const std::shared_ptr<SideFile>& side : options.side_files) add(side->path, "the second image {}");
  for (const std::string& path : options.kernel_paths) add(path, "the file of @{}");
  if (options.files_from) add(*options.files_from, "the list {} of --files-from");
  RealPaths real;
  for (const std::shared_ptr<SideFile>& side : options.side_files) {
    for (const Job& job : jobs) {
      if (has_store_name(job.output) && real.of(side->path).starts_with(real.of(job.output + "/")))
        throw UsageError("the second image {} lies in the output {}, which would be replaced; choose another",
                         side->path, job.output);
    }
  }
  for (const Job& job : names.empty() ? std::span<const Job>() : jobs) {
    const std::optional<FileIdentity> output = regular_file(job.output, STDOUT_FILENO);
    if (output && names.contains(output->place()))
      throw UsageError("the output {} is also {}; keep that apart from the outputs", job.output,
                       names[output->place()]);
  }
}

bool would_clobber(const Job& job) {
  return job.output != kStandardStream && regular_file(job.output, STDOUT_FILENO).has_value();
}

bool divides_image(const Options& options, std::span<const Job> jobs) {
  if (jobs.size() != 1 || options.inputs.size() != 1 || options.inputs[0] != jobs[0].input ||
      !jobs[0].has_regular_input || !options.intensity.empty())
    return false;
  const bool is_filtering = options.command == Command::filter;
  if (is_filtering && output_extension(options, jobs[0]) != "zarr") return false;
  if (options.mpi && is_filtering && !options.shared_fs)
    throw UsageError("ranks can divide one image only if each sees the files; add --shared-fs");
  if (options.mpi && options.shard.count > 1)
    throw UsageError("one image is divided either by --mpi or by --shard, and not by both");
  return options.shared_fs || (is_filtering && options.shard.count > 1);
}

bool keeps_name(const Job& job) {
  return job.input != kStandardStream &&
         std::filesystem::path(job.input).filename() == std::filesystem::path(job.output).filename();
}

std::string output_extension(const Options& options, const Job& job) {
  return options.in_place ? options.format : extension_to_write(job.output, options.format);
}

}  // namespace imgfilt
