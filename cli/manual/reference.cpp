#include "cli/manual/manual.h"
#include "core/base/limits.h"

namespace imgfilt {
namespace {

/// Escapes what Markdown would take for the end of a cell or, outside of code, for emphasis or a tag.
std::string cell(std::string_view text, std::string_view special = "|*<") {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter == '\n' ? ' ' : letter;
  }
  return result;
}

std::string table_row(std::string_view term, std::string_view meaning) {
  return fmt::format("| `{}` | {} |\n", cell(term, "|"), meaning);
}

std::string table_head(std::string_view heading, std::string_view term) {
  return fmt::format("\n{}\n\n| {} | meaning |\n|---|---|\n", heading, term);
}

/// The words of a choice are in the synopsis already, and all windows have the same shapes.
std::string parameter_lines(const CatalogueEntry& entry) {
  std::string text;
  for (const Parameter& parameter : entry.parameters) {
    if (parameter.kind == Parameter::Kind::shape) continue;
    const bool is_bounded = parameter.greatest > 0 && parameter.greatest < limits::kImageSide;
    const std::string name = parameter.kind != Parameter::Kind::word || parameter.form() == "PLACE"
                                 ? std::string(parameter.name)
                                 : parameter.form();
    text += fmt::format("<br>`{}`: {}{}.", cell(name, "|"), cell(parameter.meaning),
                        is_bounded ? fmt::format(" (to {})", parameter.greatest) : "");
  }
  return text;
}

}  // namespace

std::string reference_page() {
  std::string text =
      "# Reference\n\n`imgfilt reference` prints this page, from the tables that the program itself uses. "
      "`imgfilt filters NAME` has more on "
      "each filter's values, and an example.\n";
  text += table_head(fmt::format("## Commands\n\n{}", kAboutInputs), "command");
  for (const CommandEntry& entry : command_table()) text += table_row(usage_of(entry), cell(entry.summary));

  text +=
      "\n## Filters\n\nThe values shown are the defaults. [Filters and kernels](filters.md) explains levels "
      "and windows.\n";
  std::string_view group;
  for (const CatalogueEntry& entry : filter_catalogue()) {
    if (entry.purpose != group) text += table_head(fmt::format("### {}", group = entry.purpose), "filter");
    text += table_row(entry.synopsis(), cell(entry.description()) + parameter_lines(entry));
  }

  text += "\n## Options\n";
  for (const OptionEntry& entry : option_table()) {
    if (entry.group != group) text += table_head(fmt::format("### {}", group = entry.group), "option");
    text += table_row(usage_of(entry), cell(meaning_of(entry)));
  }

  text += table_head("## Exit codes", "code");
  for (int code = 0; const std::string_view meaning : kExitMeanings)
    text += table_row(std::to_string(code++), meaning);
  text += table_head("## Environment", "variable");
  for (const auto& [name, meaning] : kVariables) text += table_row(name, meaning);
  return text;
}

}  // namespace imgfilt
