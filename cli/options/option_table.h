#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cli/options/options.h"

// Every command and option. Parsing, help, the man page and completions are all made from these tables.
namespace imgfilt {

struct Choice {
  std::string word;
  std::string_view meaning;
};

using Choices = std::vector<Choice>;

/// What a shell offers as an option's value, or as a command's arguments. Null offers nothing.
using Completer = Choices (*)();
/// This one stands for the shell's own completion of file names.
Choices complete_files();
/// Each name, and each with one of its keys or words.
Choices complete_filters();

struct CommandEntry {
  Command command;
  std::string_view name;  // empty for filtering, which needs none
  std::string_view arguments;
  std::string_view summary;
  Completer completer = nullptr;

  std::string_view title() const { return name.empty() ? "filtering" : name; }
};

// The traits of an option.
/// An output's bytes depend on it, so `--resume` must notice a change.
inline constexpr unsigned kChangesOutput = 1;
/// It adds to the chain, so its place among its like counts too.
inline constexpr unsigned kInChain = 2;
/// A second value is refused, since it would seem to add to the first, or to hold for later filters only.
inline constexpr unsigned kOnlyOnce = 4;
/// It is on the first screen of the help.
inline constexpr unsigned kCommon = 8;

struct OptionEntry {
  std::string_view group;
  std::string_view letter;
  std::string_view name;
  std::string_view value;  // what help calls it; empty for a flag
  unsigned commands;       // a bit for each Command that takes it
  std::string_view help;   // a short line with its default, and perhaps a paragraph after that
  /// Stores the value, or throws a UsageError that says what it should be.
  void (*parse)(const std::string& value, Options& options);
  unsigned traits = 0;
  Completer completer = nullptr;

  std::string_view summary() const { return help.substr(0, help.find('\n')); }
  bool applies_to(Command command) const { return (commands >> static_cast<int>(command) & 1) != 0; }
};

/// In the order of `Command`.
std::span<const CommandEntry> command_table();
std::span<const OptionEntry> option_table();

/// The words of a command line, sorted into options and the rest.
struct Arguments {
  std::vector<std::pair<const OptionEntry*, std::string>> options;  // in the order given
  std::vector<std::string> positional;
  std::string first;

  bool has(std::string_view name) const;
};

/// Throws a UsageError.
Arguments split_arguments(int argc, const char* const* argv);

}  // namespace imgfilt
