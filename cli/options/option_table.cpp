#include "cli/options/option_table.h"

#include <climits>

#include "cli/options/option_values.h"
#include "core/filters/catalogue.h"
#include "core/io/store_folder.h"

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

Choices complete_filter_names() {
  Choices choices;
  for (const CatalogueEntry& entry : filter_catalogue())
    choices.push_back({std::string(entry.name), entry.summary});
  return choices;
}

Choices complete_formats() {
  Choices choices;
  for (const Format& format : formats()) {
    if (format.encode != nullptr) choices.push_back({std::string(format.extensions[0]), format.name});
  }
  return choices;
}

constexpr int kMostRuns = 1'000'000;

constexpr unsigned bit(Command command) { return 1U << static_cast<int>(command); }

constexpr unsigned kFilter = bit(Command::filter);
constexpr unsigned kCompare = bit(Command::compare);
constexpr unsigned kMax = bit(Command::max) | bit(Command::stats) | bit(Command::measure);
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
    {Command::measure, "measure", "INPUT... [-o FILE.csv]",
     "A table of the objects: size, place and intensity", complete_files},
    {Command::info, "info", "INPUT...", "Size, type, axes, metadata, and what a copy would lose",
     complete_files},
    {Command::explain, "explain", "-f FILTER... [INPUT]", "Weights, algorithms, backend and split",
     complete_files},
    {Command::filters, "filters", "[NAME]", "List the filters, or explain one", complete_filter_names},
    {Command::backends, "backends", "", "List the backends, and why one cannot run"},
    {Command::completions, "completions", "bash|zsh|fish", "Print a shell's completion script",
     complete<kShellNames>},
    {Command::man, "man", "", "Print the man page"},
    {Command::reference, "reference", "", "Print all commands, filters and options as Markdown"},
};

