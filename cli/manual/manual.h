#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/options/option_table.h"

// What the tool says of itself. All of it is made from the tables of options, filters and formats.
namespace imgfilt {

/// With a topic, only what concerns that command.
std::string help_text(std::optional<Command> topic);
std::string filter_list();
/// In roff.
std::string man_page();
std::string completion_script(Shell shell);

}  // namespace imgfilt
