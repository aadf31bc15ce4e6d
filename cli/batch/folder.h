#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/files/descriptor.h"
#include "core/files/file_identity.h"

namespace imgfilt {

struct FolderEntry {
  std::string name;
  bool is_folder = false;   // or a link to one
  bool is_special = false;  // a pipe, a socket or a device
};

/// `folder` is empty or ends in a slash. Throws a RunError if it cannot be listed.
std::vector<FolderEntry> list_folder(const std::string& folder);

/// Keeps a descent out of the output folder, and out of links that lead back up.
class FolderWalk {
 public:
  explicit FolderWalk(const std::string& output_folder) : output_(FileIdentity::of(output_folder)) {}

  /// Calls `visit` unless the folder is one of those.
  void enter(const std::string& folder, const std::function<void()>& visit);

 private:
  std::optional<FileIdentity> output_;
  std::vector<std::pair<std::uint64_t, std::uint64_t>> above_;
};

}  // namespace imgfilt
