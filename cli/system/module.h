#pragma once

#include <string>

namespace imgfilt {

/// The address of `symbol` in the module `imgfilt-NAME.so`, which lies beside the program or in its
/// ../lib/imgfilt. Modules hold the libraries that are too slow to load on every run.
void* load_module(const std::string& name, const char* symbol);

}  // namespace imgfilt
