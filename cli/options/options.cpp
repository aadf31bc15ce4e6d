#include "cli/options/options.h"

#include <unistd.h>

#include <cctype>

#include "cli/options/option_table.h"
#include "cli/options/option_values.h"
#include "cli/options/other_tools.h"
#include "cli/terminal/console.h"
#include "core/base/spelling.h"

namespace imgfilt {
namespace {

/// A bare word that is no file was meant as a command or a filter, unless the rest makes a whole command.
void check_not_mistyped(const Arguments& arguments, const std::string& word) {
  const bool is_bare = std::ranges::all_of(
      word, [](unsigned char letter) { return std::isalpha(letter) != 0 || letter == '-'; });
  const bool has_output = arguments.has("output") || arguments.has("in-place");
  const bool has_chain = arguments.has("filter") || arguments.has("kernel") || arguments.has("expression");
  if (!is_bare || word == kStandardStream || (has_output && has_chain) || FileIdentity::of(word)) return;
  if (const auto advice = advice_for(word, arguments.positional.size() > 1 ? arguments.positional[1] : ""))
    throw UsageError("{} is no file and no command; {}", quote(word), *advice);
  const std::string_view meant = word == "identify" || word == "gdalinfo" ? std::string_view("info") : word;
  throw UsageError("{} is no file and no command{}", quote(word),
                   did_you_mean(meant, names_in(command_table().subspan(1)), "{}"));
}

/// Removes the command's name from the positional arguments. Empty if there is none.
std::optional<Command> take_named_command(Arguments& arguments) {
  if (arguments.positional.empty() || arguments.positional[0].empty()) return std::nullopt;
  const std::string word = arguments.positional[0];
  // After an option, a file of that name is meant if there is one.
  if (word != arguments.first && FileIdentity::of(word)) return std::nullopt;
  const auto entry = std::ranges::find(command_table(), word, &CommandEntry::name);
  if (entry == command_table().end() && word != "help") {
    if (word == arguments.first) check_not_mistyped(arguments, word);
    return std::nullopt;
  }
  arguments.positional.erase(arguments.positional.begin());
  return word == "help" ? Command::help : entry->command;
}

/// The options with only their command set.
Options take_command(Arguments& arguments) {
  if (arguments.has("version")) return {Command::version};
  if (arguments.options.empty() && arguments.positional.empty()) return {Command::help};
  // `imgfilt help NAME`, for a filter, is `imgfilt filters NAME`.
  const bool starts_with_help = !arguments.positional.empty() && arguments.positional[0] == "help";
  if (starts_with_help && arguments.positional.size() > 1 && filter_named(arguments.positional[1]) != nullptr)
    arguments.positional[0] = arguments.first = "filters";
  std::optional<Command> named = take_named_command(arguments);
  if (named != Command::help && !arguments.has("help")) return {named.value_or(Command::filter)};
  while (named == Command::help) named = take_named_command(arguments);
  return {Command::help, named};
}

Shell take_shell(Arguments& arguments) {
  if (arguments.positional.size() != 1)
    throw UsageError("completions needs one shell: " + list_choices(kShellNames));
  return static_cast<Shell>(parse_choice(std::exchange(arguments.positional, {})[0], kShellNames));
}

std::vector<const CatalogueEntry*> take_filter_names(Arguments& arguments) {
  std::vector<const CatalogueEntry*> entries;
  for (const std::string& text : std::exchange(arguments.positional, {})) {
    check_filter_name(text);
    entries.push_back(&find_filter(text.substr(0, text.find(':'))));
  }
  return entries;
}

void refuse_repeats(const Arguments& arguments) {
  for (const auto& [entry, value] : arguments.options) {
    const auto differs = [entry = entry, &value = value](const auto& other) {
      return other.first == entry && other.second != value;
    };
    if ((entry->traits & kOnlyOnce) != 0 && std::ranges::any_of(arguments.options, differs))
      throw UsageError("--{} is given twice; give it once, for the whole command", entry->name);
  }
}

/// Files count by their contents, so it makes no difference how their paths were typed.
std::string_view without_path(const OutputOption& option) {
  const std::string_view value = option.value;
  return option.name == "with" ? value.substr(0, value.find('=')) : value.starts_with('@') ? "@" : value;
}

void take_fingerprint(const Arguments& arguments, Options& options) {
  for (const auto& [entry, value] : arguments.options) {
    if ((entry->traits & (kInChain | kChangesOutput)) != 0)
      options.output_options.push_back({entry->name, value, (entry->traits & kInChain) != 0});
  }
  for (const std::string& content : options.kernel_files)
    options.named_contents += fmt::format("\n@{}", content);
  for (const std::shared_ptr<SideFile>& side : options.side_files)
    options.named_contents += fmt::format("\n{:x}", checksum_of(side->file()));

  // Only the chain's order matters.
  std::vector<OutputOption> sorted = options.output_options;
  std::ranges::stable_sort(sorted, {},
                           [](const OutputOption& one) { return one.is_in_chain ? "" : one.name; });
  for (const OutputOption& option : sorted)
    options.fingerprint += fmt::format("\n{}={}", option.name, without_path(option));
  options.fingerprint += options.named_contents;
  // --strict changes no byte, but a file that was written with a loss would now fail, so it must be redone.
  // With --in-place the original is already gone, so the file cannot be redone.
  if (options.strict && !options.in_place) options.fingerprint += "\nstrict";
}

const CommandEntry& entry_of(Command command) { return command_table()[static_cast<std::size_t>(command)]; }

void refuse_if(bool wrong, const std::string& message) {
  if (wrong) throw UsageError(message);
}

void check_filtering(const Options& options, bool has_inputs) {
  refuse_if(options.recipe.filters.empty(),
            "no filter is given; use -f NAME, -k KERNEL or -e EXPRESSION, or -f copy to convert only");
  refuse_if(!has_inputs, "no input is given; name a file, a folder, or - for standard input");
  refuse_if(options.output.empty() && !options.in_place,
            "no output is given; use -o FILE, -o FOLDER/, -o - or --in-place");
  refuse_if(options.in_place && (!options.output.empty() || options.name_pattern || !options.format.empty()),
            "--in-place keeps each file's name and format, so it does not go with -o, --name or --format");
  refuse_if(options.output == kStandardStream && (options.json || options.resume || options.mpi),
            "-o - does not go with --json, --resume or --mpi; write to a file");
  refuse_if(options.output == kStandardStream && isatty(STDOUT_FILENO) != 0,
            "-o - would write an image to the terminal; pipe it, or name a file");
  refuse_if(options.no_clobber && options.in_place, "--no-clobber would skip every file of --in-place");
  refuse_if(options.file.encoding.is_lossless && options.file.encoding.quality,
            "give either --quality or --lossless, not both");
}

/// This looks at the arguments, and not at the files that they give, so that a shard or a resumed run with
/// one file left gets the same answer.
bool names_batch(const Options& options) {
  if (options.inputs.size() != 1 || options.files_from || (options.mpi && !options.shared_fs)) return true;
  const std::optional<FileIdentity> file = FileIdentity::of(options.inputs[0]);
  return options.inputs[0] != kStandardStream && (!file || file->folder);
}

void check_together(const Options& options) {
  const Command command = options.command;
  const bool has_inputs = !options.inputs.empty() || options.files_from;
  if (command == Command::filter) check_filtering(options, has_inputs);
  refuse_if(options.shared_fs && !options.mpi, "--shared-fs needs --mpi");
  refuse_if((is_measuring(command) || command == Command::info) && !has_inputs,
            "no input is given; name a file, a folder, or -");
  refuse_if(command == Command::explain && options.recipe.filters.empty(),
            "explain needs a filter: -f NAME, -k KERNEL or -e EXPRESSION");
  refuse_if(command == Command::explain && options.inputs.size() > 1, "explain takes one file at most");
  refuse_if(entry_of(command).completer != complete_files && has_inputs,
            fmt::format("{} takes no files", entry_of(command).name));
  refuse_if(options.stack && (options.in_place || options.mpi || options.shard.count > 1),
            "--stack reads all inputs for each output, so it does not go with --in-place, --mpi or --shard");
  refuse_if(options.stack && !options.file.arrangement.axes.empty(),
            "--stack makes its inputs the Z axis, so it does not go with --axes");
  refuse_if(options.noise && has_inputs, "give either --size or files, not both");
  refuse_if(options.null_separated && !options.files_from, "-0 needs --files-from");
  refuse_if(options.backends.size() > 1 && command != Command::compare,
            "only compare takes several backends");
  refuse_if(options.threads.size() > 1 && command != Command::compare,
            "only compare takes several thread counts");
  refuse_if(options.recipe.filters.size() > limits::kChainFilters,
            fmt::format("the chain has {} filters; the limit is {}", options.recipe.filters.size(),
                        limits::kChainFilters));
}

}  // namespace

KernelFiles files_for_workers(const Options& options) {
  constexpr std::uint64_t kMostSentBytes = std::uint64_t{1} << 30;
  // The first entry tells the images from the texts that follow them.
  KernelFiles files{std::to_string(options.side_files.size())};
  for (const std::shared_ptr<SideFile>& side : options.side_files) {
    const std::uint64_t bytes = options.shared_fs ? 0 : side->file().size();
    if (bytes > kMostSentBytes / options.side_files.size())
      throw UsageError(
          "{} is too large to send to every rank; the limit is 1 GiB in all, unless --shared-fs is given",
          side->path);
    files.push_back(side->file().read(0, bytes));
  }
  files.insert(files.end(), options.kernel_files.begin(), options.kernel_files.end());
  return files;
}

EngineSettings engine_settings(const Options& options, const HostShare& share) {
  return {.backends = {.threads = options.threads.empty() ? share.cores : options.threads.back(),
                       .parts = options.parts,
                       .device = options.device.value_or(share.place),
                       .device_wraps = !options.device,
                       .processes = share.processes,
                       .times_phases = options.command == Command::compare},
          .backend = options.backends.empty() ? "" : options.backends[0],
          .verifies = options.verify,
          .memory = options.memory ? *options.memory : usable_memory() / 2 / share.processes,
          .pixels = options.max_pixels,
          .on_fallback = [quiet = options.quiet](std::string_view cause) {
            if (!quiet) print_warning(fmt::format("{}; the CPU takes over", cause));
          }};
}

bool wants_cluster(int argc, const char* const* argv) {
  if (std::none_of(argv, argv + argc, [](std::string_view word) { return word.starts_with("--mpi"); }))
    return false;
  Arguments arguments = split_arguments(argc, argv);
  if (!arguments.has("mpi")) return false;
  const Command command = take_command(arguments).command;
  return command == Command::filter || is_measuring(command);
}

Options parse_options(int argc, const char* const* argv, KernelFiles kernel_files) {
  Arguments arguments = split_arguments(argc, argv);
  Options options = take_command(arguments);
  if (options.command == Command::help || options.command == Command::version) return options;
  if (options.command == Command::completions) options.shell = take_shell(arguments);
  if (options.command == Command::filters) options.filter_topics = take_filter_names(arguments);
  if (!kernel_files.empty()) {
    const auto texts = std::make_move_iterator(kernel_files.begin() + 1 + std::stoi(kernel_files[0]));
    options.sent_images.assign(std::make_move_iterator(kernel_files.begin() + 1), texts);
    options.kernel_files.assign(texts, std::make_move_iterator(kernel_files.end()));
  }

  refuse_repeats(arguments);
  refuse_if(arguments.has("with") && !arguments.has("expression"),
            "--with names an image for -e, and there is no -e");
  // An expression may come before the images that it names, and those before what is said of their nodata,
  // axes and indices, or of the memory for reading them.
  for (const std::string_view first : {"with", "nodata", "axes", "indexed", "memory"})
    std::stable_partition(arguments.options.begin(), arguments.options.end(),
                          [&](const auto& option) { return option.first->name == first; });
  for (const auto& [entry, value] : arguments.options) {
    if (!entry->applies_to(options.command))
      throw UsageError("--{} does not apply to {}", entry->name, entry_of(options.command).title());
    try {
      entry->parse(value, options);
    } catch (const ExpressionError&) {
      throw;
    } catch (const UsageError& error) {
      throw UsageError("--{}: {}", entry->name, describe_exception(error));
    }
  }
  if (options.command == Command::filter || options.mpi) take_fingerprint(arguments, options);
  options.file.replaces_input = options.in_place;
  options.recipe.settings.arithmetic = arithmetic_for(options.file.type, arguments.has("range"));
  options.inputs = std::move(arguments.positional);
  std::ranges::transform(options.inputs, options.inputs.begin(), without_store_slash);
  options.file.is_in_batch = names_batch(options);
  check_together(options);
  return options;
}

}  // namespace imgfilt
