#pragma once

#include <fmt/format.h>

#include <stdexcept>

#include "core/base/loss.h"

namespace imgfilt {

/// An error for the user to read and act on. A bug in the program is a std::logic_error instead.
struct Error : std::runtime_error {
  explicit Error(const std::string& text, Hint hint = Hint::none) : runtime_error(text), hint(hint) {}
  template <class First, class... Rest>
  requires(!std::is_same_v<std::decay_t<First>, Hint>)
      Error(fmt::format_string<const First&, const Rest&...> pattern, const First& first, const Rest&... rest)
      : Error(fmt::format(pattern, first, rest...)) {}

  Hint hint;
};

/// The request is wrong, whatever the files hold.
struct UsageError : Error {
  using Error::Error;
};

/// A file or a backend failed.
struct RunError : Error {
  using Error::Error;
};

/// A call to the system failed, with this errno.
struct SystemError : RunError {
  SystemError(const std::string& text, int number) : RunError(text), number(number) {}

  int number;
};

/// A backend's device failed, or is too small. Another backend may well do the same work.
struct DeviceError : RunError {
  using RunError::RunError;
};

/// The caller asked the work to stop.
struct Cancelled : std::runtime_error {
  Cancelled() : runtime_error("it was cancelled") {}
};

/// Two backends gave different results.
struct MismatchError : Error {
  using Error::Error;
};

}  // namespace imgfilt
