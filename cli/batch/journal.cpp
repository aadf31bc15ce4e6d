#include "cli/batch/journal.h"

#include <unistd.h>

#include "core/formats/bytes.h"

namespace imgfilt {
namespace {

/// Made only of what a rename leaves unchanged.
std::uint64_t output_stamp(const FileIdentity& file) {
  return stable_hash(fmt::format("{} {} {}", file.inode, file.size, file.modified_ns));
}

std::uint64_t input_stamp(const FileIdentity& file) {
  return stable_hash(fmt::format("{} {}", output_stamp(file), file.changed_ns));
}

std::uint64_t content_stamp(const std::string& path) { return checksum_of(InputFile(path)); }

/// Below the journal's folder it is relative, so the two can be moved together.
std::uint64_t key_of(std::string_view real_path, const std::string& home) {
  return stable_hash(real_path.starts_with(home) ? real_path.substr(home.size()) : real_path);
}

/// Empty where the folder is missing or cannot be listed.
std::vector<FolderEntry> entries_if_any(const std::string& folder) {
  try {
    return list_folder(folder);
  } catch (const RunError&) {
    return {};
  }
}

/// The hash of the options, then the statistics.
std::vector<std::uint64_t> numbers_of(const Options& options, const BatchStatistics& statistics) {
  std::vector<std::uint64_t> numbers{stable_hash(options.fingerprint)};
  for (const double number : statistics) numbers.push_back(std::bit_cast<std::uint64_t>(number));
  return numbers;
}

}  // namespace

Journal::Journal(const Options& options, const BatchPlan& plan)
    : options_(options),
      is_batch_(plan.is_batch),
      run_(stable_hash(
          fmt::format("{} {}", getpid(), std::chrono::system_clock::now().time_since_epoch().count()))),
      home_(real_.of(plan.home)),
      path_(plan.home + std::string(kJournalName)) {
  // Appends from several hosts to one file are not safe on NFS.
  if (const Shard shard = options.shard; shard.count > 1)
    path_ += fmt::format("-{}-of-{}", shard.index + 1, shard.count);
  is_kept_ = plan.is_batch || options.in_place || options.resume || FileIdentity::of(path_);
  if (!options.resume && !options.in_place) return;
  load_folder(home_);
  if (!options.in_place) return;
  // The same files may have been named by a folder above or below.
  for (const Job& job : plan.jobs) {
    if (job.output.empty()) continue;
    for (const std::string& folder : folders_above(real_path(job.output))) load_folder(folder);
  }
}

void Journal::load_folder(const std::string& folder) {
  const auto [place, is_new] = earlier_.try_emplace(folder);
  if (!is_new) return;
  for (const FolderEntry& entry : entries_if_any(folder)) {
    if (!entry.name.starts_with(kJournalName) || entry.is_folder || entry.is_special) continue;
    place->second.push_back(JournalContents::read(folder + entry.name));
  }
}

std::string Journal::real_path(const std::string& output) {
  return real_.of(options_.in_place ? follow_links(output) : output);
}

std::uint64_t Journal::recipe_with(const BatchStatistics& statistics) const {
  std::string text;
  for (const std::uint64_t number : numbers_of(options_, statistics)) text += fmt::format("{:x} ", number);
  return stable_hash(text);
}

std::vector<Journal::Trace> Journal::traces_of(const std::string& output) {
  if (earlier_.empty() || output.empty()) return {};
  const std::string path = real_path(output);
  std::vector<std::string> folders = folders_above(path);
  if (!path.starts_with(home_)) folders.push_back(home_);
  std::vector<Trace> traces;
  for (const std::string& folder : folders) {
    const auto journals = earlier_.find(folder);
    if (journals == earlier_.end()) continue;
    for (const JournalContents& journal : journals->second) {
      for (auto [entry, end] = journal.done.equal_range(key_of(path, folder)); entry != end; ++entry)
        traces.push_back({entry->second, journal.unfinished.contains(entry->second.recipe)});
    }
  }
  const auto file = traces.empty() ? std::nullopt : FileIdentity::of(output);
  if (!file || !file->regular) return {};

  std::vector<Trace> matches;
  const auto by_stamp = [&](const Trace& trace) { return trace.record.output == output_stamp(*file); };
  std::ranges::copy_if(traces, std::back_inserter(matches), by_stamp);
  if (!matches.empty() || !options_.in_place || access(output.c_str(), R_OK) != 0) return matches;
  const std::uint64_t content = content_stamp(output);
  std::erase_if(traces, [&](const Trace& trace) { return trace.record.content != content; });
  return traces;
}

std::optional<BatchStatistics> Journal::statistics_in_use(std::span<const Job> jobs) {
  if (!options_.in_place || !options_.resume) return std::nullopt;
  std::map<std::uint64_t, BatchStatistics> by_recipe;
  for (const auto& [folder, journals] : earlier_) {
    for (const JournalContents& journal : journals) {
      for (const std::vector<std::uint64_t>& numbers : journal.maxima) {
        BatchStatistics statistics;
        for (const std::uint64_t word : std::span(numbers).subspan(1))
          statistics.push_back(std::bit_cast<double>(word));
        if (numbers == numbers_of(options_, statistics)) by_recipe[recipe_with(statistics)] = statistics;
      }
    }
  }
  for (const Job& job : by_recipe.empty() ? std::span<const Job>() : jobs) {
    for (const Trace& trace : traces_of(job.output)) {
      if (by_recipe.contains(trace.record.recipe)) return by_recipe[trace.record.recipe];
    }
  }
  return std::nullopt;
}

bool Journal::is_finished(const Job& job) {
  const std::vector<Trace> traces = traces_of(job.output);
  const auto input = traces.empty() ? std::nullopt : FileIdentity::of(job.input);
  if (!input) return false;
  const std::uint64_t recipe = recipe_with(statistics_);
  const std::uint64_t stamp = options_.in_place ? 0 : input_stamp(*input);
  const auto is_same = [&](const Trace& trace) {
    return trace.record.recipe == recipe && trace.record.input == stamp;
  };
  if (!options_.resume) {
    if (std::ranges::none_of(traces,
                             [&](const Trace& trace) { return is_same(trace) && trace.is_unfinished; }))
      return false;
    throw UsageError(job.input +
                     " was already filtered like this by a run that did not finish; add --resume to finish "
                     "it, or delete its " +
                     std::string(kJournalName) + " to filter every file once more");
  }
  if (std::ranges::any_of(traces, is_same)) return true;
  const auto is_half_done = [](const Trace& trace) {
    return trace.record.is_in_place() && trace.is_unfinished;
  };
  if (!options_.in_place || std::ranges::none_of(traces, is_half_done)) return false;
  throw UsageError(job.input +
                   " was filtered in place by an unfinished run with other options; give the same ones, or "
                   "leave out --resume to filter it once more");
}

JournalWriter& Journal::writer() {
  if (writer_) return *writer_;
  auto writer = std::make_shared<JournalWriter>(path_);
  if (!statistics_.empty()) writer->add_maxima(numbers_of(options_, statistics_));
  writer_ = std::move(writer);
  return *writer_;
}

void Journal::record(const Job& job, DoneRecord record) {
  const std::scoped_lock lock(mutex_);
  record.key = key_of(real_path(job.output), home_);
  writer().add_done(record);
}

void Journal::commit(const Job& job, const FileIdentity& input, OutputFile& output) {
  const std::string& sealed = output.temporary_path();
  const auto rename = [&] {
    if (job.has_regular_input) check_unchanged(job.input, input);
    if (options_.no_clobber && would_clobber(job))
      throw RunError(job.output + " has appeared meanwhile, and --no-clobber leaves it alone");
    // GDAL and QGIS would go on showing the earlier picture when zoomed out.
    if (!sealed.empty() && job.output + ".ovr" != job.input) unlink((job.output + ".ovr").c_str());
    output.commit();
  };
  if (!is_kept_ || sealed.empty()) return rename();
  try {
    const auto file = FileIdentity::of(sealed);
    if (!file) throw_system_error("cannot find " + sealed);
    record(job, {run_, 0, recipe_with(statistics_), options_.in_place ? 0 : input_stamp(input),
                 output_stamp(*file), options_.in_place ? content_stamp(sealed) : 0});
  } catch (const RunError&) {
    if (options_.in_place) throw;  // elsewhere a missing record costs only the work done again
  }
  rename();
}

/// A finished batch makes other runs' records obsolete, except those of files filtered in place.
bool Journal::is_needed_by_others() {
  if (!writer_->take_over()) return true;
  return writer_->is_shared() &&
         std::ranges::any_of(JournalContents::read(path_, run_).done,
                             [&](const auto& entry) { return !is_batch_ || entry.second.is_in_place(); });
}

std::function<void()> Journal::finish() {
  // Every file is done, so trouble with the journal is no failure.
  std::function<void()> forget;
  attempt([&](Outcome&) {
    // A job whose other shards failed is submitted again, and this one must then stay finished.
    if (options_.resume || (options_.in_place && options_.shard.is_given)) {
      if (options_.in_place && FileIdentity::of(path_)) writer().add_finished(recipe_with(statistics_));
    } else if (writer_ && is_needed_by_others()) {
      forget = [writer = writer_, run = run_] { attempt([&](Outcome&) { writer->add_end(run); }); };
    } else if (writer_) {
      forget = [lock = writer_, path = path_] { unlink(path.c_str()); };
    }
  });
  return forget;
}

void remove_leftovers(std::span<const Job> jobs) {
  std::map<std::string, std::set<std::string>> leftovers;  // by folder
  for (const Job& job : jobs) {
    if (job.output.empty()) continue;
    const std::string prefix = temporary_prefix(follow_links(job.output));
    const std::string folder = prefix.substr(0, prefix.rfind('/') + 1);
    const auto [place, is_new] = leftovers.try_emplace(folder);
    std::set<std::string>& paths = place->second;
    for (const FolderEntry& entry : is_new ? entries_if_any(folder) : std::vector<FolderEntry>()) {
      if (entry.name.ends_with(".tmp")) paths.insert(folder + entry.name);
    }
    for (auto path = paths.lower_bound(prefix); path != paths.end() && path->starts_with(prefix); ++path)
      unlink(path->c_str());
  }
}

}  // namespace imgfilt
