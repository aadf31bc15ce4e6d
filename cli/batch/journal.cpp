#include "cli/batch/journal.h"

#include <unistd.h>

#include "cli/batch/journal_version_1.h"
#include "core/formats/side_paths.h"
#include "core/io/store_folder.h"

namespace imgfilt {
namespace {

/// An output depends on its input's side files too.
std::uint64_t input_stamp(const std::string& path, const FileIdentity& file, BareFolders& bare) {
  std::string text = fmt::format("{} {}", stamp_of(file), file.changed_ns);
  if (const std::int64_t changed = last_change_in_store(path)) text += fmt::format(" {}", changed);
  if (bare.hold(path)) return stable_hash(text);
  std::vector<std::string> side_paths = side_text_paths(path);
  side_paths.push_back(path + ".msk");
  for (const std::string& side_path : side_paths) {
    if (const auto side = FileIdentity::of(side_path)) text += fmt::format(" {}", stamp_of(*side));
  }
  return stable_hash(text);
}

/// The checksum of a second image that is a store covers only its metadata.
std::string changes_of_side_stores(const Options& options) {
  std::string text;
  for (const std::shared_ptr<SideFile>& side : options.side_files) {
    if (const std::int64_t changed = last_change_in_store(side->path)) text += fmt::format("\n{}", changed);
  }
  return text;
}

/// Removes the journal, unless another run is using it or a later one may need it. A finished batch makes
/// other runs' records obsolete, except those of files filtered in place.
void forget_run(JournalWriter& writer, std::uint64_t run, bool is_batch, bool holds_other_steps) {
  bool is_needed = holds_other_steps || !writer.take_over();
  if (!is_needed && writer.is_shared()) {
    std::unordered_map<std::uint64_t, bool> is_remembered;  // by name; the latest record counts
    for (JournalRecord& record : JournalContents::read(writer.path()).records) {
      if (record.run == run) record.forget_own_step();
      is_remembered[record.name] = !record.history.empty() && (record.is_in_place() || !is_batch);
    }
    is_needed = std::ranges::any_of(is_remembered, [](const auto& entry) { return entry.second; });
  }
  if (is_needed) return writer.add_forget(run);
  unlink(writer.path().c_str());
}

}  // namespace

Journal::Journal(const Options& options, const BatchPlan& plan, BareFolders& bare)
    : options_(options),
      bare_(bare),
      is_batch_(plan.is_batch),
      step_{stable_hash(
                fmt::format("{} {}", getpid(), std::chrono::system_clock::now().time_since_epoch().count())),
            stable_hash(options.fingerprint + changes_of_side_stores(options))},
      migrated_options_(version_1_options(options)),
      home_(real_.of(plan.home)) {
  // Appends from several hosts to one file are not safe on NFS.
  if (const Shard shard = options.shard; shard.count > 1)
    file_name_ += fmt::format("-{}-of-{}", shard.index + 1, shard.count);
  is_kept_ = plan.is_batch || options.in_place || options.resume || FileIdentity::of(home_ + file_name_);
  if (!options.in_place) {
    if (options.resume) earlier_.load(home_);
    return;
  }
  // A migrated journal may lie in any folder on the way to its files.
  earlier_.load(real_.of(""));
  for (const Job& job : plan.jobs) {
    if (job.output.empty()) continue;
    for (const std::string& folder : folders_above(real_path(job.output))) earlier_.load(folder);
    for (const std::string& folder : folders_above(job.output)) earlier_.load(real_.of(folder));
  }
}

std::string Journal::real_path(const std::string& output) {
  return real_.of(options_.in_place ? follow_links(output) : output);
}

const JournalRecord* Journal::record_of_output(const std::string& path) {
  return earlier_.is_empty() || path.empty() ? nullptr : earlier_.record_of_output(real_path(path));
}

std::optional<BatchStatistics> Journal::statistics_in_use(std::span<const Job> jobs) {
  if (!options_.in_place || !options_.resume || !options_.recipe.batch_question()) return std::nullopt;
  for (const Job& job : jobs) {
    if (job.output.empty()) continue;
    for (const JournalStep& step : earlier_.history_of(real_path(job.output)).steps) {
      if (is_own(step.options)) return step.statistics;
    }
  }
  return std::nullopt;
}

std::optional<Outcome> Journal::settle(const Job& job) {
  if (options_.in_place) return job.output.empty() ? std::nullopt : settle_in_place(job);
  const JournalRecord* record = record_of_output(job.output);
  const auto input = record == nullptr ? std::nullopt : FileIdentity::of(job.input);
  if (!input || record->input != input_stamp(job.input, *input, bare_)) return std::nullopt;
  // The record of a store is that of its metadata, which was written after the chunks.
  if (std::cmp_greater(last_change_in_store(job.output + "/0"), record->time_ns)) return std::nullopt;
  const JournalStep& step = record->history.back();
  if (!is_own(step.options) || step.statistics != step_.statistics) return std::nullopt;
  return Outcome{Status::skipped};
}

std::optional<Outcome> Journal::settle_in_place(const Job& job) {
  const EarlierRuns::History history = earlier_.history_of(real_path(job.output));
  std::optional<Outcome> outcome;
  std::vector<JournalStep> others;
  for (const JournalStep& step : history.steps) {
    if (!is_own(step.options)) {
      others.push_back(step);
    } else if (options_.resume) {
      if (history.is_unfinished(step)) open_runs_[history.folder->path].insert(step.run);
      outcome =
          step.is_certain
              ? Outcome{Status::skipped}
              : Outcome{Status::failed,
                        "it may be a changed or copied file that was already filtered like this; if it is "
                        "not, filter it without --resume"};
    } else if (history.is_unfinished(step)) {
      throw UsageError(
          "{} was already filtered like this by a run that did not finish; add --resume to finish it, or "
          "delete {}{} to filter every file once more",
          job.input, history.folder->path, kJournalName);
    }
  }
  if (outcome) return outcome;
  if (options_.resume && earlier_.was_closing(step_.options)) {
    throw UsageError(
        "a run like this had filtered all of its files when it was stopped, and {} may be one of them; to "
        "filter it, leave out --resume",
        job.input);
  }
  if (options_.resume &&
      std::ranges::any_of(others, [&](const JournalStep& step) { return history.is_unfinished(step); })) {
    throw UsageError(
        "{} was filtered in place by an unfinished run with other options; give the same ones, or leave out "
        "--resume to filter it once more",
        job.input);
  }
  if (!others.empty()) other_steps_[&job] = std::move(others);
  return std::nullopt;
}

JournalWriter& Journal::writer_in(const std::string& folder) {
  if (!writer_ || writer_->path() != folder + file_name_)
    writer_ = std::make_shared<JournalWriter>(folder + file_name_);
  return *writer_;
}

void Journal::record(const Job& job, const FileIdentity& input, const std::string& sealed) {
  const auto file = FileIdentity::of(sealed);
  if (!file) throw_system_error("cannot find " + sealed);
  // The file system's clock is the one that later files are compared with.
  JournalRecord record{.run = step_.run,
                       .stamp = stamp_of(*file),
                       .size = file->size,
                       .time_ns = static_cast<std::uint64_t>(file->changed_ns)};
  if (const auto earlier = other_steps_.find(&job); earlier != other_steps_.end())
    record.history = earlier->second;
  record.history.push_back(step_);
  if (options_.in_place) {
    check_unchanged(job.input, input);
    record.before = checksum_of(InputFile(job.input));
    record.after = checksum_of(InputFile(sealed));
    attach_record(sealed, record);
  } else {
    // The output may lack chunks that were written while it was being made.
    if (last_change_in_store(job.input) > started_ns_) return;
    record.input = input_stamp(job.input, input, bare_);
  }
  const std::scoped_lock lock(mutex_);
  const std::string path = real_path(job.output);
  const std::string folder = options_.in_place ? path.substr(0, path.rfind('/') + 1) : home_;
  record.name = journal_name(path, folder);
  writer_in(folder).add_record(record);
  open_runs_[folder].insert(step_.run);
}

void Journal::commit(const Job& job, const FileIdentity& input, OutputFile& output) {
  const std::string& sealed = output.temporary_path();
  try {
    if (is_kept_ && !sealed.empty()) record(job, input, sealed);
  } catch (const RunError&) {
    if (options_.in_place) throw;  // otherwise a missing record only means that the file is redone
  }
  if (job.has_regular_input) check_unchanged(job.input, input);
  if (options_.no_clobber && would_clobber(job))
    throw RunError(job.output + " has appeared meanwhile, and --no-clobber leaves it alone");
  if (output.side_texts == SideTexts() && bare_.hold(job.output)) return output.commit();
  if (output.side_texts != SideTexts()) bare_.give_up();
  commit_with_side_files(output, job.input, !options_.no_clobber);
}

std::function<void()> Journal::finish(std::span<const Job> jobs) {
  // Every file is done, so trouble with a journal is no failure.
  const auto in_each_folder = [&](const auto& add) {
    for (const auto& entry : open_runs_)
      attempt([&](Outcome&) { add(writer_in(entry.first), entry.second); });
  };
  // A job whose other shards failed is submitted again, and this shard must then stay finished.
  if (options_.resume || (options_.in_place && options_.shard.is_given)) {
    if (!options_.in_place) return {};
    in_each_folder([](JournalWriter& writer, const std::set<std::uint64_t>& runs) {
      for (const std::uint64_t run : runs) writer.add_complete(run);
    });
    return {};
  }
  for (const Job& job : options_.in_place ? jobs : std::span<const Job>()) {
    std::optional<JournalRecord> record = attached_record(job.output);
    if (!record || record->run != step_.run) continue;
    record->forget_own_step();
    attach_record(job.output, *record);
  }
  // Several journals cannot be removed atomically, so each first records that the removal has begun.
  if (open_runs_.size() > 1)
    in_each_folder([&](JournalWriter& writer, const auto&) { writer.add_closing(step_.run, step_.options); });
  return [open_runs = open_runs_, name = file_name_, writer = writer_, run = step_.run, is_batch = is_batch_,
          holds_other_steps = !other_steps_.empty()]() mutable {
    for (const auto& entry : open_runs) {
      attempt([&](Outcome&) {
        if (writer->path() != entry.first + name)
          writer = std::make_shared<JournalWriter>(entry.first + name);
        forget_run(*writer, run, is_batch, holds_other_steps);
      });
    }
  };
}

void remove_leftovers(std::span<const Job> jobs, BareFolders& bare) {
  std::map<std::string, std::set<std::string>> leftovers;  // by folder
  const auto temporaries_beside = [&](const std::string& prefix) -> const std::set<std::string>& {
    const std::string folder = prefix.substr(0, prefix.rfind('/') + 1);
    const auto [place, is_new] = leftovers.try_emplace(folder);
    for (const FolderEntry& entry : is_new ? entries_if_any(folder) : std::vector<FolderEntry>()) {
      if (entry.name.ends_with(".tmp")) place->second.insert(folder + entry.name);
    }
    return place->second;
  };
  const auto temporaries_of = [&](const std::string& target) {
    const std::string prefix = temporary_prefix(target);
    const std::set<std::string>& paths = temporaries_beside(prefix);
    std::vector<std::string> found;
    for (auto path = paths.lower_bound(prefix); path != paths.end() && path->starts_with(prefix); ++path)
      found.push_back(*path);
    return found;
  };
  for (const Job& job : jobs) {
    if (job.output.empty() ||
        (temporaries_beside(temporary_prefix(job.output)).empty() && bare.hold(job.output)))
      continue;
    recover_commit(job.output, temporaries_of);
  }
}

}  // namespace imgfilt
