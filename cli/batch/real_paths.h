#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>
#include <vector>

namespace imgfilt {

/// The real path's folder and those above it.
inline std::vector<std::string> folders_above(const std::string& path) {
  std::vector<std::string> folders;
  for (std::size_t slash = path.find('/'); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    folders.push_back(path.substr(0, slash + 1));
  }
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
