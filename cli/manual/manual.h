#pragma once

#include "cli/options/option_table.h"
#include "cli/options/other_tools.h"
#include "core/filters/catalogue.h"

// What the tool says of itself. All of it is made from the tables of options, filters and formats.
namespace imgfilt {

/// With a topic, only what concerns that command.
std::string help_text(std::optional<Command> topic);
std::string filter_list();
/// A filter's parameters, with their defaults and ranges, and an example.
std::string filter_help(const CatalogueEntry& entry);
/// What it does, its default, and what it may be.
std::string meaning_of(const Parameter& parameter);
/// In roff.
std::string man_page();
/// In Markdown. It is kept as docs/reference.md.
std::string reference_page();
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
    {Command::filter, "imgfilt -f median:3 -f unsharp photo.jpg -o out.png",
     "Two filters, and a change of format"},
    {Command::filter,
     "imgfilt -f resize:1600x1600:shrink -f to-srgb --strip-location --quality 80 --format jpg shoot/ -o "
     "web/",
     "Photographs for the web"},
    {Command::filter, "imgfilt -f gray -f sauvola --type bit scan.tif -o text.tif", "A scan for OCR"},
    {Command::filter, "imgfilt -f gaussian:1x1x0.5 -f tophat:31:disk stack.tif -o clean.tif",
     "A fluorescence stack: a third number reaches across slices"},
    {Command::filter, "imgfilt -f gaussian:1 -f hillshade dem.tif -o relief.tif",
     "An elevation model, whose voids stay voids"},
    {Command::filter, "imgfilt -f f32 -e '(c3 - c0) / (c3 + c0)' bands.tif -o ndvi.tif",
     "A vegetation index, from bands 4 and 1"},
    {Command::filter, "imgfilt -f pixelate:24:region=100x124+20+10 photo.jpg -o private.jpg", "Hide a face"},
    {Command::filter, "imgfilt -f resize:256x256:exact:nearest --indexed images/ -r -o masks/",
     "Label masks: nearest makes no new labels, and --indexed keeps a palette's"},
    {Command::filter, "imgfilt -k '1 2 1; 2 4 2; 1 2 1 / 16' - -o - --format png",
     "Your own kernel, in a pipeline"},
    {Command::filter, "imgfilt -e 'm = median(v, 5); v > m + 40 ? m : v' photo.jpg -o clean.png",
     "Your own formula"},
    {Command::filter, "imgfilt -f emboss images/ -o filteredImages/ --name 'filtered{name}'",
     "A folder, under new names"},
    {Command::filter, "mpirun --bind-to none -n 16 imgfilt --mpi --resume -f gaussian:2 scans/ -r -o out/",
     "On a cluster"},
    {Command::info, "imgfilt info scan.tif", "What is in a file"},
    {Command::compare, "imgfilt compare -f gaussian:2 photo.jpg", "Check and time every backend"},
    {Command::measure, "imgfilt measure -f gaussian:1.5 -f otsu -f watershed stack.tif -o nuclei.csv",
     "A row for each nucleus"},
    {Command::max, "imgfilt max -f sobel scan.tif", "The strongest edge"},
    {Command::explain, "imgfilt explain -f gaussian:2", "How a filter is computed"},
    {Command::completions, "source <(imgfilt completions bash)",
     "Complete options and filters in this shell"},
    {Command::man, "imgfilt man | man -l -", "Read the man page without installing it"},
};

/// By code, from 0.
inline constexpr std::string_view kExitMeanings[] = {"done", "a file or the backend failed",
                                                     "wrong usage, nothing written", "backends disagree"};

inline constexpr std::pair<std::string_view, std::string_view> kVariables[] = {
    {"NO_COLOR", "Turns colour off"},
    {"IMGFILT_VECTORS", "The best instruction set to use: avx512, avx2, sse4 or none"},
    {"IMGFILT_INTERPRET", "If set, expressions are interpreted, and no machine code is generated"},
    {"TMPDIR", "Where piped images, and whatever does not fit the memory, are kept meanwhile"}};

inline std::string meaning_of(const OptionEntry& entry) {
  return fmt::format("{}.{}", entry.summary(), entry.help.substr(entry.summary().size()));
}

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

}  // namespace imgfilt
