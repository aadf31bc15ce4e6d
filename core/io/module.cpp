#include "core/io/module.h"

#include <dlfcn.h>

#include <filesystem>
#include <map>

#include "core/base/error.h"

namespace imgfilt {

void* load_module(const std::string& name, const char* symbol) {
  const std::filesystem::path home = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::string file = fmt::format("imgfilt-{}.so", name);
  for (const std::filesystem::path& path : {home / file, home / "../lib/imgfilt" / file}) {
    if (!std::filesystem::exists(path)) continue;
    // Global, because Open MPI's own plugins look its symbols up.
    void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_GLOBAL);
    void* const address = library != nullptr ? dlsym(library, symbol) : nullptr;
    if (address == nullptr) throw RunError("cannot load {}: {}", file, dlerror());
    return address;
  }
  const std::map<std::string, std::string_view> packages{{"avif", "libavif"},
                                                         {"color", "liblcms2"},
                                                         {"exr", "libopenexr"},
                                                         {"fits", "libcfitsio"},
                                                         {"gif", "libgif"},
                                                         {"heic", "libheif"},
                                                         {"jpeg2000", "libopenjp2-7"},
                                                         {"jxl", "libjxl"},
                                                         {"mpi", "libopenmpi"},
                                                         {"opencv", "libopencv-imgcodecs"},
                                                         {"webp", "libwebp"}};
  throw RunError("this build lacks the module {}; install {}-dev and build again", file, packages.at(name));
}

}  // namespace imgfilt
