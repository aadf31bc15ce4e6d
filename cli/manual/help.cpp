#include "cli/manual/manual.h"
#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

constexpr std::size_t kTermWidth = 25;

std::string command_list(std::optional<Command> topic) {
  std::string text = "Usage:\n";
  bool takes_inputs = false;
  for (const CommandEntry& entry : command_table()) {
    if (entry.command != topic.value_or(entry.command)) continue;
    text += two_columns(usage_of(entry), kTermWidth, entry.summary);
    takes_inputs = takes_inputs || entry.arguments.find("INPUT...") != std::string_view::npos;
  }
  return takes_inputs ? fmt::format("{}\n{}\n", text, kAboutInputs) : text;
}

std::string example_list(std::optional<Command> topic) {
  std::string text;
  for (const Example& example : kExamples) {
    if (example.command == topic.value_or(example.command))
      text += fmt::format("  # {}\n  {}\n", example.meaning, example.line);
  }
  return text.empty() ? text : "\nExamples:\n" + text;
}

std::string option_row(const OptionEntry& entry, std::string_view meaning) {
  return two_columns((entry.letter.empty() ? "    " : "") + usage_of(entry), kTermWidth, meaning);
}

std::string option_list(std::optional<Command> topic) {
  std::string text;
  std::string_view group;
  for (const OptionEntry& entry : option_table()) {
    if (topic && !entry.applies_to(*topic)) continue;
    if (entry.group != group) text += fmt::format("\n{}:\n", group = entry.group);
    text += option_row(entry, entry.help);
  }
  return text;
}

std::string first_screen() {
  std::string text = fmt::format("imgfilt: {}\n\n  {}\n", kPurpose, kExamples[0].line);
  text += "  imgfilt -f resize:1600x1600 shoot/ -o web/ --format avif\n";
  text += two_columns("imgfilt filters [NAME]", kTermWidth, "Lists the filters, or explains one");
  text += "\nCommon options:\n";
  for (const OptionEntry& entry : option_table()) {
    if ((entry.traits & kCommon) != 0) text += option_row(entry, entry.summary());
  }
  return text + "\nBelow are the commands, examples by task, all options, and the filters.\n\n";
}

}  // namespace

std::string help_text(std::optional<Command> topic) {
  std::string text = command_list(topic) + example_list(topic) + option_list(topic);
  if (topic) return text;
  std::string extensions;
  for (const Format& format : formats())
    extensions += fmt::format("{}{} ", format.extensions[0], format.encode == nullptr ? " (read only)" : "");
  text += fmt::format("\n{}\nFormats:\n{}\nExit codes:\n", filter_list(), two_columns("", 0, extensions));
  for (int code = 0; const std::string_view meaning : kExitMeanings)
    text += two_columns(std::to_string(code++), 3, meaning);
  return first_screen() + text;
}

}  // namespace imgfilt
