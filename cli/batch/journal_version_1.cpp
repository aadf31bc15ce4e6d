#include "cli/batch/journal_version_1.h"

#include <bit>
#include <map>

#include "core/io/file_identity.h"

namespace imgfilt {
namespace {

/// Version 1 named a recipe by one hash over that of the options and then the batch's statistics.
std::uint64_t recipe_hash(std::span<const std::uint64_t> numbers) {
  return stable_hash(fmt::format("{:x} ", fmt::join(numbers, " ")));
}

}  // namespace

void migrate_version_1(std::span<const JournalLine> lines, JournalContents& contents) {
  std::map<std::uint64_t, JournalStep> with_statistics;         // by recipe
  std::map<std::uint64_t, std::set<std::uint64_t>> runs;        // by recipe
  std::map<std::uint64_t, std::set<std::uint64_t>> names;       // by run
  std::map<std::uint64_t, std::vector<JournalRecord>> records;  // by name
  for (const auto& [word, list] : lines) {
    const std::span<const std::uint64_t> numbers = list;
    if (word == "maxima" && !numbers.empty()) {  // OPTIONS BITS...
      JournalStep step{.options = recipe_hash(numbers.first(1))};
      for (const std::uint64_t bits : numbers.subspan(1))
        step.statistics.push_back(std::bit_cast<double>(bits));
      with_statistics[recipe_hash(numbers)] = step;
    } else if (word == "done" && numbers.size() == 6) {  // RUN NAME RECIPE INPUT STAMP CHECKSUM
      JournalRecord record{.run = numbers[0],
                           .name = numbers[1],
                           .stamp = numbers[4],
                           .input = numbers[3],
                           .after = numbers[5]};
      std::vector<JournalRecord>& earlier = records[record.name];
      if (record.is_in_place() && !earlier.empty() && earlier.back().is_in_place())
        record.history = earlier.back().history;
      const auto known = with_statistics.find(numbers[2]);
      record.history.push_back(known != with_statistics.end() ? known->second : JournalStep{0, numbers[2]});
      record.history.back().run = record.run;
      runs[numbers[2]].insert(record.run);
      names[record.run].insert(record.name);
      earlier.push_back(std::move(record));
    } else if (word == "finished" && numbers.size() == 1) {  // RECIPE
      contents.complete.merge(runs[numbers[0]]);
    } else if (word == "end" && numbers.size() == 1) {  // RUN, whose files are all forgotten
      for (const std::uint64_t name : names[numbers[0]]) records.erase(name);
    }
  }
  std::vector<JournalRecord> migrated;
  for (const auto& [name, list] : records) migrated.insert(migrated.end(), list.begin(), list.end());
  contents.records.insert(contents.records.begin(), migrated.begin(), migrated.end());
}

std::uint64_t version_1_options(const Options& options) {
  // The chain came first, and then these, in this order.
  constexpr std::string_view kOrder[] = {"with",   "border",         "range",    "alpha",       "flip",
                                         "format", "quality",        "lossless", "compression", "page",
                                         "strip",  "strip-location", "indexed",  "nodata",      "type"};
  std::vector<OutputOption> output_options = options.output_options;
  std::ranges::stable_sort(output_options, {}, [&](const OutputOption& option) {
    return option.is_in_chain ? -1 : std::ranges::find(kOrder, option.name) - std::begin(kOrder);
  });
  std::string text;
  for (const OutputOption& option : output_options) text += fmt::format("\n{}={}", option.name, option.value);
  const std::uint64_t hash =
      stable_hash(text + options.named_contents + (options.strict && !options.in_place ? "\nstrict" : ""));
  return recipe_hash({&hash, 1});
}

}  // namespace imgfilt
