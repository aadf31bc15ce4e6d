#include "core/io/file_identity.h"
#include "core/io/store_folder.h"

#include <sys/stat.h>

namespace imgfilt {
namespace {

FileIdentity identity_from(const struct stat& status) {
  return {status.st_dev,
          status.st_ino,
          static_cast<std::uint64_t>(status.st_size),
          status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec,
          status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec,
          status.st_nlink,
          S_ISREG(status.st_mode),
          S_ISDIR(status.st_mode)};
}

}  // namespace

std::optional<FileIdentity> FileIdentity::of(const std::string& path) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  const std::string metadata = S_ISDIR(status.st_mode) ? store_metadata_path(path) : "";
  return metadata.empty() ? identity_from(status) : of(metadata);
}

std::optional<FileIdentity> FileIdentity::of(int descriptor) {
  struct stat status {};
  return fstat(descriptor, &status) == 0 ? std::optional(identity_from(status)) : std::nullopt;
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<std::uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

}  // namespace imgfilt
