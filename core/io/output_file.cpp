#include "core/io/output_file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <filesystem>

#include "core/base/error.h"
#include "core/io/input_file.h"

namespace imgfilt {
namespace {

namespace fs = std::filesystem;

std::string folder_of(const std::string& path) {
  const fs::path folder = fs::path(path).parent_path();
  return folder.empty() ? "." : folder;
}

std::string fresh_temporary_name(const std::string& target) {
  const auto now = std::chrono::system_clock::now().time_since_epoch().count();
  return fmt::format("{}{:x}-{:x}.tmp", temporary_prefix(target), getpid(), now);
}

// An unnamed file can be given a name only through /proc.
bool can_name_later() {
  static const bool answer = access("/proc/self/fd", X_OK) == 0;
  return answer;
}

/// Copies owner, attributes and mode where possible: only root may set an owner, and file systems differ.
void inherit_attributes(const std::string& path, const struct stat& old, int file) {
  [[maybe_unused]] const bool owner_kept =
      fchown(file, old.st_uid, old.st_gid) == 0 || fchown(file, static_cast<uid_t>(-1), old.st_gid) == 0;
  // Extended attributes hold the ACL and the user's tags. A new file starts with its folder's default ACL,
  // which is removed first.
  fremovexattr(file, "system.posix_acl_access");
  std::string names(XATTR_LIST_MAX, 0);
  listxattr(path.c_str(), names.data(), names.size());
  for (const char* name = names.data(); *name != 0; name += std::strlen(name) + 1) {
    std::string value(XATTR_SIZE_MAX, 0);
    const ssize_t size = getxattr(path.c_str(), name, value.data(), value.size());
    if (size >= 0) fsetxattr(file, name, value.data(), static_cast<std::size_t>(size), 0);
  }
  fchmod(file, old.st_mode & ALLPERMS);
}

/// Returns the path, followed by each path that its chain of symbolic links leads to.
std::vector<fs::path> chain_of_links(const std::string& path) {
  constexpr std::size_t kMostLinks = 40;
  std::vector<fs::path> chain{path};
  while (chain.size() <= kMostLinks) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(chain.back(), not_a_link);
    if (not_a_link) break;
    chain.push_back(chain.back().parent_path() / next);
  }
  return chain;
}

/// Whether the path stands for a file that some process has open, as /dev/fd/3 and /dev/stdout do. That
/// process would not see a new file renamed over the old one, and the old file may have no name at all.
bool names_descriptor(const std::string& path) {
  const std::vector<fs::path> chain = chain_of_links(path);
  return std::any_of(chain.begin(), chain.end() - 1, [](const fs::path& link) {
    struct statfs system {};
    return statfs(folder_of(link).c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
  });
}

}  // namespace

std::string follow_links(const std::string& path) { return chain_of_links(path).back(); }

std::string temporary_prefix(const std::string& target) {
  const std::string name = fs::path(target).filename();
  return fmt::format("{}/.imgfilt-{:016x}-", folder_of(target), stable_hash(name));
}

void OutputFile::check(bool succeeded) const {
  if (succeeded) return;
  throw_system_error("cannot write " + (path_ == kStandardStream ? "to standard output" : path_));
}

bool OutputFile::takes_side_files() const {
  if (takes_side_files_) return *takes_side_files_;
  const auto existing = FileIdentity::of(path_);
  return path_ != kStandardStream && (!existing || (existing->regular && !names_descriptor(path_)));
}

void OutputFile::open() {
  if (file_) return;
  if (!store_metadata_path(path_).empty())
    throw RunError("{} is a Zarr store, which only another may replace", path_);
  const bool is_standard = path_ == kStandardStream;
  const auto existing = FileIdentity::of(path_);
  check(is_standard || existing || errno == ENOENT);
  const bool is_file = !is_standard && (!existing || existing->regular);
  truncates_ = is_file && existing && names_descriptor(path_);
  if (truncates_ && durable_)
    throw RunError("it is an open descriptor, which cannot be replaced safely; give the file's own name");
  if (is_file && !truncates_) return open_temporary();

  file_ = Descriptor(is_standard ? dup(STDOUT_FILENO) : ::open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  check(static_cast<bool>(file_));
  widen_pipe(file_);
  if (spool_until_sealed_ || truncates_) stream_ = std::exchange(file_, open_scratch_file());
}

void OutputFile::open_temporary() {
  target_ = follow_links(path_);
  const std::string folder = folder_of(target_);
  struct stat old {};
  const bool replaces = stat(target_.c_str(), &old) == 0;
  if (replaces) {
    check(access(target_.c_str(), W_OK) == 0);  // a rename would get round write protection
  } else if (std::error_code error; !fs::create_directories(folder, error) && error) {
    throw SystemError(fmt::format("cannot make the folder {}: {}", folder, error.message()), error.value());
  }

  const mode_t mode = replaces ? 0600 : 0666;
  // An unnamed file vanishes even after kill -9, but not every file system supports O_TMPFILE.
  if (can_name_later()) file_ = Descriptor(::open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (!file_) {
    const std::string name = fresh_temporary_name(target_);
    temporary_.create(name, [&] {
      file_ = Descriptor(::open(name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
      check(static_cast<bool>(file_));
    });
  }
  if (replaces) inherit_attributes(target_, old, file_.get());
}

void OutputFile::write(std::string_view bytes) {
  open();
  check(write_fully(file_.get(), bytes));
  size_ += bytes.size();
}

void OutputFile::write(ConstBand rows) {
  open();
  std::vector<iovec> pieces = pieces_of(rows);
  check(write_fully(file_.get(), pieces));
  size_ += rows.bytes();
}

void OutputFile::overwrite(std::uint64_t offset, std::string_view bytes) {
  check(lseek(file_.get(), static_cast<off_t>(offset), SEEK_SET) >= 0 && write_fully(file_.get(), bytes) &&
        lseek(file_.get(), 0, SEEK_END) >= 0);
}

void OutputFile::seal() {
  if (is_folder_) return;
  open();
  if (stream_) {
    constexpr std::uint64_t kPieceBytes = std::uint64_t{1} << 20;
    const InputFile held(std::exchange(file_, std::move(stream_)));
    if (truncates_) check(ftruncate(file_.get(), 0) == 0);
    for (std::uint64_t offset = 0; offset < held.size(); offset += kPieceBytes)
      check(write_fully(file_.get(), held.read_up_to(offset, kPieceBytes)));
  }
  if (!target_.empty() && durable_) check(fsync(file_.get()) == 0);
  if (!target_.empty() && temporary_.path().empty()) {
    const std::string name = fresh_temporary_name(target_);
    const std::string unnamed = fmt::format("/proc/self/fd/{}", file_.get());
    temporary_.create(name, [&] {
      check(linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0);
    });
  }
  check(close(file_.release()) == 0);
}

void OutputFile::adopt(const std::string& temporary_path) {
  target_ = follow_links(path_);
  temporary_.create(temporary_path, [] {});
}

void OutputFile::commit() {
  if (temporary_.path().empty()) return;
  has_store_name(temporary_.path()) ? replace_store(temporary_.path(), target_)
                                    : check(std::rename(temporary_.path().c_str(), target_.c_str()) == 0);
  temporary_.release();
}

}  // namespace imgfilt
