#include "cli/commands/commands.h"
#include "cli/report/json.h"
#include "cli/terminal/console.h"

namespace imgfilt {
namespace {

std::string describe_facts(const std::string& path, const FileFacts& facts) {
  const Header& header = facts.first_page;
  std::string text = highlighted(printable(path)) + "\n";
  const auto add = [&](std::string_view label, const std::string& value) {
    if (!value.empty()) text += fmt::format("  {:<13}{}\n", label, printable(value));
  };
  add("format", std::string(facts.format));
  add("size", describe_shape(header.shape));
  if (header.stored) add("stored as", name_of(*header.stored));
  add("axes", fmt::format("{} ({})", facts.axes, fmt::join(facts.lengths, " x ")));
  if (facts.pages > 1) add("pages", std::to_string(facts.pages));
  if (const auto& resolution = header.metadata.resolution) {
    constexpr std::string_view kUnits[] = {"with no unit", "pixels an inch", "pixels a centimetre"};
    add("resolution", fmt::format("{:.7g} x {:.7g} {}", resolution->x, resolution->y,
                                  kUnits[static_cast<int>(resolution->unit)]));
  }
  if (header.nodata) add("nodata", fmt::format("{}", *header.nodata));
  add("side files", fmt::format("{}", fmt::join(facts.side_files, ", ")));
  add("a copy keeps", fmt::format("{}", fmt::join(facts.metadata, ", ")));
  if (facts.losses.empty()) add("a copy loses", "nothing");
  for (const Loss& loss : facts.losses)
    add(&loss == facts.losses.data() ? "a copy loses" : "",
        with_hint(loss.text, loss.hint) + (loss.stops_in_place() ? " (so --in-place refuses it)" : ""));
  return text;
}

}  // namespace

ExitCode run_info(const Options& options) {
  Engine engine(engine_settings(options));
  ExitCode code = ExitCode::done;
  for (const Input& input : find_inputs(options).inputs) {
    FileFacts facts;
    const Outcome outcome = attempt([&](Outcome&) {
      if (!input.error.empty()) throw RunError(input.error);
      const Document document(input.path, options.file.page);
      if (const auto page = options.file.page; page > std::ssize(document.all_pages()))
        throw RunError("there is no page {}; the last is {}", *page, document.all_pages().size());
      engine.with_memory([&](MemoryLease& memory) {
        facts = engine.pool.run([&] { return inspect_file(document, memory, options.file.arrangement); });
      });
    });
    if (options.json) print_result(facts_json(input.path, facts, outcome.error));
    if (outcome.failed()) {
      print_error(about(input.path, outcome.error));
      code = ExitCode::failed;
    } else if (!options.json) {
      print_result(describe_facts(input.path, facts));
    }
  }
  return code;
}

}  // namespace imgfilt
