#pragma once

#include "cli/batch/outcome.h"
#include "cli/batch/plan.h"
#include "core/io/spill.h"

namespace imgfilt {

/// Writes the objects of all files as one table. Its columns depend on every file, so the rows wait in a
/// temporary file until the end.
class ObjectReport {
 public:
  /// Throws a UsageError if the table would replace an input, or is named like an image.
  ObjectReport(const Options& options, std::span<const Job> jobs);

  void add(const std::string& path, Outcome outcome);
  void close();

 private:
  struct Entry {
    std::string path;
    std::string error;
    Spill::Kept<char> tables;
  };

  const Options& options_;
  MemoryBudget unlimited_{UINT64_MAX};
  MemoryLease memory_{unlimited_};
  Spill spill_{memory_};
  ObjectColumns columns_;
  std::vector<Entry> entries_;
};

}  // namespace imgfilt
