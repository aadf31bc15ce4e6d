#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// Every command and option. Parsing, help, the man page and completions are all made from these tables.
namespace imgfilt {

enum class Command : std::uint8_t {
  filter,
  compare,
  max,
  info,
  explain,
  filters,
  backends,
  completions,
  man,
  help,
  version
};

enum class Shell : std::uint8_t { bash, zsh, fish };
inline constexpr std::string_view kShellNames[] = {"bash", "zsh", "fish"};

/// What a shell offers as an option's value, or as a command's arguments.
enum class Offer : std::uint8_t {
  nothing,
  files,
  filters,
  borders,
  ranges,
  alphas,
  formats,
  compressions,
  backends,
  shells
};

struct CommandEntry {
  Command command;
  std::string_view name;  // empty for filtering, which needs none
  std::string_view arguments;
  std::string_view summary;
  Offer offer = Offer::nothing;

  std::string_view title() const { return name.empty() ? "filtering" : name; }
};

struct OptionEntry {
  std::string_view group;
  std::string_view letter;
  std::string_view name;
  std::string_view value;  // what help calls it; empty for a flag
  unsigned commands;       // a bit for each Command that takes it
  std::string_view summary;
  Offer offer = Offer::nothing;

  bool applies_to(Command command) const { return (commands >> static_cast<int>(command) & 1) != 0; }
};

/// In the order of `Command`.
std::span<const CommandEntry> command_table();
std::span<const OptionEntry> option_table();

}  // namespace imgfilt
