#include "cli/batch/paths.h"

#include <algorithm>
#include <filesystem>

#include "core/base/error.h"

namespace imgfilt {

std::vector<FolderEntry> list_folder(const std::string& folder) {
  std::vector<FolderEntry> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder + ".", error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code dangling;
    const bool is_plain = entry->is_regular_file(dangling);
    entries.push_back({entry->path().filename(), !is_plain && entry->is_directory(dangling),
                       !is_plain && entry->is_other(dangling)});
  }
  if (error) throw RunError("the folder cannot be listed: " + error.message());
  return entries;
}

std::vector<FolderEntry> entries_if_any(const std::string& folder) try {
  return list_folder(folder);
} catch (const RunError&) {
  return {};
}

void FolderWalk::enter(const std::string& folder, const std::function<void()>& visit) {
  const auto identity = FileIdentity::of(folder + ".");
  if (!identity) return visit();  // which reports why the folder cannot be read
  const bool is_output = !above_.empty() && output_ && output_->place() == identity->place();
  if (is_output || std::ranges::count(above_, identity->place()) > 0) return;
  above_.push_back(identity->place());
  visit();
  above_.pop_back();
}

}  // namespace imgfilt
