#include "cli/options/options.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <climits>
#include <set>

#include "cli/options/arguments.h"
#include "cli/options/option_values.h"
#include "cli/terminal/wording.h"
#include "core/error.h"
#include "core/filters/filter_parser.h"
#include "core/spelling.h"

namespace imgfilt {
namespace {

/// A bare word that is no file, in a command line with no output, was meant as a command.
void check_not_mistyped(const Arguments& arguments, const std::string& word) {
  const bool is_bare =
      std::ranges::all_of(word, [](unsigned char letter) { return std::isalpha(letter) != 0; });
  if (!is_bare || arguments.has("output") || arguments.has("in-place") || FileIdentity::of(word)) return;
  std::vector<std::string_view> names;
  for (const CommandEntry& entry : command_table().subspan(1)) names.push_back(entry.name);
  throw UsageError("{} is no file and no command; did you mean {}?", quote(word), nearest_name(word, names));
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

bool* flag_named(std::string_view name, Options& options) {
  const std::pair<std::string_view, bool*> flags[] = {{"flip", &options.chain.flip},
                                                      {"in-place", &options.in_place},
                                                      {"strip", &options.strip},
                                                      {"strict", &options.strict},
                                                      {"recursive", &options.recursive},
                                                      {"null", &options.null_separated},
                                                      {"dry-run", &options.dry_run},
                                                      {"resume", &options.resume},
                                                      {"mpi", &options.mpi},
                                                      {"verify", &options.verify},
                                                      {"shared-fs", &options.shared_fs},
                                                      {"time", &options.time},
                                                      {"json", &options.json},
                                                      {"quiet", &options.quiet},
                                                      {"indexed", &options.indexed},
                                                      {"strip-location", &options.strip_location},
                                                      {"no-clobber", &options.no_clobber}};
  for (const auto& [flag, place] : flags) {
    if (flag == name) return place;
  }
  return nullptr;
}

/// A second value would seem to add to the first, or to hold for the later filters only.
void refuse_repeats(const Arguments& arguments) {
  for (const std::string_view name : {"output", "files-from", "border", "range", "alpha"}) {
    std::set<std::string_view> values;
    for (const auto& [entry, value] : arguments.options) {
      if (entry->name == name) values.insert(value);
    }
    if (values.size() > 1) throw UsageError("--{} is given twice; one holds for the whole command", name);
  }
}

void apply(std::string_view name, const std::string& value, KernelFiles& kernel_files, Options& options) {
  constexpr int kMostThreads = 1024;
  constexpr int kMostRuns = 1'000'000;
  if (bool* flag = flag_named(name, options)) *flag = true;
  if (name == "filter") options.filters.push_back(parse_filter(value));
  if (name == "kernel")
    options.filters.push_back(parse_kernel_argument(value, kernel_files, options.kernel_files));
  if (name == "border") options.chain.border = static_cast<Border>(parse_choice(value, kBorderNames));
  if (name == "range") options.chain.range = static_cast<RangeMode>(parse_choice(value, kRangeNames));
  if (name == "alpha") options.chain.alpha = static_cast<AlphaMode>(parse_choice(value, kAlphaNames));
  if (name == "output") options.output = parse_output(value);
  if (name == "format") options.format = parse_format(value);
  if (name == "quality") options.encoding.quality = parse_whole(value, 1, 100);
  if (name == "compression") {
    options.encoding.compression = static_cast<Compression>(parse_choice(value, kCompressionNames));
  }
  if (name == "page") options.page = parse_whole(value, 1, INT_MAX);
  if (name == "nodata") options.nodata.emplace(parse_nodata(value));
  if (name == "files-from") options.files_from = value;
  if (name == "name") options.name_pattern = value;
  if (name == "shard") options.shard = parse_shard(value);
  if (name == "backend") options.backends = parse_backends(value);
  if (name == "threads") options.threads = parse_whole(value, 1, kMostThreads);
  if (name == "parts") options.parts = parse_whole(value, 1, limits::kImageSide);
  if (name == "device") options.device = parse_whole(value, 0, INT_MAX);
  if (name == "size") options.noise = parse_shape(value);
  if (name == "runs") options.timing.runs = parse_whole(value, 1, kMostRuns);
  if (name == "warmup") options.timing.warmup = parse_whole(value, 0, kMostRuns);
  if (name == "chart") options.chart = parse_chart_path(value);
  if (name == "memory") options.memory = parse_amount(value, 1024);
  if (name == "max-pixels") options.max_pixels = static_cast<std::int64_t>(parse_amount(value, 1000));
}

/// The order of filters counts; that of other options does not.
std::string describe_recipe(const Arguments& arguments) {
  constexpr std::string_view kSettings[] = {"border", "range",          "alpha",       "flip",
                                            "format", "quality",        "compression", "page",
                                            "strip",  "strip-location", "indexed",     "nodata"};
  std::string recipe;
  for (const auto& [entry, value] : arguments.options) {
    if (entry->name == "filter" || entry->name == "kernel")
      recipe += fmt::format("\n{}={}", entry->name, value);
  }
  for (const std::string_view setting : kSettings) {
    for (const auto& [entry, value] : arguments.options) {
      if (entry->name == setting) recipe += fmt::format("\n{}={}", setting, value);
    }
  }
  return recipe;
}

const CommandEntry& entry_of(Command command) { return command_table()[static_cast<std::size_t>(command)]; }

void refuse_if(bool wrong, const std::string& message) {
  if (wrong) throw UsageError(message);
}

void check_filtering(const Options& options, bool has_inputs) {
  refuse_if(options.filters.empty(),
            "no filter is given; use -f NAME or -k KERNEL, or -f copy to convert only");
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
  refuse_if(options.shared_fs && !options.mpi, "--shared-fs needs --mpi");
}

void check_together(const Options& options) {
  const Command command = options.command;
  const bool has_inputs = !options.inputs.empty() || options.files_from;
  if (command == Command::filter) check_filtering(options, has_inputs);
  refuse_if((command == Command::max || command == Command::info) && !has_inputs,
            "no input is given; name a file, a folder, or -");
  refuse_if(command == Command::explain && options.filters.empty(),
            "explain needs a filter: -f NAME or -k KERNEL");
  refuse_if(command == Command::explain && options.inputs.size() > 1, "explain takes one file at most");
  refuse_if(entry_of(command).offer != Offer::files && has_inputs,
            fmt::format("{} takes no files", entry_of(command).name));
  refuse_if(options.noise && has_inputs, "give either --size or files, not both");
  refuse_if(options.null_separated && !options.files_from, "-0 needs --files-from");
  refuse_if(options.backends.size() > 1 && command != Command::compare,
            "only compare takes several backends");
  build_graph(options.filters, options.chain, {1, 1});  // refuses a chain past its limit
}

}  // namespace

bool wants_cluster(int argc, const char* const* argv) {
  if (std::none_of(argv, argv + argc, [](std::string_view word) { return word.starts_with("--mpi"); }))
    return false;
  Arguments arguments = split_arguments(argc, argv);
  return arguments.has("mpi") && take_command(arguments).command == Command::filter;
}

Options parse_options(int argc, const char* const* argv, KernelFiles kernel_files) {
  Arguments arguments = split_arguments(argc, argv);
  Options options = take_command(arguments);
  if (options.command == Command::help || options.command == Command::version) return options;
  if (options.command == Command::completions) options.shell = take_shell(arguments);

  refuse_repeats(arguments);
  for (const auto& [entry, value] : arguments.options) {
    if (!entry->applies_to(options.command)) {
      throw UsageError("--{} does not apply to {}", entry->name, entry_of(options.command).title());
    }
    try {
      apply(entry->name, value, kernel_files, options);
    } catch (const UsageError& error) {
      throw UsageError("--{}: {}", entry->name, describe_exception(error));
    }
  }
  options.recipe = describe_recipe(arguments);
  for (const std::string& content : options.kernel_files) options.recipe += fmt::format("\n@{}", content);
  // It changes no byte, but a file that was written with a loss would now fail. In place that is too late.
  if (options.strict && !options.in_place) options.recipe += "\nstrict";
  options.inputs = std::move(arguments.positional);
  check_together(options);
  return options;
}

}  // namespace imgfilt
