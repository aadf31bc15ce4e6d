#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace imgfilt {

// These are the user's to read and act on. A bug in the program is a std::logic_error.

/// The command is wrong, whatever the files hold.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A file or a backend failed.
struct RunError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A backend's device failed, or is too small. Another backend may well do the same work.
struct DeviceError : RunError {
  using RunError::RunError;
};

/// Two backends gave different results.
struct MismatchError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.precision(10);
  (text << ... << parts);
  return text.str();
}

}  // namespace imgfilt
