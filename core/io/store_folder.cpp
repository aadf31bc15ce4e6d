#include "core/io/store_folder.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/io/file_identity.h"
#include "core/io/output_file.h"

namespace imgfilt {
namespace {

namespace fs = std::filesystem;

/// Its time is that of the first write.
constexpr std::string_view kStarted = "/.started";

void remove_tree(const std::string& path) {
  std::error_code ignored;
  fs::remove_all(path, ignored);
}

void check_replaceable(const std::string& target) {
  std::error_code error;
  if (!fs::exists(target, error) || (fs::is_directory(target, error) && fs::is_empty(target, error))) return;
  if (store_metadata_path(target).empty())
    throw RunError("{} exists and is no Zarr store, so it is not replaced", target);
  if (access(target.c_str(), W_OK) != 0) throw_system_error("cannot write " + target);
}

}  // namespace

bool has_store_name(std::string_view path) {
  return lower_case(path.substr(0, path.find_last_not_of('/') + 1)).ends_with(".zarr");
}

std::string without_store_slash(const std::string& path) {
  return path.ends_with('/') && (has_store_name(path) || !store_metadata_path(path).empty())
             ? path.substr(0, path.find_last_not_of('/') + 1)
             : path;
}

std::string store_metadata_path(const std::string& path) {
  if (lower_case(path).find(".zarr") == std::string::npos) return {};
  const auto has = [&](const char* name) { return access((path + name).c_str(), F_OK) == 0; };
  for (const char* name : {"/zarr.json", "/.zarray"}) {
    if (has(name)) return path + name;
  }
  return !has("/.zgroup") ? "" : path + (has("/.zattrs") ? "/.zattrs" : "/.zgroup");
}

std::int64_t last_change_in_store(const std::string& path) {
  if (store_metadata_path(path).empty()) return 0;
  // A chunk that is deleted changes only its folder.
  const auto changed = [](const fs::path& entry) -> std::int64_t {
    struct stat status {};
    return stat(entry.c_str(), &status) == 0 ? status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec
                                             : 0;
  };
  std::int64_t last = changed(path);
  std::error_code unlisted;
  for (fs::recursive_directory_iterator entry(path, unlisted), end; !unlisted && entry != end;
       entry.increment(unlisted))
    last = std::max(last, changed(entry->path()));
  return last;
}

StoreFolder::StoreFolder(const std::string& target, StoreWork work, bool is_shared)
    : prefix_(temporary_prefix(follow_links(target))),
      work_(std::move(work)),
      is_kept_(is_shared || work_.resumes) {
  if (!has_store_name(target) || !has_store_name(follow_links(target)))
    throw RunError("the output {} would be a Zarr store, whose name must end in .zarr", target);
  check_replaceable(target);
  const auto fresh =
      static_cast<std::uint64_t>(std::chrono::system_clock::now().time_since_epoch().count() ^ getpid());
  path_ = fmt::format("{}{:016x}.zarr", prefix_, work_.key != 0 ? work_.key : fresh);
  if (work_.key == 0) temporary_.create(path_, [] {});
}

StoreFolder::~StoreFolder() {
  if (!is_kept_) remove_tree(path_);
}

bool StoreFolder::is_outdated() const {
  const std::optional<FileIdentity> started = FileIdentity::of(path_ + std::string(kStarted));
  return started && std::ranges::any_of(work_.inputs, [&](const std::string& input) {
           return last_change_in_store(input) > started->modified_ns;
         });
}

void StoreFolder::clear() const {
  if (!work_.resumes || is_outdated()) remove_tree(path_);
}

void StoreFolder::write(const std::string& name, std::string_view bytes) const {
  const std::string path = fmt::format("{}/{}", path_, name);
  const auto create = [](const std::string& file, int flags) {
    return Descriptor(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666));
  };
  Descriptor file = create(path, O_TRUNC);
  if (std::error_code seen_below; !file) {
    fs::create_directories(fs::path(path).parent_path(), seen_below);
    create(path_ + std::string(kStarted), 0);
    file = create(path, O_TRUNC);
  }
  // NFS reports a full disk only when the file is closed.
  if (!file || !write_fully(file.get(), bytes) || close(file.release()) != 0)
    throw_system_error("cannot write " + path);
}

bool StoreFolder::has_mark(const std::string& name) const {
  return access(fmt::format("{}/{}{}", path_, kMarks, name).c_str(), F_OK) == 0;
}

bool StoreFolder::claim(bool checks_input) {
  // Of several processes that remove one file, only one succeeds.
  const bool is_outdated_now = checks_input && is_outdated();
  if (checks_input && unlink((path_ + std::string(kStarted)).c_str()) != 0) return false;
  if (!is_outdated_now) return true;
  is_kept_ = false;
  throw RunError(
      "it or a second image has changed since the first shard began, so their parts do not go together; run "
      "all shards again");
}

std::string StoreFolder::finish() {
  remove_tree(fmt::format("{}/{}", path_, kMarks));
  remove_tree(path_ + std::string(kStarted));
  std::error_code unlisted;
  for (const fs::directory_entry& entry : fs::directory_iterator(fs::path(prefix_).parent_path(), unlisted)) {
    const std::string other = entry.path();
    if (other != path_ && other.starts_with(prefix_) && has_store_name(other)) remove_tree(other);
  }
  is_kept_ = true;
  temporary_.release();
  return path_;
}

void replace_store(const std::string& finished, const std::string& target) {
  check_replaceable(target);
  if (std::rename(finished.c_str(), target.c_str()) == 0) return;
  if (renameat2(AT_FDCWD, finished.c_str(), AT_FDCWD, target.c_str(), RENAME_EXCHANGE) == 0)
    return remove_tree(finished);
  // NFS cannot exchange two names, so there the store is absent for a moment.
  const std::string old = finished + ".old.zarr";
  without_interrupts([&] {
    if (std::rename(target.c_str(), old.c_str()) == 0 && std::rename(finished.c_str(), target.c_str()) == 0)
      return;
    const int cause = errno;
    std::rename(old.c_str(), target.c_str());
    errno = cause;
    throw_system_error("cannot write " + target);
  });
  remove_tree(old);
}

}  // namespace imgfilt
