#pragma once

#include <string>

namespace imgfilt {

/// The address of `symbol` in the module `imgfilt-NAME.so`, which lies beside the program or library that
/// holds this code, or in its ../lib/imgfilt. Modules hold the libraries that are too slow to load on every
/// run. With `shares_symbols`, libraries that are loaded later can use the module's symbols, as Open MPI's
/// plugins must.
void* load_module(const std::string& name, const char* symbol, bool shares_symbols = false);

/// The interface that a codec's module exports as `imgfilt_NAME_library`. The first call loads the module.
template <class Library>
const Library& module_library(const std::string& name) {
  static const Library& library =
      **static_cast<const Library**>(load_module(name, ("imgfilt_" + name + "_library").c_str()));
  return library;
}

}  // namespace imgfilt
