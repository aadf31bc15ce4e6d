#pragma once

#include <string>

#include "backends/comparison.h"
#include "cli/batch/outcome.h"
#include "cli/batch/plan.h"
#include "core/filters/catalogue.h"
#include "core/jobs/file_facts.h"

// Each function returns one whole line of JSON. Bytes that are not UTF-8 become U+FFFD.
namespace imgfilt {

std::string outcome_json(const Job& job, const Outcome& outcome, bool with_times);
std::string planned_json(const Job& job);
std::string maximum_json(const std::string& path, const Outcome& outcome);
std::string summary_json(const std::string& path, const Outcome& outcome);
std::string failure_json(const std::string& path, const std::string& error);
std::string object_json(const std::string& path, const std::vector<std::string>& names,
                        const std::vector<ObjectColumns::Value>& values);
std::string facts_json(const std::string& path, const FileFacts& facts, const std::string& error);
std::string comparison_json(const Comparison& comparison);
std::string backend_json(const BackendStatus& status);
std::string filter_json(const CatalogueEntry& entry);

}  // namespace imgfilt
