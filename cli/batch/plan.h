#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/batch/inputs.h"
#include "cli/options.h"
#include "core/run/equal_split.h"

namespace imgfilt {

struct Job {
  std::string input;
  std::string output;
  std::string error;  // why it fails before it starts
};

struct Plan {
  std::vector<Job> jobs;  // of every shard
  bool is_batch = false;
  /// Where the run's own files go: the output folder, or that of the first input.
  std::string home;
};

/// Gives each input its output. Throws a UsageError if two share one, or if one is also an input.
Plan make_plan(const Options& options);

/// The extension of the format to write, in lower case; empty for the input's own format.
std::string output_extension(const Options& options, const Job& job);

template <class Item>
std::span<const Item> shard_of(const std::vector<Item>& items, Shard shard) {
  const Range part = equal_part({0, std::ssize(items)}, shard.count, shard.index);
  return std::span(items).subspan(static_cast<std::size_t>(part.start), part.iterations());
}

}  // namespace imgfilt
