#include "cli/options/option_table.h"

#include <climits>

#include "cli/options/option_values.h"
#include "core/filters/catalogue.h"

namespace imgfilt {
namespace {

/// Stores the parsed value in the member of Options that the path leads to.
template <auto kParse, auto... kPath>
void into(const std::string& value, Options& options) {
  (options.*....*kPath) = kParse(value);
}

bool flag(std::string_view /*none*/) { return true; }
std::string text(const std::string& value) { return value; }
template <int kLeast, int kGreatest>
int whole(std::string_view value) {
  return parse_whole(value, kLeast, kGreatest);
}
template <int kThousand>
std::int64_t amount(std::string_view value) {
  return static_cast<std::int64_t>(parse_amount(value, kThousand));
}
template <class Enum, const auto& kNames>
Enum choice(std::string_view value) {
  return static_cast<Enum>(parse_choice(value, kNames));
}

template <const auto& kNames>
Choices complete() {
  Choices choices;
  for (const std::string_view name : kNames) choices.push_back({std::string(name)});
  return choices;
}

Choices complete_backends() {
  Choices choices = complete<kBackendNames>();
  choices.insert(choices.begin(), {"auto"});
  return choices;
}

Choices complete_formats() {
  Choices choices;
  for (const Format& format : formats()) {
    if (format.encode != nullptr) choices.push_back({std::string(format.extensions[0]), format.name});
  }
  return choices;
}

constexpr int kMostThreads = 1024;
constexpr int kMostRuns = 1'000'000;

constexpr unsigned bit(Command command) { return 1U << static_cast<int>(command); }

constexpr unsigned kFilter = bit(Command::filter);
constexpr unsigned kCompare = bit(Command::compare);
constexpr unsigned kMax = bit(Command::max) | bit(Command::stats);
constexpr unsigned kInfo = bit(Command::info);
constexpr unsigned kExplain = bit(Command::explain);
constexpr unsigned kReading = kFilter | kCompare | kMax | kExplain;
constexpr unsigned kRunning = kReading | bit(Command::backends);
constexpr unsigned kListing = bit(Command::filters) | bit(Command::backends);
constexpr unsigned kAll = ~0U;

constexpr CommandEntry kCommands[] = {
    {Command::filter, "", "-f FILTER... INPUT... -o OUTPUT", "Filter images", complete_files},
    {Command::compare, "compare", "[INPUT... | --size SIZE]", "Every backend: same pixels? how fast?",
     complete_files},
    {Command::max, "max", "INPUT...", "The largest sample, after any filters", complete_files},
    {Command::stats, "stats", "INPUT...", "Minimum, maximum, mean, standard deviation and percentiles",
     complete_files},
    {Command::info, "info", "INPUT...", "Size, type, axes, metadata, and what a copy would lose",
     complete_files},
    {Command::explain, "explain", "-f FILTER... [INPUT]", "Weights, algorithms, backend and split",
     complete_files},
    {Command::filters, "filters", "", "List the filters"},
    {Command::backends, "backends", "", "List the backends, and why one cannot run"},
    {Command::completions, "completions", "bash|zsh|fish", "Print a shell's completion script",
     complete<kShellNames>},
    {Command::man, "man", "", "Print the man page"},
};

constexpr OptionEntry kOptions[] = {
    {"Filters", "f", "filter", "FILTER", kReading, "NAME[:VALUE][:KEY=VALUE]...; repeat it for a chain",
     add_filter, kInChain, complete_filters},
    {"Filters", "k", "kernel", "KERNEL", kReading, "Your own weights, as '1 2 1; 2 4 2; 1 2 1 / 16' or @FILE",
     add_kernel, kInChain},
    {"Filters", "e", "expression", "TEXT", kReading, "Your own formula, as 'abs(v - v[1,0]) * 4' or @FILE",
     add_expression, kInChain},
    {"Filters", "", "with", "NAME=FILE", kReading, "A second image, which expressions read by that name",
     add_named_image, kChangesOutput},
    {"Filters", "", "border", "MODE", kReading, "replicate, zero, reflect, reflect101 or wrap",
     into<choice<Border, kBorderNames>, &Options::recipe, &Recipe::settings, &FilterSettings::border>,
     kChangesOutput | kOnlyOnce, complete<kBorderNames>},
    {"Filters", "", "range", "MODE", kReading, "For kernels, gradients, dog and log: clip, abs, shift or fit",
     into<choice<RangeMode, kRangeNames>, &Options::recipe, &Recipe::settings, &FilterSettings::range>,
     kChangesOutput | kOnlyOnce, complete<kRangeNames>},
    {"Filters", "", "alpha", "MODE", kReading, "auto, weight, keep or plain",
     into<choice<AlphaMode, kAlphaNames>, &Options::recipe, &Recipe::settings, &FilterSettings::alpha>,
     kChangesOutput | kOnlyOnce, complete<kAlphaNames>},
    {"Filters", "", "flip", "", kReading, "Turn kernels by 180 degrees (true convolution)",
     into<flag, &Options::recipe, &Recipe::settings, &FilterSettings::flip>, kChangesOutput},

    {"Files", "o", "output", "PATH", kFilter, "A file, a folder (it ends in / or exists), or -",
     into<parse_output, &Options::output>, kOnlyOnce, complete_files},
    {"Files", "", "in-place", "", kFilter, "Replace each input, instead of -o",
     into<flag, &Options::in_place>},
    {"Files", "", "format", "EXT", kFilter, "The output's format (default: by extension, else the input's)",
     into<parse_format, &Options::format>, kChangesOutput, complete_formats},
    {"Files", "", "quality", "N", kFilter, "Of lossy formats, 1 to 100 (default: 90 at least)",
     into<whole<1, 100>, &Options::file, &FileSettings::encoding, &EncodeSettings::quality>, kChangesOutput},
    {"Files", "", "lossless", "", kFilter, "Keep every sample in WebP, AVIF and JPEG XL",
     into<flag, &Options::file, &FileSettings::encoding, &EncodeSettings::is_lossless>, kChangesOutput},
    {"Files", "", "compression", "LEVEL", kFilter, "none, fast or small",
     into<choice<Compression, kCompressionNames>, &Options::file, &FileSettings::encoding,
          &EncodeSettings::compression>,
     kChangesOutput, complete<kCompressionNames>},
    {"Files", "", "page", "N", kReading | kInfo, "Only this page or frame, from 1",
     into<whole<1, INT_MAX>, &Options::file, &FileSettings::page>, kChangesOutput},
    {"Files", "", "strip", "", kFilter, "Drop all metadata but colour information",
     into<flag, &Options::file, &FileSettings::strips>, kChangesOutput},
    {"Files", "", "strip-location", "", kFilter, "Drop only the GPS position",
     into<flag, &Options::file, &FileSettings::strips_location>, kChangesOutput},
    {"Files", "", "indexed", "", kFilter, "Filter a palette's indices, and keep the palette",
     into<flag, &Options::file, &FileSettings::keeps_indices>, kChangesOutput},
    {"Files", "", "nodata", "VALUE", kReading, "A number, nan or none (default: the file's own)",
     into<parse_nodata, &Options::file, &FileSettings::nodata>, kChangesOutput},
    {"Files", "", "type", "TYPE", kFilter,
     "Store the values as they are in bit, u8, u16, i16, u32, i32, f16, f32, f64 or same",
     into<parse_stored_type, &Options::file, &FileSettings::type>, kChangesOutput | kOnlyOnce,
     complete<kTypeNames>},
    {"Files", "", "no-clobber", "", kFilter, "Skip an input whose output exists",
     into<flag, &Options::no_clobber>},
    {"Files", "", "strict", "", kFilter, "Fail a file rather than warn of lost data",
     into<flag, &Options::strict>},

    {"Batches", "r", "recursive", "", kFilter | kInfo | kCompare | kMax, "Descend into folders",
     into<flag, &Options::recursive>},
    {"Batches", "", "files-from", "FILE", kFilter | kInfo | kCompare | kMax,
     "Read inputs from a file or -, one a line", into<text, &Options::files_from>, kOnlyOnce, complete_files},
    {"Batches", "0", "null", "", kFilter | kInfo | kCompare | kMax, "Names in that list end in NUL",
     into<flag, &Options::null_separated>},
    {"Batches", "", "name", "PATTERN", kFilter, "Output names, from {name}, {stem} and {ext}",
     into<text, &Options::name_pattern>},
    {"Batches", "n", "dry-run", "", kFilter, "List what would be written, and stop",
     into<flag, &Options::dry_run>},
    {"Batches", "", "shard", "I/N", kFilter | kMax, "Take part I, from 1, of N equal parts of the inputs",
     into<parse_shard, &Options::shard>},
    {"Batches", "", "resume", "", kFilter, "Skip what an earlier run finished with the same options",
     into<flag, &Options::resume>},
    {"Batches", "", "mpi", "", kFilter, "Share the files among the ranks of mpirun or srun",
     into<flag, &Options::mpi>},
    {"Batches", "", "shared-fs", "", kFilter, "With --mpi: every rank sees the files, so only names travel",
     into<flag, &Options::shared_fs>},

    {"Backends", "b", "backend", "NAME", kReading,
     "auto, scalar, tbb or cuda; for compare, a list with commas", into<parse_backends, &Options::backends>,
     0, complete_backends},
    {"Backends", "j", "threads", "N", kRunning,
     "Threads (default: what affinity, the cgroup and Slurm allow)",
     into<whole<1, kMostThreads>, &Options::threads>},
    {"Backends", "", "parts", "N", kRunning, "Parts of the equal split (default: the backend's choice)",
     into<whole<1, limits::kImageSide>, &Options::parts>},
    {"Backends", "", "device", "N", kRunning, "Which GPU, from 0", into<whole<0, INT_MAX>, &Options::device>},
    {"Backends", "", "verify", "", kFilter | kMax,
     "Also run scalar; on a difference, write nothing and exit 3", into<flag, &Options::verify>},

    {"Timing", "", "time", "", kFilter, "Print decode, filter and encode times", into<flag, &Options::time>},
    {"Timing", "", "size", "SIZE", kCompare | kExplain, "WxH[xC][:TYPE] of seeded noise, instead of a file",
     into<parse_shape, &Options::noise>},
    {"Timing", "", "runs", "N", kCompare, "Timed runs (default: 3 to 50, within about two seconds)",
     into<whole<1, kMostRuns>, &Options::timing, &MeasurePlan::runs>},
    {"Timing", "", "warmup", "N", kCompare, "Untimed runs before them (default: 1)",
     into<whole<0, kMostRuns>, &Options::timing, &MeasurePlan::warmup>},
    {"Timing", "", "chart", "FILE.svg", kCompare, "Also draw the times, with their phases stacked",
     into<parse_chart_path, &Options::chart>, 0, complete_files},

    {"General", "", "memory", "SIZE", kReading | kInfo,
     "Memory limit, as 512M or 4G (default: half of what there is)", into<amount<1024>, &Options::memory>},
    {"General", "", "max-pixels", "N", kReading | kInfo, "Largest image, as 500M (default: 16G)",
     into<amount<1000>, &Options::max_pixels>},
    {"General", "", "json", "", kListing | kInfo | (kReading & ~kExplain),
     "Results as JSON on standard output", into<flag, &Options::json>},
    {"General", "q", "quiet", "", kAll, "No progress, warnings or summary; errors only",
     into<flag, &Options::quiet>},
    {"General", "h", "help", "", kAll, "Show help; after a command, only its own", nullptr},
    {"General", "", "version", "", kAll, "Show the version", nullptr},
};

}  // namespace

Choices complete_files() { return {}; }

Choices complete_filters() {
  Choices choices;
  for (const CatalogueEntry& entry : filter_catalogue()) {
    choices.push_back({std::string(entry.name), entry.summary});
    for (const Parameter& parameter : entry.parameters) {
      const char* key = parameter.kind == Parameter::Kind::shape ? "shape=" : "";
      for (const std::string_view word : parameter.words)
        choices.push_back({fmt::format("{}:{}{}", entry.name, key, word), entry.summary});
    }
  }
  return choices;
}

std::span<const CommandEntry> command_table() { return kCommands; }
std::span<const OptionEntry> option_table() { return kOptions; }

}  // namespace imgfilt
