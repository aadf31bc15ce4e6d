#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/filters/parameters.h"

namespace imgfilt {

struct CatalogueEntry {
  std::string_view name;
  std::string_view summary;
  std::string_view example;  // a chain that uses it, with spaces between the filters
  Effect effect;
  std::vector<Parameter> parameters;
  /// Reads an argument for each parameter, and returns the function that lowers the filter with those values.
  std::function<std::function<void(GraphBuilder&)>(std::span<const Argument>)> bind;
  Border default_border = Border::replicate;
  std::string_view advice;      // for a user who gives it a parameter that it does not have
  std::string_view definition;  // what the summary leaves open
  std::string_view purpose;     // the heading of its group
  /// If this is set, it checks the arguments against one another, and may change the filter's effect to suit
  /// them.
  std::function<void(std::span<const Argument>, Filter&)> refine;

  CatalogueEntry defined_as(std::string_view text) && {
    definition = text;
    return std::move(*this);
  }
  /// The summary and the definition, as sentences.
  std::string description() const;
  /// The name with its parameters and their defaults, as in `box[:size=3]`.
  std::string synopsis() const;
};

/// Every named filter, group after group. Help, the man page and completions are made from it.
const std::vector<CatalogueEntry>& filter_catalogue();

/// Returns null if no filter has this name.
const CatalogueEntry* filter_named(std::string_view name);
/// Throws a UsageError if no filter has this name.
const CatalogueEntry& find_filter(std::string_view name);

/// Reads `NAME[:VALUE][:KEY=VALUE]...`, or throws a UsageError.
Filter parse_filter(std::string_view text, const FileReaders& readers = {});

/// Reads a kernel or `@FILE`, which `:border=`, `:range=`, `:alpha=` and `:region=` may follow.
Filter parse_kernel_filter(std::string_view text, const FileReaders& readers);

/// `label` is the filter's name in reports.
Filter kernel_filter(Kernel kernel, std::string label);

}  // namespace imgfilt
