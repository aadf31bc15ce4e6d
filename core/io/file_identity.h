#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace imgfilt {

/// Tells one file from another, and one state of a file from a later one.
struct FileIdentity {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;  // ctime, which a program cannot set as it can `modified_ns`
  std::uint64_t links = 0;
  bool regular = false;
  bool folder = false;

  /// Follows symbolic links, and takes a Zarr store for the file that describes it. Returns nothing, with
  /// errno set, if the path cannot be found.
  static std::optional<FileIdentity> of(const std::string& path);
  static std::optional<FileIdentity> of(int descriptor);

  std::pair<std::uint64_t, std::uint64_t> place() const { return {device, inode}; }
  /// Whether `later` is this file, untouched. The device number is ignored, as it differs between hosts.
  bool is_unchanged_in(const FileIdentity& later) const {
    // Replacing another hard link to the file also changes its ctime, so ctime is ignored if `links` differs.
    return inode == later.inode && size == later.size && modified_ns == later.modified_ns &&
           (changed_ns == later.changed_ns || links != later.links);
  }
};

/// FNV-1a, which is the same in every process and release.
std::uint64_t stable_hash(std::string_view text);

}  // namespace imgfilt
