#include "cli/options/arguments.h"

// Its regular expressions overflow the stack on a long argument, such as a large kernel.
#define CXXOPTS_NO_REGEX

#include <algorithm>
#include <cxxopts.hpp>

#include "backends/registry.h"
#include "core/error.h"
#include "core/filters/catalogue.h"
#include "core/spelling.h"

namespace imgfilt {
namespace {

/// cxxopts puts what it objects to between quotes of its own.
std::string quoted_in(const std::exception& error) {
  std::string text = error.what();
  const std::string& open = cxxopts::LQUOTE;
  const std::size_t start = text.find(open);
  if (start == std::string::npos) return text;
  return text.substr(start + open.size(), text.rfind(cxxopts::RQUOTE) - start - open.size());
}

std::string with_dashes(const std::string& name) { return (name.size() == 1 ? "-" : "--") + name; }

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
  if (entry->name == "filter") return std::ranges::count(filter_catalogue(), rest, &CatalogueEntry::name) > 0;
  if (entry->name == "backend") return rest == "auto" || std::ranges::count(kBackendNames, rest) > 0;
  return entry->value.empty() && is_bundle(rest);
}

/// As short options, ImageMagick's `-rotate` would be `-r -o tate`.
void refuse_words_with_one_dash(std::span<const char* const> words) {
  for (std::size_t index = 0; index < words.size() && words[index] != std::string_view("--"); ++index) {
    const std::string_view word = words[index];
    if (word.size() < 2 || word[0] != '-') continue;
    const std::string_view name = word.substr(word[1] == '-' ? 2 : 1);
    const bool is_letters =
        word[1] != '-' && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz-") == std::string_view::npos;
    if (is_letters && name.size() > 2 && !is_bundle(name)) {
      throw UsageError("{} is not an option; {}", quote(word),
                       find_option(&OptionEntry::name, name) != nullptr
                           ? fmt::format("write -{}", word)
                           : "filters go after -f, and the manual's page coming-from.md "
                             "translates ImageMagick's options");
    }
    const OptionEntry* last = is_letters && name.size() <= 2
                                  ? find_option(&OptionEntry::letter, name.substr(name.size() - 1))
                                  : find_option(&OptionEntry::name, name);
    if (last != nullptr && !last->value.empty()) ++index;  // its value may start with a dash
  }
}

}  // namespace

bool Arguments::has(std::string_view name) const {
  return std::ranges::any_of(options, [&](const auto& option) { return option.first->name == name; });
}

Arguments split_arguments(int argc, const char* const* argv) {
  refuse_words_with_one_dash({argv, argv + argc});
  cxxopts::Options parser("imgfilt");
  std::vector<std::string_view> names;
  for (const OptionEntry& entry : option_table()) {
    const std::string spelling =
        fmt::format("{}{}{}", entry.letter, entry.letter.empty() ? "" : ",", entry.name);
    parser.add_options()(spelling, "",
                         entry.value.empty() ? cxxopts::value<bool>() : cxxopts::value<std::string>());
    names.push_back(entry.name);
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
    // The exceptions' types differ between releases of cxxopts; their words do not.
    const std::string_view words = error.what();
    const std::string subject = quoted_in(error);
    if (words.ends_with("is missing an argument")) throw UsageError(with_dashes(subject) + " needs a value");
    if (words.ends_with("does not exist") && subject.size() > 1) {
      throw UsageError("unknown option {}; did you mean --{}?", quote(with_dashes(subject)),
                       nearest_name(subject, names));
    }
    throw UsageError(
        "{} is not understood; put a space before an option's value, and ./ before a file name "
        "that starts with a dash",
        quote(subject.size() == 1 ? "-" + subject : subject));
  }
}

}  // namespace imgfilt
