// A folder's lock file has a line for each run: the hashes of the paths that it writes, and who it is. A line
// counts while a record lock is held on its first byte. Such locks die with their process, and NFS passes
// them to its server. A lock on byte 0 lets one run at a time read, add to or remove the file.

#include "cli/batch/run_lock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <climits>
#include <filesystem>
#include <map>
#include <set>
#include <unordered_map>

#include "cli/batch/paths.h"

namespace imgfilt {
namespace {

using Claimed = std::unordered_map<std::uint64_t, const Job*>;  // by the hash of the path below the folder

constexpr off_t kToTheEnd = 0;

/// The lock belongs to the open file and not to the process, so closing another descriptor does not undo it.
bool set_lock(const Descriptor& file, short type, off_t byte) {
  struct flock range {
    .l_type = type, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1
  };
  while (fcntl(file.get(), F_OFD_SETLKW, &range) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

bool is_locked_by_another(const Descriptor& file, off_t byte, off_t length) {
  struct flock range {
    .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = length
  };
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

/// Opens the file and locks its byte 0. Where that cannot be done, nothing else can be written either, or the
/// file system has no locks; the result is then empty.
Descriptor enter_lock_file(const std::string& path, bool creates) {
  for (;;) {
    Descriptor file(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW | (creates ? O_CREAT : 0), 0666));
    if (!file && errno == EMFILE) throw_system_error("cannot lock so many folders; filter fewer at a time");
    if (!file) return {};
    const auto opened = FileIdentity::of(file.get());
    if (!opened || !opened->regular) return {};
    if (opened->size == 0) fchmod(file.get(), 0666);  // for the others who may write to this folder
    if (!set_lock(file, F_WRLCK, 0)) {
      if (opened->size == 0) unlink(path.c_str());
      return {};
    }
    // The last run to leave may have removed the lock file meanwhile.
    if (const auto named = FileIdentity::of(path); named && named->place() == opened->place()) return file;
  }
}

std::string lock_file_text(const Descriptor& file) {
  const InputFile whole{Descriptor(dup(file.get()))};
  return whole.read(0, whole.size());
}

void refuse_if_claimed(const Descriptor& file, std::string_view text, const Claimed& wanted) {
  for (std::size_t start = 1; start < text.size();) {
    const std::string_view line = text.substr(start, text.find('\n', start) - start);
    const std::string_view hashes = line.substr(0, line.find('#'));
    const bool is_alive = is_locked_by_another(file, static_cast<off_t>(start), 1);
    start += line.size() + 1;
    for (const char* at = hashes.data(); is_alive && at < hashes.data() + hashes.size(); ++at) {
      std::uint64_t hash = 0;
      at = std::from_chars(at, hashes.data() + hashes.size(), hash, 16).ptr;
      if (const auto job = wanted.find(hash); job != wanted.end()) {
        throw UsageError("{} is being written by another run of imgfilt ({}); wait for it to end, or stop it",
                         job->second->output, line.substr(std::min(hashes.size() + 1, line.size())));
      }
    }
  }
}

std::string claim_line(const Claimed& wanted) {
  std::string line = "\n";
  for (const auto& entry : wanted) line += fmt::format("{:x} ", entry.first);
  std::string host(HOST_NAME_MAX + 1, 0);
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{}#process {} on {}", line, getpid(), host.c_str());
}

/// The outputs, by the real path of the folder that each lies in.
using Outputs = std::map<std::string, std::vector<const Job*>>;

std::string output_path(const Options& options, const Job& job) {
  return options.in_place ? follow_links(job.output) : job.output;
}

Claimed outputs_below(const std::string& top, const Outputs& outputs, const Options& options, bool descends) {
  Claimed claimed;
  for (auto entry = outputs.lower_bound(top);
       entry != outputs.end() && (descends ? entry->first.starts_with(top) : entry->first == top); ++entry) {
    for (const Job* job : entry->second) {
      const std::string path = output_path(options, *job);
      claimed[stable_hash(entry->first.substr(top.size()) + path.substr(path.rfind('/') + 1))] = job;
    }
  }
  return claimed;
}

}  // namespace

RunLock::RunLock(const Options& options, const BatchPlan& plan, std::span<const Job> jobs) {
  Outputs outputs;
  RealPaths real;
  for (const Job& job : jobs) {
    if (job.output.empty() || job.output == kStandardStream) continue;
    const std::string path = real.of(output_path(options, job));
    outputs[path.substr(0, path.rfind('/') + 1)].push_back(&job);
  }
  if (outputs.size() > 1) allow_all_descriptors();

  // In place, a file is claimed in its own folder. Every run locks the folders in the same order, so of two
  // runs that start together one goes on. Other outputs' folders may not exist yet, so the topmost holds all
  // their claims. A lone output appears whole or not at all, and needs none.
  std::set<std::string> own;
  if (options.in_place) {
    for (const auto& entry : outputs) own.insert(entry.first);
  } else if (!outputs.empty() && (jobs.size() > 1 || options.resume)) {
    std::error_code ignored;
    std::filesystem::create_directories(*own.insert(real.of(plan.home)).first, ignored);
  }
  for (const std::string& folder : own) {
    const std::string path = folder + std::string(kLockName);
    Claim& claim = claims_.emplace_back();
    const Descriptor& file = claim.file;
    const auto leave = [&file, path] {
      if (file && set_lock(file, F_WRLCK, 0) && !is_locked_by_another(file, 1, kToTheEnd))
        unlink(path.c_str());
    };
    claim.path.create(
        path, [&] { claim.file = enter_lock_file(path, true); }, leave);
    if (!file) continue;
    const std::string text = lock_file_text(file);
    refuse_if_claimed(file, text, outputs_below(folder, outputs, options, true));
    const auto end = static_cast<off_t>(text.size());
    const std::string line = claim_line(outputs_below(folder, outputs, options, !options.in_place));
    if (lseek(file.get(), end, SEEK_SET) == end && write_fully(file.get(), line))
      set_lock(file, F_WRLCK, end + 1);
    set_lock(file, F_UNLCK, 0);
  }

  // Another run may have claimed the same outputs in any other folder above them.
  for (const auto& entry : outputs) {
    for (const std::string& folder : folders_above(entry.first)) {
      if (!own.insert(folder).second) continue;
      if (const Descriptor file = enter_lock_file(folder + std::string(kLockName), false))
        refuse_if_claimed(file, lock_file_text(file), outputs_below(folder, outputs, options, true));
    }
  }
}

}  // namespace imgfilt
