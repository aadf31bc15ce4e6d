#pragma once

#include <filesystem>
#include <string>
#include <unordered_map>

namespace imgfilt {

/// Spells paths so that two names for one entry of a folder are equal, whether or not it exists yet.
class RealPaths {
 public:
  std::string of(const std::string& path) {
    const std::size_t name = path.rfind('/') + 1;
    const auto [folder, is_new] = folders_.try_emplace(path.substr(0, name));
    if (is_new) {
      std::error_code error;
      const std::filesystem::path absolute = std::filesystem::absolute(folder->first + ".", error);
      const std::filesystem::path real = std::filesystem::weakly_canonical(absolute, error);
      folder->second = (error ? absolute.lexically_normal() : real) / "";
    }
    return folder->second + path.substr(name);
  }

 private:
  std::unordered_map<std::string, std::string> folders_;
};

}  // namespace imgfilt
