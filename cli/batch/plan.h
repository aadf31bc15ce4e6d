#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "cli/batch/inputs.h"
#include "cli/options/options.h"
#include "core/base/equal_split.h"

namespace imgfilt {

struct Job {
  std::string input;
  std::string output;
  std::string error;  // why it fails before it starts
  bool has_regular_input = false;
};

struct BatchPlan {
  std::vector<Job> jobs;  // of every shard
  bool is_batch = false;
  /// The output folder, which gets the journal and the lock. With --in-place, each input's folder does.
  std::string home;
};

/// Gives each input its output.
BatchPlan make_plan(const Options& options);

/// Outputs that lie beside their inputs are found as inputs when a run is resumed. This drops their jobs.
void drop_own_outputs(std::vector<Job>& jobs, const std::function<bool(const std::string&)>& is_own_output);

/// Throws a UsageError if two jobs share an output, or if a job's output is also an input.
void check_collisions(const std::vector<Job>& jobs);

/// Whether the output would replace a file. Pipes and devices lose nothing.
bool would_clobber(const Job& job);

/// Whether ranks or shards each take a part of one image, and not files.
bool divides_image(const Options& options, std::span<const Job> jobs);

/// Whether the output has the name of the input, in whatever folder.
bool keeps_name(const Job& job);

/// The extension of the format to write, in lower case, as png or ome.tif; empty for the input's own format.
std::string output_extension(const Options& options, const Job& job);

template <class Item>
std::span<const Item> shard_of(const std::vector<Item>& items, Shard shard) {
  const Range part = equal_part({0, std::ssize(items)}, shard.count, shard.index);
  return std::span(items).subspan(static_cast<std::size_t>(part.start), part.iterations());
}

/// Throws a UsageError if an output is a file that an option reads: `--with`, `--files-from` or an `@FILE`.
void check_option_files_are_spared(const Options& options, std::span<const Job> jobs);

}  // namespace imgfilt
