#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/options/option_table.h"
#include "core/formats/codec.h"
#include "core/graph/builder.h"
#include "core/run/measure.h"

namespace imgfilt {

struct Shard {
  int index = 0;  // from 0
  int count = 1;
  bool is_given = false;
};

/// Empty for none.
using Nodata = std::optional<float>;

/// What the files of `-k @FILE` hold, in the order named.
using KernelFiles = std::vector<std::string>;

/// The command line, checked.
struct Options {
  Command command = Command::filter;
  std::optional<Command> help_topic;
  Shell shell = Shell::bash;

  std::vector<Filter> filters;
  KernelFiles kernel_files;
  FilterSettings chain;

  std::vector<std::string> inputs;
  std::optional<std::string> files_from;
  bool null_separated = false;
  bool recursive = false;
  std::optional<int> page;  // from 1
  bool indexed = false;
  std::optional<Nodata> nodata;  // else each file's own
  std::optional<Shape> noise;

  std::string output;
  bool in_place = false;
  std::optional<std::string> name_pattern;
  std::string format;  // an extension in lower case, or empty
  EncodeSettings encoding;
  bool strip = false;
  bool strip_location = false;
  bool strict = false;
  bool no_clobber = false;

  bool dry_run = false;
  bool resume = false;
  Shard shard;
  bool mpi = false;
  bool shared_fs = false;

  std::vector<std::string> backends;  // empty for `auto`
  std::optional<int> threads;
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

  /// Every choice that an output's bytes depend on, kernel files' contents included.
  std::string recipe;
};

/// Throws a UsageError. Kernel files are read unless their contents are given.
Options parse_options(int argc, const char* const* argv, KernelFiles kernel_files = {});

/// Whether the command line has `--mpi`, without reading any file.
bool wants_cluster(int argc, const char* const* argv);

}  // namespace imgfilt
