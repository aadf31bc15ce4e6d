#include "cli/options/option_table.h"

// The regular expressions of cxxopts overflow the stack on a long argument, such as a large kernel.
#define CXXOPTS_NO_REGEX

#include <cxxopts.hpp>

#include "cli/options/other_tools.h"
#include "core/base/spelling.h"
#include "core/filters/catalogue.h"

namespace imgfilt {
namespace {

const OptionEntry* find_option(std::string_view OptionEntry::*key, std::string_view text) {
  const auto entry = std::ranges::find(option_table(), text, key);
  return entry == option_table().end() ? nullptr : &*entry;
}

/// Whether letters are short options, of which only the last may take a value, or a filter or a backend that
/// follows its letter.
bool is_bundle(std::string_view letters) {
  const OptionEntry* entry = find_option(&OptionEntry::letter, letters.substr(0, 1));
  const std::string_view rest = letters.substr(1);
  if (entry == nullptr || rest.empty()) return entry != nullptr;
  if (entry->name == "filter") return filter_named(rest) != nullptr;
  if (entry->name == "backend") return rest == "auto" || std::ranges::count(kBackendNames, rest) > 0;
  return entry->value.empty() && is_bundle(rest);
}

[[noreturn]] void throw_not_understood(std::string_view word) {
  throw UsageError(
      "{} is not understood; put a space before an option's value, and ./ before a file name that starts "
      "with a dash",
      quote(word));
}

/// Checks `--name` or `--name=value`. Returns the option if its value is the next word.
const OptionEntry* check_long_option(std::string_view word, std::string_view next) {
  const std::string_view name = word.substr(2, word.find('=') - 2);
  const OptionEntry* entry = find_option(&OptionEntry::name, name);
  if (entry != nullptr) return entry->value.empty() || word.size() > name.size() + 2 ? nullptr : entry;
  if (name.size() < 2 || std::isalnum(static_cast<unsigned char>(name[0])) == 0) throw_not_understood(word);
  const std::string_view written = word.substr(0, name.size() + 2);
  if (const auto advice = advice_for(name, written == word ? next : word.substr(written.size() + 1)))
    throw UsageError("unknown option {}; {}", quote(written), *advice);
  throw UsageError("unknown option {}{} 'imgfilt --help' lists them", quote(written),
                   did_you_mean(name, names_in(option_table()), "--{}"));
}

/// Checks a bundle of short options. Returns the last option if its value is the next word.
const OptionEntry* check_short_options(std::string_view word, std::string_view next) {
  const std::string_view letters = word.substr(1);
  // As short options, ImageMagick's `-rotate` would be `-r -o tate`.
  if ((letters.size() > 2 || letters == "fx") &&
      letters.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string_view::npos &&
      !is_bundle(letters)) {
    const std::string otherwise =
        find_option(&OptionEntry::name, letters) != nullptr
            ? fmt::format("write -{}", word)
            : "filters go after -f, and the manual's page coming-from.md translates ImageMagick's options";
    throw UsageError("{} is not an option; {}", quote(word), advice_for(letters, next).value_or(otherwise));
  }
  if (!std::ranges::all_of(letters, [](unsigned char letter) { return std::isalnum(letter) != 0; }))
    throw_not_understood(word);
  for (std::size_t at = 0; at < letters.size(); ++at) {
    const OptionEntry* entry = find_option(&OptionEntry::letter, letters.substr(at, 1));
    if (entry == nullptr) throw_not_understood(fmt::format("-{}", letters[at]));
    if (!entry->value.empty()) return at + 1 == letters.size() ? entry : nullptr;
  }
  return nullptr;
}

/// Finds mistakes before cxxopts does, because its exceptions do not say which word they concern.
void check_words(std::span<const char* const> words) {
  for (std::size_t index = 1; index < words.size() && words[index] != std::string_view("--"); ++index) {
    const std::string_view word = words[index];
    if (word.size() < 2 || word[0] != '-') continue;
    const std::string_view next = index + 1 < words.size() ? words[index + 1] : "";
    const OptionEntry* awaiting =
        word[1] == '-' ? check_long_option(word, next) : check_short_options(word, next);
    if (awaiting != nullptr && ++index == words.size())
      throw UsageError("{} needs a value",
                       word[1] == '-' ? std::string(word) : fmt::format("-{}", awaiting->letter));
  }
}

}  // namespace

bool Arguments::has(std::string_view name) const {
  return std::ranges::any_of(options, [&](const auto& option) { return option.first->name == name; });
}

Arguments split_arguments(int argc, const char* const* argv) {
  check_words({argv, argv + argc});
  cxxopts::Options parser("imgfilt");
  for (const OptionEntry& entry : option_table()) {
    const std::string spelling =
        fmt::format("{}{}{}", entry.letter, entry.letter.empty() ? "" : ",", entry.name);
    parser.add_options()(spelling, "",
                         entry.value.empty() ? cxxopts::value<bool>() : cxxopts::value<std::string>());
  }
  try {
    const cxxopts::ParseResult result = parser.parse(argc, argv);
    Arguments arguments{{}, result.unmatched(), argc > 1 ? argv[1] : ""};
    for (const cxxopts::KeyValue& given : result.arguments()) {
      const OptionEntry& entry = *find_option(&OptionEntry::name, given.key());
      if (!entry.value.empty() || given.as<bool>()) arguments.options.emplace_back(&entry, given.value());
    }
    return arguments;
  } catch (const std::exception& error) {
    throw UsageError("the command line is not understood: {}", error.what());  // as for --json=maybe
  }
}

}  // namespace imgfilt
