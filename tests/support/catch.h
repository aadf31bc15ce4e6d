#pragma once

// Debian 12 has Catch2 2, and newer systems Catch2 3.
#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
using Catch::Matchers::ContainsSubstring;
#else
#include <catch2/catch.hpp>
inline auto ContainsSubstring(const std::string& text) { return Catch::Matchers::Contains(text); }
#endif

namespace imgfilt::test {

inline constexpr int kSkippedExitCode = 77;
inline bool has_skipped = false;

/// CTest shows the test as skipped, unless it also fails.
inline void report_skipped(const std::string& reason) {
  WARN("SKIPPED: " << reason);
  has_skipped = true;
}

}  // namespace imgfilt::test
