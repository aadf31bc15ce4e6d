#pragma once

#include <span>

#include "cli/batch/journal_file.h"
#include "cli/options/options.h"

// All that is known of journals of version 1, which releases up to 0.2.0 wrote.
namespace imgfilt {

inline constexpr std::string_view kVersion1Line = "imgfilt-journal 1";

/// Converts the lines of version 1, and puts their records first in `contents`. Other lines are ignored.
void migrate_version_1(std::span<const JournalLine> lines, JournalContents& contents);

/// The `options` hash that a migrated step has if version 1 ran it with these options.
std::uint64_t version_1_options(const Options& options);

}  // namespace imgfilt
