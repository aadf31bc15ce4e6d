#pragma once

#include "core/global/objects/table.h"
#include "core/jobs/page.h"
#include "core/plan/resources.h"

namespace imgfilt {

enum class Action : std::uint8_t { filter, find_maximum, summarize, reduce_for_batch, measure_objects };

/// What is to be done with one input.
struct Task {
  Action action;
  Recipe recipe;
  const FileSettings& settings;
  std::string extension;   // names the output's format; empty for the input's format
  bool keeps_name = true;  // the output has the input's file name, in whatever folder
  /// Gets everything of the input that the output will lack, as early as it is known. It may throw.
  std::function<void(const Loss&)> on_loss;
  std::function<void(double fraction_of_file)> advance;
  std::stop_token stop;
  Peers* peers = nullptr;  // set if this process does only a part of the input
  /// Where the intensities of objects come from, if not from the input. Without a document, they are not
  /// measured.
  std::optional<std::pair<const Document*, const FileSettings*>> intensities;
};

/// What a task has found. Each action but `filter` sets one of the last three.
struct Findings {
  StageTimes stages;
  Statistic statistic;
  Summary summary;
  std::vector<ObjectTable> objects;
};

/// Does the task within the memory limit, and checks that no input has changed meanwhile. It leaves the
/// output sealed, for the caller to commit. Failures are thrown.
Findings perform(Resources& resources, const Task& task, const Document& document, OutputFile& output);

/// Finds the statistics that a recipe needs of a whole batch, in one round over the files for each. `ask_all`
/// must do `reduce_for_batch` on every file with the statistics known so far, and pass each answer to
/// `merge`, which several threads may call at once.
using MergeAnswer = std::function<void(const Statistic&)>;
BatchStatistics gather_batch_statistics(
    Recipe recipe,
    const std::function<void(const BatchStatistics& known, const MergeAnswer& merge)>& ask_all);

}  // namespace imgfilt
