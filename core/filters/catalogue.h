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
  enum class Kind : std::uint8_t {
    number,
    positive,
    whole,
    odd,
    flat_size,  // an odd number, or two as WxH
    size,       // the same, or three as WxHxD
    scales,     // a number, or one for each axis as SXxSY or SXxSYxSZ
    sigmas,     // the same, of which one must be above 0
    spread,     // sigmas, or @FILE
    rectangle,  // WxH+X+Y
    box,        // WxH, Wx, xH or P%
    word,
    shape,  // a word, or @FILE
  };

  std::string_view name;
  std::string_view meaning;
  Kind kind = Kind::number;
  double fallback = 0;
  double least = 0;
  double greatest = 0;
  std::vector<std::string_view> words;

  bool is_required() const { return kind == Kind::rectangle || kind == Kind::box; }
};

/// The value of a parameter.
struct Argument {
  double value = 0;   // for a word, its place among the choices from 1, or 0 when none is given
  double second = 0;  // after the x of a pair, and else the same
  bool is_given = false;
  std::optional<Kernel> file;
  double left = 0;  // of a rectangle
  double top = 0;
  double third = 0;    // after a second x, and else 0
  double percent = 0;  // given for a box, whose missing sides are 0
};

using FilterArguments = std::span<const Argument>;

struct CatalogueEntry {
  using Lower = void (*)(GraphBuilder&, FilterArguments);

  std::string_view name;
  std::string_view summary;
  std::string_view example;  // a chain that uses it, with spaces between the filters
  /// Either parameters and what to do with their values, or a kernel in the plain notation.
  std::vector<Parameter> parameters;
  Lower lower = nullptr;
  std::string_view kernel;
  Border default_border = Border::replicate;
  std::string_view purpose;  // the heading of its group

  /// The name with its parameters and their defaults, as in `box[:size=3]`.
  std::string synopsis() const;
};

/// Every named filter, group after group. Help, the man page and completions are made from it.
const std::vector<CatalogueEntry>& filter_catalogue();

/// Null if there is none.
const CatalogueEntry* filter_named(std::string_view name);
/// Throws a UsageError if there is none.
const CatalogueEntry& find_filter(std::string_view name);

/// Gives the kernel in the file that follows an @.
using KernelReader = std::function<Kernel(const std::string& path)>;

/// Reads `NAME[:VALUE][:KEY=VALUE]...`, or throws a UsageError.
Filter parse_filter(std::string_view text, const KernelReader& read_kernel = {});

/// Reads a kernel or `@FILE`, which `:border=`, `:range=` and `:alpha=` may follow.
Filter parse_kernel_filter(std::string_view text, const KernelReader& read_kernel);

/// `label` is what reports call it.
Filter kernel_filter(Kernel kernel, std::string label);

}  // namespace imgfilt
