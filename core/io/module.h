#pragma once

#include <string>

namespace imgfilt {

/// The address of `symbol` in the module `imgfilt-NAME.so`, which lies beside the program or in its
/// ../lib/imgfilt. Modules hold the libraries that are too slow to load on every run.
void* load_module(const std::string& name, const char* symbol);

/// The interface that a codec's module exports as `imgfilt_NAME_library`. The first call loads the module.
template <class Library>
const Library& module_library(const std::string& name) {
  static const Library& library =
      **static_cast<const Library**>(load_module(name, ("imgfilt_" + name + "_library").c_str()));
  return library;
}

}  // namespace imgfilt
