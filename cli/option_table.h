#pragma once

#include <cstdint>
#include <span>
#include <string_view>

// Every command and option. Parsing and help are both made from these tables.
namespace imgfilt {

enum class Command : std::uint8_t { filter, compare, max, explain, filters, backends, help, version };

struct CommandEntry {
  Command command;
  std::string_view name;  // empty for filtering, which needs none
  std::string_view arguments;
  std::string_view summary;
};

struct OptionEntry {
  std::string_view group;
  std::string_view letter;
  std::string_view name;
  std::string_view value;  // what help calls it; empty for a flag
  unsigned commands;       // a bit for each Command that takes it
  std::string_view summary;

  bool applies_to(Command command) const { return (commands >> static_cast<int>(command) & 1) != 0; }
};

std::span<const CommandEntry> command_table();
std::span<const OptionEntry> option_table();

}  // namespace imgfilt
