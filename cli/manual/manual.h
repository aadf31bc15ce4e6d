#pragma once

#include "cli/options/option_table.h"
#include "core/filters/catalogue.h"

// What the tool says of itself. All of it is made from the tables of options, filters and formats.
namespace imgfilt {

/// With a topic, only what concerns that command.
std::string help_text(std::optional<Command> topic);
std::string filter_list();
/// In roff.
std::string man_page();
std::string completion_script(Shell shell);

// The words that the help and the man page share.
inline constexpr std::string_view kPurpose =
    "stencil filters for images, with the same pixels on every backend";

inline constexpr std::string_view kAboutInputs =
    "An INPUT is a file, a folder, a quoted glob, or - for standard input.";

struct Example {
  Command command;
  std::string_view line;
  std::string_view meaning;
};

inline constexpr Example kExamples[] = {
    {Command::filter, "imgfilt -f emboss photo.jpg -o out.png", "One filter, and a change of format"},
    {Command::filter, "imgfilt -f median:3 -f unsharp:sigma=1.5:amount=0.8 'shoot/**/*.jpg' -o out/",
     "A chain on a tree of files"},
    {Command::filter, "imgfilt -k '1 2 1; 2 4 2; 1 2 1 / 16' - -o - --format png",
     "Your own kernel, in a pipeline"},
    {Command::filter, "imgfilt -e 'm = median(v, 5); v > m + 40 ? m : v' photo.jpg -o clean.png",
     "Your own formula"},
    {Command::filter, "imgfilt -f emboss images/ -o filteredImages/ --name 'filtered{name}'",
     "A folder, under new names"},
    {Command::filter, "mpirun -n 16 imgfilt --mpi -f gaussian:2 scans/ -r -o out/", "On a cluster"},
    {Command::compare, "imgfilt compare -f gaussian:2 photo.jpg", "Check and time every backend"},
    {Command::max, "imgfilt max -f sobel scan.tif", "The strongest edge"},
    {Command::explain, "imgfilt explain -f gaussian:2", "How a filter is computed"},
    {Command::completions, "source <(imgfilt completions bash)",
     "Complete options and filters in this shell"},
    {Command::man, "imgfilt man | man -l -", "Read the man page without installing it"},
};

/// By code, from 0.
inline constexpr std::string_view kExitMeanings[] = {"done", "a file or the backend failed",
                                                     "wrong usage, nothing written", "backends disagree"};

inline std::string usage_of(const CommandEntry& entry) {
  std::string usage = "imgfilt";
  for (const std::string_view part : {entry.name, entry.arguments}) {
    if (!part.empty()) usage.append(" ").append(part);
  }
  return usage;
}

/// As in "-j, --threads N".
inline std::string usage_of(const OptionEntry& entry) {
  return fmt::format("{}--{}{}{}", entry.letter.empty() ? "" : fmt::format("-{}, ", entry.letter), entry.name,
                     entry.value.empty() ? "" : " ", entry.value);
}

inline std::string meaning_of(const CatalogueEntry& entry) {
  return entry.kernel.empty() ? std::string(entry.summary)
                              : fmt::format("{} ({})", entry.summary, entry.kernel);
}

}  // namespace imgfilt
