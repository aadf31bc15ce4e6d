#pragma once

#include "backends/engine.h"
#include "core/filters/expression/expression.h"
#include "core/io/host.h"
#include "core/jobs/page.h"
#include "core/jobs/side_file.h"

namespace imgfilt {

enum class Command : std::uint8_t {
  filter,
  compare,
  max,
  stats,
  measure,
  info,
  explain,
  filters,
  backends,
  completions,
  man,
  reference,
  help,
  version
};

constexpr bool is_measuring(Command command) {
  return command == Command::max || command == Command::stats || command == Command::measure;
}

enum class Shell : std::uint8_t { bash, zsh, fish };
inline constexpr std::string_view kShellNames[] = {"bash", "zsh", "fish"};

struct Shard {
  int index = 0;  // from 0
  int count = 1;
  bool is_given = false;
};

/// What the files of `@FILE` hold, in the order named. For an MPI worker, those of `--with` come first.
using KernelFiles = std::vector<std::string>;

struct CatalogueEntry;

/// A file that the arguments name.
struct Input {
  std::string path;
  std::size_t tree_start = 0;  // where the part of the path starts that the output keeps
  std::string error;           // why this argument gave no file
  bool is_regular = false;     // and so not a pipe, whose opening can block

  std::string_view tree_name() const { return std::string_view(path).substr(tree_start); }
};

/// An option that an output's bytes depend on, as it was typed.
struct OutputOption {
  std::string_view name;
  std::string value;
  bool is_in_chain;
};

/// The command line, checked.
struct Options {
  Command command = Command::filter;
  std::optional<Command> help_topic;
  Shell shell = Shell::bash;
  std::vector<const CatalogueEntry*> filter_topics;  // for `filters`

  Recipe recipe;
  KernelFiles kernel_files;
  std::vector<std::string> kernel_paths;  // of those that the options have read so far
  std::vector<NamedImage> named_images;
  std::vector<std::shared_ptr<SideFile>> side_files;  // those, and the masks and watermarks of filters
  KernelFiles sent_images;  // on an MPI worker, the bytes of the side files that are still to be opened
  FileSettings file;

  std::vector<std::string> inputs;
  std::optional<std::string> files_from;
  bool null_separated = false;
  bool recursive = false;
  bool stack = false;
  std::vector<Input> stacked;  // the slices in their order, once `with_slices` has found them
  std::optional<Shape> noise;

  std::string output;
  std::string intensity;  // the image that `measure` takes levels from, if not its input
  bool in_place = false;
  std::optional<std::string> name_pattern;
  std::string format;  // an extension in lower case, or empty
  bool strict = false;
  bool no_clobber = false;

  bool dry_run = false;
  bool resume = false;
  Shard shard;
  bool mpi = false;
  bool shared_fs = false;

  std::vector<std::string> backends;  // empty for `auto`
  std::vector<int> threads;           // several only for `compare`
  int parts = 0;
  std::optional<int> device;
  bool verify = false;

  bool time = false;
  MeasurePlan timing;
  std::string chart;
  std::optional<std::uint64_t> memory;
  std::int64_t max_pixels = limits::kDefaultPixels;
  bool json = false;
  bool quiet = false;

  std::vector<OutputOption> output_options;  // in the order given
  std::string named_contents;                // of the kernel files, and the checksums of the side files
  /// Of both. It is equal for commands that give the same bytes from the same input.
  std::string fingerprint;
};

/// Throws a UsageError. Kernel files are read unless their contents are given.
Options parse_options(int argc, const char* const* argv, KernelFiles kernel_files = {});

/// What an MPI worker needs for `parse_options`.
KernelFiles files_for_workers(const Options& options);

EngineSettings engine_settings(const Options& options, const HostShare& share = own_host_share());

/// Whether the command line has `--mpi`, without reading any file.
bool wants_cluster(int argc, const char* const* argv);

}  // namespace imgfilt
