#include "cli/report/object_report.h"

#include "cli/report/json.h"
#include "cli/terminal/console.h"
#include "core/base/serial.h"
#include "core/base/spelling.h"

namespace imgfilt {
namespace {

/// A cell that holds the text. Where a spreadsheet would take that for a formula or a number, `guard` is put
/// before it.
std::string csv_text(std::string text, std::string_view guard) {
  if (text.empty()) return text;
  const bool has_words = text.find_first_not_of("0123456789.,:/-+% eE") != std::string::npos;
  if (text[0] != '/' &&
      (!has_words || std::string_view("=+-@ \t\r\n").find(text[0]) != std::string_view::npos))
    text.insert(0, guard);
  if (text.find_first_of("\",;\t\r\n") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

void append_csv_row(const std::string& path_cell, const std::vector<ObjectColumns::Value>& values,
                    std::string& text) {
  text += path_cell;
  for (const ObjectColumns::Value& value : values) {
    text += ',';
    if (const auto* whole = std::get_if<std::int64_t>(&value)) text += fmt::format_int(*whole).c_str();
    if (const auto* words = std::get_if<std::string>(&value)) text += csv_text(*words, "'");
    if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isnan(*real))
      fmt::format_to(std::back_inserter(text), "{}", *real);
  }
  text += '\n';
}

}  // namespace

ObjectReport::ObjectReport(const Options& options, std::span<const Job> jobs) : options_(options) {
  const std::string& path = options.output;
  if (path.ends_with('/') || is_image_extension(extension_of(path)))
    throw UsageError("measure writes one table, and no image; name a file such as objects.csv");
  std::vector<Job> reading{{.output = path}};
  check_option_files_are_spared(options, reading);
  for (const Job& job : jobs) reading.push_back({job.input});
  check_collisions(reading);
}

void ObjectReport::add(const std::string& path, Outcome outcome) {
  if (outcome.failed()) print_error(about(path, outcome.error));
  for (const ObjectTable& table : outcome.found.objects) columns_.include(table);
  const std::string bytes = to_bytes(std::move(outcome.found.objects));
  entries_.push_back({path, outcome.error, spill_.keep(std::vector(bytes.begin(), bytes.end()))});
}

void ObjectReport::close() {
  const bool as_json =
      options_.json || is_among(lower_case(extension_of(options_.output)), {"json", "jsonl"});
  // A run that measured nothing must not replace an earlier table by an empty one.
  const bool has_results = entries_.empty() || std::ranges::any_of(entries_, [](const Entry& entry) {
                             return entry.error.empty();
                           });
  if (!has_results && !(as_json && options_.output.empty())) return;
  OutputFile file(options_.output.empty() ? std::string(kStandardStream) : options_.output);
  const std::vector<std::string> names = columns_.names();
  std::string text = as_json ? "" : fmt::format("path,{}\n", fmt::join(names, ","));
  for (const Entry& entry : entries_) {
    if (as_json && !entry.error.empty()) text += failure_json(entry.path, entry.error);
    const std::vector<char> bytes = spill_.read(entry.tables);
    const std::string path_cell =
        entry.path == kStandardStream ? "standard input" : csv_text(entry.path, "./");
    for (const ObjectTable& table : from_bytes<std::vector<ObjectTable>>({bytes.data(), bytes.size()})) {
      for (std::size_t object = 0; object < table.objects.size(); ++object) {
        as_json ? void(text += object_json(entry.path, names, columns_.row(table, object)))
                : append_csv_row(path_cell, columns_.row(table, object), text);
        if (text.size() > 1 << 20) file.write(std::exchange(text, {}));
      }
    }
  }
  file.write(text);
  file.seal();
  file.commit();
}

}  // namespace imgfilt
