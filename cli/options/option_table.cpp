#include "cli/options/option_table.h"

namespace imgfilt {
namespace {

constexpr unsigned bit(Command command) { return 1U << static_cast<int>(command); }

constexpr unsigned kFilter = bit(Command::filter);
constexpr unsigned kCompare = bit(Command::compare);
constexpr unsigned kMax = bit(Command::max);
constexpr unsigned kInfo = bit(Command::info);
constexpr unsigned kExplain = bit(Command::explain);
constexpr unsigned kReading = kFilter | kCompare | kMax | kExplain;
constexpr unsigned kRunning = kReading | bit(Command::backends);
constexpr unsigned kListing = bit(Command::filters) | bit(Command::backends);
constexpr unsigned kAll = ~0U;

constexpr CommandEntry kCommands[] = {
    {Command::filter, "", "-f FILTER... INPUT... -o OUTPUT", "Filter images", Offer::files},
    {Command::compare, "compare", "[INPUT... | --size SIZE]", "Every backend: same pixels? how fast?",
     Offer::files},
    {Command::max, "max", "INPUT...", "The largest sample, after any filters", Offer::files},
    {Command::info, "info", "INPUT...", "Size, type, axes, metadata, and what a copy would lose",
     Offer::files},
    {Command::explain, "explain", "-f FILTER... [INPUT]", "Weights, algorithms, backend and split",
     Offer::files},
    {Command::filters, "filters", "", "List the filters"},
    {Command::backends, "backends", "", "List the backends, and why one cannot run"},
    {Command::completions, "completions", "bash|zsh|fish", "Print a shell's completion script",
     Offer::shells},
    {Command::man, "man", "", "Print the man page"},
};

constexpr OptionEntry kOptions[] = {
    {"Filters", "f", "filter", "FILTER", kReading, "NAME[:VALUE][:KEY=VALUE]...; repeat it for a chain",
     Offer::filters},
    {"Filters", "k", "kernel", "KERNEL", kReading,
     "Your own weights, as '1 2 1; 2 4 2; 1 2 1 / 16' or @FILE"},
    {"Filters", "", "border", "MODE", kReading, "replicate, zero, reflect, reflect101 or wrap",
     Offer::borders},
    {"Filters", "", "range", "MODE", kReading, "For kernels and gradients: clip, abs, shift or fit",
     Offer::ranges},
    {"Filters", "", "alpha", "MODE", kReading, "auto, weight, keep or plain", Offer::alphas},
    {"Filters", "", "flip", "", kReading, "Turn kernels by 180 degrees (true convolution)"},

    {"Files", "o", "output", "PATH", kFilter, "A file, a folder (it ends in / or exists), or -",
     Offer::files},
    {"Files", "", "in-place", "", kFilter, "Replace each input, instead of -o"},
    {"Files", "", "format", "EXT", kFilter, "The output's format (default: by extension, else the input's)",
     Offer::formats},
    {"Files", "", "quality", "N", kFilter, "Of JPEG and lossy WebP, 1 to 100 (default: 90 at least)"},
    {"Files", "", "compression", "LEVEL", kFilter, "none, fast or small", Offer::compressions},
    {"Files", "", "page", "N", kReading | kInfo, "Only this page or frame, from 1"},
    {"Files", "", "strip", "", kFilter, "Drop all metadata but colour information"},
    {"Files", "", "strip-location", "", kFilter, "Drop only the GPS position"},
    {"Files", "", "indexed", "", kFilter, "Filter a palette's indices, and keep the palette"},
    {"Files", "", "nodata", "VALUE", kFilter | kMax, "A number, nan or none (default: the file's own)"},
    {"Files", "", "no-clobber", "", kFilter, "Skip an input whose output exists"},
    {"Files", "", "strict", "", kFilter, "Fail a file rather than warn of lost data"},

    {"Batches", "r", "recursive", "", kFilter | kInfo | kCompare | kMax, "Descend into folders"},
    {"Batches", "", "files-from", "FILE", kFilter | kInfo | kCompare | kMax,
     "Read inputs from a file or -, one a line", Offer::files},
    {"Batches", "0", "null", "", kFilter | kInfo | kCompare | kMax, "Names in that list end in NUL"},
    {"Batches", "", "name", "PATTERN", kFilter, "Output names, from {name}, {stem} and {ext}"},
    {"Batches", "n", "dry-run", "", kFilter, "List what would be written, and stop"},
    {"Batches", "", "shard", "I/N", kFilter | kMax, "Take part I, from 1, of N equal parts of the inputs"},
    {"Batches", "", "resume", "", kFilter, "Skip what an earlier run finished with the same options"},
    {"Batches", "", "mpi", "", kFilter, "Share the files among the ranks of mpirun or srun"},
    {"Batches", "", "shared-fs", "", kFilter, "With --mpi: every rank sees the files, so only names travel"},

    {"Backends", "b", "backend", "NAME", kReading,
     "auto, scalar, tbb or cuda; for compare, a list with commas", Offer::backends},
    {"Backends", "j", "threads", "N", kRunning,
     "Threads (default: what affinity, the cgroup and Slurm allow)"},
    {"Backends", "", "parts", "N", kRunning, "Parts of the equal split (default: the backend's choice)"},
    {"Backends", "", "device", "N", kRunning, "Which GPU, from 0"},
    {"Backends", "", "verify", "", kFilter | kMax,
     "Also run scalar; on a difference, write nothing and exit 3"},

    {"Timing", "", "time", "", kFilter, "Print decode, filter and encode times"},
    {"Timing", "", "size", "SIZE", kCompare | kExplain, "WxH[xC][:TYPE] of seeded noise, instead of a file"},
    {"Timing", "", "runs", "N", kCompare, "Timed runs (default: 3 to 50, within about two seconds)"},
    {"Timing", "", "warmup", "N", kCompare, "Untimed runs before them (default: 1)"},
    {"Timing", "", "chart", "FILE.svg", kCompare, "Also draw the times, with their phases stacked",
     Offer::files},

    {"General", "", "memory", "SIZE", kReading | kInfo,
     "Memory limit, as 512M or 4G (default: half of what there is)"},
    {"General", "", "max-pixels", "N", kReading | kInfo, "Largest image, as 500M (default: 16G)"},
    {"General", "", "json", "", kListing | kInfo | (kReading & ~kExplain),
     "Results as JSON on standard output"},
    {"General", "q", "quiet", "", kAll, "No progress, warnings or summary; errors only"},
    {"General", "h", "help", "", kAll, "Show help; after a command, only its own"},
    {"General", "", "version", "", kAll, "Show the version"},
};

}  // namespace

std::span<const CommandEntry> command_table() { return kCommands; }
std::span<const OptionEntry> option_table() { return kOptions; }

}  // namespace imgfilt
