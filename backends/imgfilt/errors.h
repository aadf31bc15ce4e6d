#pragma once

#include "backends/imgfilt/imgfilt.hpp"
#include "core/base/loss.h"

namespace imgfilt::v1 {

/// Adds the advice of a hint, in the words of the library's options.
std::string with_hint(std::string_view text, Hint hint);

/// Throws the exception that is being handled again, as one of the public ones. With a `path`, a failure is
/// blamed on that file, and else on the caller's array.
[[noreturn]] void rethrow_as_public(const std::string& path = {});

}  // namespace imgfilt::v1
