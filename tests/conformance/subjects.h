#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/plan/backend.h"

namespace imgfilt::test {

/// A backend in one of its variants. The variant holds until the next `make` of any subject.
struct Subject {
  std::string name;
  std::function<std::unique_ptr<Backend>(const BackendSettings&)> make;
};

/// What is put through the suite. Each test program defines it.
std::vector<Subject> subjects();

}  // namespace imgfilt::test
