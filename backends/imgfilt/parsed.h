#pragma once

#include "backends/imgfilt/arrays.h"
#include "backends/imgfilt/engines.h"
#include "core/jobs/file_job.h"

namespace imgfilt::v1 {

/// A public Recipe in the engine's own terms.
struct Recipe::Parsed {
  Parsed(const std::vector<Step>& steps, const Options& options);

  /// The caller's array as the filters are to see it.
  MemoryArray input_of(const ConstView& image, bool expects_alpha = false) const;
  /// It is 0 unless the last axis is the channels.
  int channels_of(const NpyDescription& array) const;
  /// The chain for an input that starts at this index of a larger array.
  imgfilt::Recipe chain_at(const std::vector<std::ptrdiff_t>& origin, const MemoryArray& input) const;
  Outline outline(Engine& engine, const imgfilt::Recipe& own, MemoryArray input) const;

  std::uint64_t id;  // no other recipe of the process has had it
  imgfilt::Recipe chain;
  FileSettings settings;
  EngineChoice engine_choice;
  std::optional<bool> has_alpha;
  std::string format;
  std::vector<MemoryArray> images;
  std::map<std::string, std::string> files;
  bool reads_image_files = false;
  /// How long the last call took for each sample. It is negative before the first.
  mutable std::atomic<double> seconds_per_sample = -1;
};

}  // namespace imgfilt::v1
