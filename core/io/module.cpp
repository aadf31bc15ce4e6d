#include "core/io/module.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <filesystem>
#include <map>

#include "core/base/error.h"

namespace imgfilt {
namespace {

/// The folder of the shared library that holds this code or, if it is linked into a program, of that program.
std::filesystem::path own_folder() {
  Dl_info unused;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &unused, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const auto* program =
      reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  return std::filesystem::weakly_canonical(*object->l_name != 0 ? object->l_name : program).parent_path();
}

}  // namespace

void* load_module(const std::string& name, const char* symbol, bool shares_symbols) {
  const std::filesystem::path home = own_folder();
  const std::string file = fmt::format("imgfilt-{}.so", name);
  for (const std::filesystem::path& path : {home / file, home / "../lib/imgfilt" / file}) {
    if (!std::filesystem::exists(path)) continue;
    void* const library = dlopen(path.c_str(), RTLD_LAZY | (shares_symbols ? RTLD_GLOBAL : RTLD_LOCAL));
    void* const address = library != nullptr ? dlsym(library, symbol) : nullptr;
    if (address == nullptr) throw RunError("cannot load {}: {}", file, dlerror());
    return address;
  }
  // Debian names a library's package after the library, which for these differs from the module's name.
  const std::map<std::string, std::string> libraries{
      {"color", "lcms2"},        {"exr", "openexr"}, {"fits", "cfitsio"},           {"heic", "heif"},
      {"jpeg2000", "openjp2-7"}, {"mpi", "openmpi"}, {"opencv", "opencv-imgcodecs"}};
  throw RunError("this build lacks the module {}; install lib{}-dev and build again", file,
                 libraries.contains(name) ? libraries.at(name) : name);
}

}  // namespace imgfilt
