#include "cli/manual/manual.h"
#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

constexpr std::size_t kUsageWidth = 43;
constexpr std::size_t kTermWidth = 25;

std::string usage_and_examples(std::optional<Command> topic) {
  std::string text = "Usage:\n";
  bool takes_inputs = false;
  for (const CommandEntry& entry : command_table()) {
    if (entry.command != topic.value_or(entry.command)) continue;
    text += two_columns(usage_of(entry), kUsageWidth, entry.summary);
    takes_inputs = takes_inputs || entry.arguments.find("INPUT...") != std::string_view::npos;
  }
  if (takes_inputs) text += fmt::format("\n{}\n", kAboutInputs);
  std::string examples;
  for (const Example& example : kExamples) {
    if (example.command == topic.value_or(example.command)) examples += fmt::format("  {}\n", example.line);
  }
  return examples.empty() ? text : text + "\nExamples:\n" + examples;
}

std::string option_list(std::optional<Command> topic) {
  std::string text;
  std::string_view group;
  for (const OptionEntry& entry : option_table()) {
    if (topic && !entry.applies_to(*topic)) continue;
    if (entry.group != group) text += fmt::format("\n{}:\n", group = entry.group);
    text += two_columns((entry.letter.empty() ? "    " : "") + usage_of(entry), kTermWidth, entry.summary);
  }
  return text;
}

}  // namespace

std::string filter_list() {
  std::string text;
  for (const CatalogueEntry& entry : filter_catalogue())
    text += two_columns(entry.synopsis(), kTermWidth, meaning_of(entry));
  return text;
}

std::string help_text(std::optional<Command> topic) {
  std::string text = usage_and_examples(topic) + option_list(topic);
  if (topic) return text;
  text += fmt::format("\nFilter names:\n{}\nFormats:", filter_list());
  for (const Format& format : formats()) text += fmt::format(" {}", format.extensions[0]);
  text += "\n\nExit codes:\n";
  for (int code = 0; const std::string_view meaning : kExitMeanings)
    text += two_columns(std::to_string(code++), 3, meaning);
  return fmt::format("imgfilt: {}\n\n{}", kPurpose, text);
}

}  // namespace imgfilt
