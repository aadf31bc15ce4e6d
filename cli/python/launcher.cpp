// The command that pip installs. It calls the one in the package's library, and so starts no Python.

#include <dlfcn.h>
#include <glob.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstring>

#include "cli/commands/program.h"

namespace {

/// Where pip puts a package, seen from the folder of scripts. The last is for its --target.
constexpr const char* kPackageFolders[] = {"../lib*/python3*/*-packages", ".."};

void* open_library(const char* program) {
  const char* const name = std::strrchr(program, '/');
  if (name == nullptr) return nullptr;
  // The program's own folder is text, and no pattern.
  char folder[2 * PATH_MAX] = {};
  char* end = folder;
  for (const char* letter = program; letter != name; ++letter) {
    if (std::strchr("*?[\\", *letter) != nullptr) *end++ = '\\';
    *end++ = *letter;
  }
  for (const char* packages : kPackageFolders) {
    char pattern[sizeof folder + NAME_MAX];
    std::snprintf(pattern, sizeof pattern, "%s/%s/imgfilt/libimgfilt.so", folder, packages);
    glob_t found{};
    if (glob(pattern, 0, nullptr, &found) == 0) return dlopen(found.gl_pathv[found.gl_pathc - 1], RTLD_LAZY);
  }
  return nullptr;
}

}  // namespace

int main(int argc, char** argv) {
  char program[PATH_MAX] = {};
  void* const library =
      readlink("/proc/self/exe", program, sizeof program - 1) > 0 ? open_library(program) : nullptr;
  if (void* const entry = library != nullptr ? dlsym(library, "imgfilt_main") : nullptr)
    return reinterpret_cast<decltype(&imgfilt_main)>(entry)(argc, argv);
  const char* const cause = dlerror();
  std::fprintf(stderr, "imgfilt: error: cannot load the Python package's library: %s\n",
               cause != nullptr ? cause : "it is not where pip puts it; install the package again");
  return 1;
}
