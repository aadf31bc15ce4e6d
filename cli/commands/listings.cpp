#include <fmt/core.h>

#include "cli/codecs/formats.h"
#include "cli/commands/commands.h"
#include "cli/job/engine.h"
#include "cli/report/console.h"
#include "cli/report/json.h"
#include "core/chain/catalogue.h"

namespace imgfilt {
namespace {

constexpr std::string_view kExamples = R"(
Examples:
  imgfilt -f emboss photo.jpg -o out.png
  imgfilt -f median:3 -f unsharp:sigma=1.5:amount=0.8 'shoot/**/*.jpg' -o out/
  imgfilt -k '1 2 1; 2 4 2; 1 2 1 / 16' - -o - --format png
  imgfilt -f emboss images/ -o filteredImages/ --name 'filtered{name}'
  mpirun -n 16 imgfilt --mpi -f gaussian:2 scans/ -r -o out/
  imgfilt compare -f gaussian:2 photo.jpg
)";

constexpr std::string_view kExitCodes =
    "\nExit codes: 0 done, 1 a file or the backend failed, 2 wrong usage, 3 backends disagree.\n";

/// A term too long for its column gets a line of its own.
std::string two_columns(const std::string& term, std::size_t width, std::string_view meaning) {
  const std::string gap =
      term.size() < width ? std::string(width - term.size(), ' ') : "\n" + std::string(width + 2, ' ');
  return fmt::format("  {}{}{}\n", highlighted(term), gap, meaning);
}

std::string filter_lines() {
  std::string text;
  for (const CatalogueEntry& entry : filter_catalogue()) {
    text += two_columns(entry.synopsis(), 25,
                        entry.kernel.empty() ? std::string(entry.summary)
                                             : fmt::format("{} ({})", entry.summary, entry.kernel));
  }
  return text;
}

}  // namespace

ExitCode show_help() {
  std::string text =
      "imgfilt applies stencil filters to images, with the same pixels on every backend.\n\nUsage:\n";
  for (const CommandEntry& entry : command_table()) {
    const std::string_view space = entry.name.empty() ? "" : " ";
    text += two_columns(fmt::format("imgfilt {}{}{}", entry.name, space, entry.arguments), 43, entry.summary);
  }
  text += "\nAn INPUT is a file, a folder, a quoted glob, or - for standard input.\n";
  text += kExamples;
  std::string_view group;
  for (const OptionEntry& entry : option_table()) {
    if (entry.group != group) text += fmt::format("\n{}:\n", group = entry.group);
    const std::string letter = entry.letter.empty() ? "   " : fmt::format("-{},", entry.letter);
    text += two_columns(fmt::format("{} --{} {}", letter, entry.name, entry.value), 25, entry.summary);
  }
  text += "\nFilter names:\n" + filter_lines() + "\nFormats:";
  for (const Format& format : formats()) text += fmt::format(" {}", format.extensions[0]);
  print_result(text + "\n" + std::string(kExitCodes));
  return ExitCode::done;
}

ExitCode list_filters(const Options& options) {
  print_result(options.json ? filters_json() : filter_lines());
  return ExitCode::done;
}

ExitCode list_backends(const Options& options) {
  Engine engine(options);
  return engine.run([&] {
    for (const std::string_view name : kBackendNames) {
      const BackendStatus status = engine.status_of(name);
      print_result(options.json ? backend_json(status)
                                : two_columns(status.name, 8,
                                              (status.available ? "" : "unavailable: ") + status.detail));
    }
    return ExitCode::done;
  });
}

}  // namespace imgfilt
