#include <fmt/ranges.h>

#include "cli/batch/journal_file.h"
#include "cli/manual/manual.h"

namespace imgfilt {
namespace {

/// Escapes text for roff, which would turn dashes and quotes into typographic signs that a shell rejects.
std::string roff(std::string_view text) {
  std::string result = text.starts_with('.') ? "\\&" : "";
  for (const char letter : text) {
    switch (letter) {
      case '-': result += "\\-"; break;
      case '\'': result += "\\(aq"; break;
      case '^': result += "\\(ha"; break;
      case '\\': result += "\\e"; break;
      case ']': result += "]\\:"; break;  // a long synopsis may break here
      default: result += letter;
    }
  }
  return result;
}

std::string paragraph(std::string_view text) { return roff(text) + "\n"; }

std::string item(std::string_view term, std::string_view meaning) {
  return fmt::format(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(meaning));
}

/// A sentence that names the commands which take the option; empty if all that read images take it.
std::string commands_taking(const OptionEntry& option) {
  std::vector<std::string_view> names;
  bool is_common = true;
  for (const CommandEntry& entry : command_table()) {
    if (option.applies_to(entry.command)) names.push_back(entry.title());
    is_common = is_common && (option.applies_to(entry.command) || entry.completer != complete_files);
  }
  return is_common ? "" : fmt::format("\nFor {} only.", fmt::join(names, ", "));
}

std::string commands_and_options() {
  std::string text = ".SH SYNOPSIS\n.nf\n";
  for (const CommandEntry& entry : command_table()) text += paragraph(usage_of(entry));
  text += ".fi\n.SH DESCRIPTION\n" + paragraph(kAboutInputs);
  text += paragraph("Filters and kernels form one chain, in the order given.");
  text += paragraph("An output takes its name only when it is whole, so a failure leaves what was there.");
  for (const CommandEntry& entry : command_table().subspan(1)) text += item(entry.name, entry.summary);
  text += ".SH OPTIONS\n";
  std::string_view group;
  for (const OptionEntry& entry : option_table()) {
    if (entry.group != group) text += fmt::format(".SS {}\n", group = entry.group);
    text += item(usage_of(entry), meaning_of(entry) + commands_taking(entry));
  }
  return text;
}

std::string filters_and_formats() {
  std::string text = ".SH FILTERS\n";
  text += paragraph("Values may be given in order, as in box:5, or by name. Defaults are shown.");
  std::string_view purpose;
  for (const CatalogueEntry& entry : filter_catalogue()) {
    if (entry.purpose != purpose) text += fmt::format(".SS {}\n", purpose = entry.purpose);
    text += item(entry.synopsis(), fmt::format("{}\nExample: {}", entry.description(), example_of(entry))) +
            ".RS\n";
    for (const Parameter& parameter : entry.parameters) text += item(parameter.name, meaning_of(parameter));
    text += ".RE\n";
  }
  text += ".SH FORMATS\n" +
          paragraph("An input's format is told by its content, and an output's by its extension.");
  for (const Format& format : formats())
    text += item(format.name, fmt::format("{}", fmt::join(format.extensions, ", ")));
  return text + ".SH LIMITS\n" +
         paragraph(fmt::format("An image may have {} pixels a side, a kernel {}, and a chain {} filters.",
                               limits::kImageSide, limits::kKernelSide, limits::kChainFilters));
}

}  // namespace

std::string man_page() {
  std::string text = ".TH IMGFILT 1 \"\" \"imgfilt " IMGFILT_VERSION "\" \"User Commands\"\n.nh\n.ad l\n";
  text +=
      fmt::format(".SH NAME\nimgfilt \\- {}\n", kPurpose) + commands_and_options() + filters_and_formats();
  text += ".SH EXIT STATUS\n";
  for (int code = 0; const std::string_view meaning : kExitMeanings)
    text += item(std::to_string(code++), meaning);
  text += ".SH ENVIRONMENT\n";
  for (const auto& [name, meaning] : kVariables) text += item(name, meaning);
  text +=
      ".SH FILES\n" +
      item(kJournalName, "In the output folder, or beside files filtered in place: what --resume may skip");
  text += ".SH EXAMPLES\n";
  for (const Example& example : kExamples) text += item(example.line, example.meaning);
  return text + ".SH SEE ALSO\n" +
         paragraph("The pages in share/doc/imgfilt, under the installation's prefix.");
}

}  // namespace imgfilt