constexpr OptionEntry kOptions[] = {
    {"Filters", "f", "filter", "FILTER", kReading,
     "NAME[:VALUE][:KEY=VALUE]...; repeat it for a chain\n"
     "Values go in order or by name: unsharp:2:0.5 is unsharp:amount=0.5:sigma=2. A filter may have its own "
     ":border=, :range= and :alpha=.",
     add_filter, kCommon | kInChain, complete_filters},
    {"Filters", "k", "kernel", "KERNEL", kReading,
     "Your own weights, as '1 2 1; 2 4 2; 1 2 1 / 16'\n"
     "Rows end at a semicolon, and a closing / 16 or / sum divides. @FILE reads them from a file.",
     add_kernel, kCommon | kInChain},
    {"Filters", "e", "expression", "TEXT", kReading,
     "Your own formula, as 'abs(v - v[1,0]) * 4'\n"
     "v is a pixel's value in one channel (0 to 255 in 8 bits), and v[1,0] is its right neighbour's. r, g, b "
     "and c0, c1... are channels "
     "or bands; a formula of those alone gives one channel, or one for each part between commas. Filters are "
     "functions, as in median(v, 5). To keep all fractions and signs, add --type f32. @FILE reads "
     "it from a file.",
     add_expression, kCommon | kInChain},
    {"Filters", "", "with", "NAME=FILE", kReading, "A second image, which expressions read by that name",
     add_named_image, kChangesOutput},
    {"Filters", "", "border", "MODE", kReading,
     "What lies outside the image (default: replicate)\n"
     "Left of abcd, replicate puts aaa, zero 000, reflect cba, reflect101 dcb and wrap bcd. The default of "
     "emboss is zero.",
     into<choice<Border, kBorderNames>, &Options::recipe, &Recipe::settings, &FilterSettings::border>,
     kCommon | kChangesOutput | kOnlyOnce, complete<kBorderNames>},
    {"Filters", "", "range", "MODE", kReading,
     "What becomes of negative results (default: clip)\n"
     "For kernels, gradients, dog and log. clip makes them 0, abs drops the sign, shift adds mid-grey, and "
     "fit drops the sign and scales the largest to white.",
     into<choice<RangeMode, kRangeNames>, &Options::recipe, &Recipe::settings, &FilterSettings::range>,
     kChangesOutput | kOnlyOnce, complete<kRangeNames>},
    {"Filters", "", "alpha", "MODE", kReading,
     "How transparency is treated (default: auto)\n"
     "weight filters alpha too, and keeps hidden colour out of the result. keep leaves alpha as it is. plain "
     "treats it as one more colour. auto is weight for blurs, and keep for the rest.",
     into<choice<AlphaMode, kAlphaNames>, &Options::recipe, &Recipe::settings, &FilterSettings::alpha>,
     kChangesOutput | kOnlyOnce, complete<kAlphaNames>},
    {"Filters", "", "background", "COLOR", kReading,
     "What fills new area (default: white)\n"
     "white, black, a colour such as '#ff8000', or a number. New area is transparent instead if the image "
     "has alpha, and void "
     "if it has nodata. rgb, and formats without alpha, lay the picture on this colour.",
     into<parse_background, &Options::recipe, &Recipe::settings, &FilterSettings::background>,
     kChangesOutput | kOnlyOnce},
    {"Filters", "", "flip", "", kReading, "Turn kernels by 180 degrees, for true convolution",
     into<flag, &Options::recipe, &Recipe::settings, &FilterSettings::flip>, kChangesOutput},

    {"Files", "o", "output", "PATH", kFilter | bit(Command::measure),
     "A file, a folder/ for many, or - for standard output\n"
     "Missing folders are made. An input is never overwritten, and no file is left half-written.",
     into<parse_output, &Options::output>, kCommon | kOnlyOnce, complete_files},
    {"Files", "", "in-place", "", kFilter, "Replace each input, instead of -o",
     into<flag, &Options::in_place>, kCommon},
    {"Files", "", "format", "EXT", kFilter, "As png or avif (default: by -o, else the input's)",
     into<parse_format, &Options::format>, kCommon | kChangesOutput, complete_formats},
    {"Files", "", "quality", "N", kFilter,
     "Of lossy formats, 1 to 100 (default: 90 or more)\n"
     "The default is 90, or a JPEG input's own if that is higher. For the web, JPEG suits 80 and AVIF 60 to "
     "70.",
     into<whole<1, 100>, &Options::file, &FileSettings::encoding, &EncodeSettings::quality>,
     kCommon | kChangesOutput},
    {"Files", "", "lossless", "", kFilter, "Keep every sample in WebP, AVIF and JPEG XL",
     into<flag, &Options::file, &FileSettings::encoding, &EncodeSettings::is_lossless>, kChangesOutput},
    {"Files", "", "compression", "LEVEL", kFilter,
     "none, fast or small (default: by the format)\n"
     "It trades time for size, and loses nothing. A TIFF keeps its input's compression unless this is given, "
     "and a small JPEG is progressive.",
     into<choice<Compression, kCompressionNames>, &Options::file, &FileSettings::encoding,
          &EncodeSettings::compression>,
     kChangesOutput, complete<kCompressionNames>},
    {"Files", "", "pyramid", "", kFilter,
     "Add smaller levels to a Zarr, an OME-TIFF or a GeoTIFF\n"
     "A TIFF of one page becomes a cloud-optimised one. An input that has levels gets them without this.",
     into<flag, &Options::file, &FileSettings::encoding, &EncodeSettings::adds_levels>, kChangesOutput},
    {"Files", "", "chunks", "SHAPE", kFilter,
     "Of Zarr, as 256x256x16 (default: the input's)\n"
     "That is width, height and depth. With commas they are in the array's order, as 16,256,256. Other "
     "inputs get 512x512, or 256x256x16 for a volume.",
     into<parse_chunk_shape, &Options::file, &FileSettings::encoding, &EncodeSettings::chunk>,
     kChangesOutput | kOnlyOnce},
    {"Files", "", "intensity", "FILE", bit(Command::measure),
     "Take each object's mean, min, max and sum from this image\n"
     "The input is then labels or a mask, of the same size.",
     into<without_store_slash, &Options::intensity>, kOnlyOnce},
    {"Files", "", "page", "N", kReading | kInfo,
     "Only this page or frame of the result, from 1 (default: all)",
     into<whole<1, INT_MAX>, &Options::file, &FileSettings::page>, kChangesOutput},
    {"Files", "", "axes", "LETTERS", kReading | kInfo,
     "The axes of an array or of plain pages, as ZYX or CYX\n"
     "The slowest comes first: T is time, Z slices and C channels. They end in YX, or in YXC if the channels "
     "come last.",
     into<checked_axes, &Options::file, &FileSettings::arrangement, &Arrangement::axes>,
     kChangesOutput | kOnlyOnce},
    {"Files", "", "stack", "", kFilter | kMax,
     "Take the inputs as the slices of one volume\n"
     "They go in natural order, with s2 before s10. The output is one file, or a folder/ with a file for "
     "each slice.",
     into<flag, &Options::stack>, kChangesOutput},
    {"Files", "", "strip", "", kFilter, "Drop all metadata but colour information",
     into<flag, &Options::file, &FileSettings::strip_metadata>, kChangesOutput},
    {"Files", "", "strip-location", "", kFilter, "Drop coordinates, addresses and place names",
     into<flag, &Options::file, &FileSettings::strip_location>, kChangesOutput},
    {"Files", "", "indexed", "", kReading, "The samples are classes or labels; a palette is kept",
     into<flag, &Options::file, &FileSettings::keeps_indices>, kChangesOutput},
    {"Files", "", "matrix", "NAME", kFilter,
     "A video's colour matrix (default: by its size)\n"
     "bt601, bt709 or bt2020, or the name that ffprobe prints for one of them. YUV4MPEG2 cannot state it.",
     into<parse_matrix, &Options::file, &FileSettings::matrix>, kChangesOutput | kOnlyOnce},
    {"Files", "", "nodata", "VALUE", kReading,
     "The value that marks voids (default: the file's own)\n"
     "A number, nan or none. Such samples stay voids, and enter no result.",
     into<parse_nodata, &Options::file, &FileSettings::nodata>, kChangesOutput},
    {"Files", "", "type", "TYPE", kFilter,
     "The type that the output stores (default: the result's)\n"
     "bit, u8, u16, i16, u32, i32, f16, f32, f64, or same for the input's. Values are rounded but not "
     "scaled; to scale them, use -f u8 or -f u16. Signed and 32-bit inputs are filtered as floats, so same "
     "keeps "
     "an i16 elevation model i16. bit suits scans.",
     into<parse_stored_type, &Options::file, &FileSettings::type>, kChangesOutput | kOnlyOnce,
     complete<kTypeNames>},
    {"Files", "", "no-clobber", "", kFilter, "Skip an input whose output exists",
     into<flag, &Options::no_clobber>},
    {"Files", "", "strict", "", kFilter, "Fail a file rather than warn of lost data",
     into<flag, &Options::strict>},

    {"Batches", "r", "recursive", "", kFilter | kInfo | kCompare | kMax, "Descend into folders",
     into<flag, &Options::recursive>, kCommon},
    {"Batches", "", "files-from", "FILE", kFilter | kInfo | kCompare | kMax,
     "Read inputs from a file or -, one a line", into<text, &Options::files_from>, kOnlyOnce, complete_files},
    {"Batches", "0", "null", "", kFilter | kInfo | kCompare | kMax, "Names in that list end in NUL",
     into<flag, &Options::null_separated>},
    {"Batches", "", "name", "PATTERN", kFilter,
     "Names in the output folder (default: {name})\n"
     "For a.jpg, {name} is a.jpg, {stem} is a and {ext} is jpg, as in '{stem}-small.{ext}'. --format changes "
     "the extension in {name} and {ext}, while {inext} is always the input's.",
     into<text, &Options::name_pattern>},
    {"Batches", "n", "dry-run", "", kFilter, "List what would be written, and stop",
     into<flag, &Options::dry_run>, kCommon},
    {"Batches", "", "shard", "I/N", kFilter | kMax,
     "Take part I, from 1, of N equal parts of the inputs\n"
     "For job arrays. Give each job the same command, with its own I. A single image is divided if its "
     "output is Zarr.",
     into<parse_shard, &Options::shard>},
    {"Batches", "", "resume", "", kFilter,
     "Skip what an earlier run with these options finished\n"
     "Every batch records its progress, so this works after a kill or a crash, even if the first run had no "
     "--resume.",
     into<flag, &Options::resume>, kCommon},
    {"Batches", "", "mpi", "", kFilter | kMax,
     "Share the files among the ranks of mpirun or srun\n"
     "Rank 0 reads and writes all files, and sends their bytes to the others.",
     into<flag, &Options::mpi>},
    {"Batches", "", "shared-fs", "", kFilter | kMax,
     "With --mpi: every rank sees the files, so only names travel\n"
     "The ranks then also divide a single image, if its output is Zarr or a measurement.",
     into<flag, &Options::shared_fs>},

    {"Backends", "b", "backend", "NAME", kReading,
     "auto, tbb, cuda or scalar (default: auto)\n"
     "tbb runs on the CPU, cuda on a GPU, and scalar is the slow reference. All give the same pixels. "
     "compare takes a list with commas.",
     into<parse_backends, &Options::backends>, 0, complete<kBackendChoices>},
    {"Backends", "j", "threads", "N", kRunning,
     "Threads (default: all the cores that it may use)\n"
     "compare takes a list, as 1,2,4, and times each.",
     into<parse_thread_counts, &Options::threads>, kCommon},
    {"Backends", "", "parts", "N", kRunning,
     "Bands that an image's rows are cut into (default: about one a thread)\n"
     "Threads or GPU streams take a band each. It changes the speed and never the pixels, so it is for "
     "experiments with compare.",
     into<whole<1, limits::kImageSide>, &Options::parts>},
    {"Backends", "", "device", "N", kRunning, "Which GPU, from 0 (default: 0, or by MPI rank)",
     into<whole<0, INT_MAX>, &Options::device>},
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
     into<flag, &Options::quiet>, kCommon},
    {"General", "h", "help", "", kAll, "Show help; after a command, only its own", nullptr},
    {"General", "", "version", "", kAll, "Show the version", nullptr},
};

}  // namespace

Choices complete_files() { return {}; }

Choices complete_filters() {
  Choices choices = complete_filter_names();
  for (const CatalogueEntry& entry : filter_catalogue()) {
    for (const Parameter& parameter : entry.parameters) {
      const char* key = parameter.kind == Parameter::Kind::shape ? "shape=" : "";
      for (const std::string_view word : parameter.words)
        choices.push_back({fmt::format("{}:{}{}", entry.name, key, word), parameter.meaning});
      if (parameter.words.empty())
        choices.push_back({fmt::format("{}:{}=", entry.name, parameter.name), parameter.meaning});
    }
  }
  return choices;
}

std::span<const CommandEntry> command_table() { return kCommands; }
std::span<const OptionEntry> option_table() { return kOptions; }

}  // namespace imgfilt
