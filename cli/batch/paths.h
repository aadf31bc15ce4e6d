#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/io/file_identity.h"

namespace imgfilt {

struct FolderEntry {
  std::string name;
  bool is_folder = false;   // or a link to one
  bool is_special = false;  // a pipe, a socket or a device
};

/// `folder` is empty or ends in a slash. Throws a RunError if it cannot be listed.
std::vector<FolderEntry> list_folder(const std::string& folder);

/// Empty where the folder is missing or cannot be listed.
std::vector<FolderEntry> entries_if_any(const std::string& folder);

/// Keeps a descent out of the output folder, and out of links that lead back up.
class FolderWalk {
 public:
  explicit FolderWalk(const std::string& output_folder) : output_(FileIdentity::of(output_folder)) {}

  /// Calls `visit` unless the folder is the output folder, or the walk is already inside it.
  void enter(const std::string& folder, const std::function<void()>& visit);

 private:
  std::optional<FileIdentity> output_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> above_;
};

bool is_glob(std::string_view pattern);

/// The length of the folders before the first wildcard, their last slash included.
std::size_t fixed_length(std::string_view pattern);

/// The patterns that `{a,b}` stands for. Throws a UsageError if they are too many.
std::vector<std::string> expand_braces(const std::string& pattern);

/// Whether one component of a path matches one of a pattern. A wildcard never matches a leading dot.
bool name_matches(const std::string& pattern, const std::string& name);

/// The folders on the way to `path`, from the topmost down, each with a slash at its end.
inline std::vector<std::string> folders_above(const std::string& path) {
  std::vector<std::string> folders;
  for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1))
    folders.push_back(path.substr(0, slash + 1));
  return folders;
}

/// Spells paths so that two names for one entry of a folder are equal, whether or not it exists yet.
class RealPaths {
 public:
  std::string of(const std::string& path) {
    const std::size_t name = path.rfind('/') + 1;
    const auto [folder, is_new] = folders_.try_emplace(path.substr(0, name));
    if (is_new) {
      // One part at a time, since `missing/..` leads back to folders whose links count again.
      std::error_code error;
      std::filesystem::path real;
      for (const std::filesystem::path& part : std::filesystem::absolute(folder->first + ".", error)) {
        const std::filesystem::path next = std::filesystem::weakly_canonical(real / part, error);
        real = error ? (real / part).lexically_normal() : next;
      }
      folder->second = real / "";
    }
    return folder->second + path.substr(name);
  }

 private:
  std::unordered_map<std::string, std::string> folders_;
};

}  // namespace imgfilt
