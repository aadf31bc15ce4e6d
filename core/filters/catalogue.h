#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/filters/kernel.h"

#include "core/graph/builder.h"

namespace imgfilt {

struct Parameter {
  enum class Kind : std::uint8_t { odd_size, positive, number, word };

  std::string_view name;
  Kind kind = Kind::number;
  double fallback = 0;
  double least = 0;
  double greatest = 0;
  /// For a word: its choices. The value is the choice's place from 1, or 0 when none is given.
  std::vector<std::string_view> words;
};

struct CatalogueEntry {
  using Lower = void (*)(GraphBuilder&, std::span<const double> values);

  std::string_view name;
  std::string_view summary;
  /// Either a kernel in the plain notation, or parameters and what to do with their values.
  std::string_view kernel;
  std::vector<Parameter> parameters;
  Lower lower = nullptr;
  Border default_border = Border::replicate;

  /// The name with its parameters and their defaults, as in `box[:size=3]`.
  std::string synopsis() const;
};

/// Every named filter. Help and the `filters` command are made from it.
const std::vector<CatalogueEntry>& filter_catalogue();

/// Reads `NAME[:VALUE][:KEY=VALUE]...`, or throws a UsageError.
Filter parse_filter(std::string_view text);

/// `label` is what reports call it.
Filter kernel_filter(Kernel kernel, std::string label);

}  // namespace imgfilt
