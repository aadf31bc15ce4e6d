#pragma once

#include <string_view>

namespace imgfilt::test {

/// Reads `text` as a filter, a kernel and a libvips matrix, and lowers and runs whatever that gives. Returns
/// how many of the three took it. A broken promise is a std::logic_error.
int try_every_parser(std::string_view text);

}  // namespace imgfilt::test
