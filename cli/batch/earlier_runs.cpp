#include "cli/batch/earlier_runs.h"

#include <unistd.h>

#include <utility>

#include "cli/batch/paths.h"
#include "core/formats/inventory.h"

namespace imgfilt {
namespace {

template <class Index>
const auto& find(const Index& index, std::uint64_t key) {
  static const typename Index::mapped_type none;
  const auto place = index.find(key);
  return place != index.end() ? place->second : none;
}

/// The latest of the entries whose record passes the test, or null if none does.
template <class Entry>
const Entry* latest(const std::vector<Entry>& entries, const auto& test) {
  const Entry* found = nullptr;
  for (const Entry& entry : entries) {
    if (test(*entry.record) && (found == nullptr || entry.record->time_ns >= found->record->time_ns))
      found = &entry;
  }
  return found;
}

}  // namespace

std::uint64_t stamp_of(const FileIdentity& file) {
  return stable_hash(fmt::format("{} {} {}", file.inode, file.size, file.modified_ns));
}

std::uint64_t journal_name(std::string_view real_path, std::string_view folder) {
  return stable_hash(real_path.starts_with(folder) ? real_path.substr(folder.size()) : real_path);
}

void EarlierRuns::load(const std::string& path) {
  const auto [place, is_new] = folders_.try_emplace(path, Folder{path});
  if (!is_new) return;
  Folder& folder = place->second;
  std::set<std::uint64_t> complete;
  for (const FolderEntry& entry : entries_if_any(path)) {
    if (!entry.name.starts_with(kJournalName) || entry.is_folder || entry.is_special) continue;
    JournalContents contents = JournalContents::read(path + entry.name);
    std::ranges::move(contents.records, std::back_inserter(folder.records));
    complete.merge(contents.complete);
    closing_.merge(contents.closing);
  }
  for (const JournalRecord& record : folder.records) {
    if (!complete.contains(record.run)) folder.unfinished.insert(record.run);
    const Entry entry{&record, &folder};
    by_name_[record.name ^ stable_hash(path)].push_back(entry);
    by_name_alone_[record.name].push_back(entry);
    if (!record.is_in_place()) continue;
    by_stamp_[record.stamp].push_back(entry);
    // A step that changed nothing would do no harm to a copy, such as the next of many black frames.
    if (record.after != record.before) by_content_[record.after].push_back(entry);
    sizes_.insert(record.size);
  }
}

std::vector<EarlierRuns::Entry> EarlierRuns::entries_named(const std::string& path) const {
  std::vector<Entry> entries = find(by_name_alone_, stable_hash(path));
  for (const std::string& folder : folders_above(path))
    std::ranges::copy(find(by_name_, journal_name(path, folder) ^ stable_hash(folder)),
                      std::back_inserter(entries));
  return entries;
}

const JournalRecord* EarlierRuns::record_of_output(const std::string& path) const {
  const std::vector<Entry> entries = entries_named(path);
  const auto file = entries.empty() ? std::nullopt : FileIdentity::of(path);
  if (!file) return nullptr;
  const Entry* entry =
      latest(entries, [&](const JournalRecord& record) { return record.stamp == stamp_of(*file); });
  return entry != nullptr && !entry->record->history.empty() ? entry->record : nullptr;
}

EarlierRuns::History EarlierRuns::history_of(const std::string& path) const {
  const auto file = FileIdentity::of(path);
  if (!file || !file->regular) return {};
  const auto any = [](const JournalRecord&) { return true; };
  if (const Entry* same = latest(find(by_stamp_, stamp_of(*file)), any))
    return {same->record->history, same->folder};

  // No stamp matches, so the file has been copied, touched or changed, or has come from another folder.
  std::vector<Entry> own = entries_named(path);
  std::erase_if(own, [](const Entry& entry) { return !entry.record->is_in_place(); });
  const std::optional<JournalRecord> attached = attached_record(path);
  if (attached) own.insert(own.begin(), {&*attached, nullptr});
  if ((own.empty() && !sizes_.contains(file->size)) || access(path.c_str(), R_OK) != 0) return {};
  const std::uint64_t content = checksum_of(InputFile(path));
  if (const Entry* known = latest(own, [&](const JournalRecord& record) {
        return record.after == content || record.before == content;
      })) {
    JournalRecord record = *known->record;
    if (record.after != content) record.forget_own_step();
    return {record.history, known->folder};
  }

  // The file may be new, or a filtered file that was edited or copied. A migrated record casts no doubt: it
  // lacks `before`, so the file may simply not have been replaced yet.
  History doubtful;
  for (const Entry* entry : {latest(own, [](const JournalRecord& record) { return record.time_ns != 0; }),
                             latest(find(by_content_, content), [&](const JournalRecord& record) {
                               return record.time_ns != 0 &&
                                      std::cmp_less_equal(record.time_ns, file->changed_ns);
                             })}) {
    if (entry != nullptr) std::ranges::copy(entry->record->history, std::back_inserter(doubtful.steps));
  }
  for (JournalStep& step : doubtful.steps) step.is_certain = false;
  return doubtful;
}

}  // namespace imgfilt
