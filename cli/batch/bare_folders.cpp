#include "cli/batch/bare_folders.h"

#include <dirent.h>

#include <cerrno>
#include <memory>

#include "core/formats/side_paths.h"

namespace imgfilt {
namespace {

std::string folder_with_slash(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

bool is_bare(const std::string& folder, std::size_t most_entries) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.empty() ? "." : folder.c_str()), closedir);
  if (!listing) return false;
  for (std::size_t count = 0; count < most_entries; ++count) {
    errno = 0;
    const dirent* entry = readdir(listing.get());
    if (entry == nullptr) return errno == 0;
    if (entry->d_type != DT_DIR && (entry->d_type != DT_REG || may_be_side_file(entry->d_name))) return false;
  }
  return false;
}

}  // namespace

BareFolders::BareFolders(std::span<const Job> jobs) {
  for (const Job& job : jobs) {
    ++folders_[folder_with_slash(job.input)].files;
    ++folders_[folder_with_slash(job.output)].files;
  }
}

bool BareFolders::hold(const std::string& path) {
  // Listing a folder pays only if the batch is not small beside it.
  constexpr std::size_t kFewestFiles = 4;
  constexpr std::size_t kEntriesPerFile = 16;
  // Other programs may add side files during a long run, so a listing is repeated as often as is nearly free.
  constexpr int kLifeInListings = 100;
  if (has_given_up_) return false;
  const auto found = folders_.find(folder_with_slash(path));
  if (found == folders_.end() || found->second.files < kFewestFiles) return false;
  auto& [files, expiry] = found->second;
  const std::scoped_lock lock(mutex_);
  if (const Clock::time_point now = Clock::now(); expiry && now >= *expiry) {
    expiry = is_bare(found->first, kEntriesPerFile * files)
                 ? std::optional(now + kLifeInListings * (Clock::now() - now))
                 : std::nullopt;
  }
  return expiry.has_value();
}

}  // namespace imgfilt
