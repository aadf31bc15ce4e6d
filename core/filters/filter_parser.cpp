#include <algorithm>
#include <cmath>

#include "core/error.h"
#include "core/filters/catalogue.h"
#include "core/filters/lowering.h"
#include "core/spelling.h"

namespace imgfilt {
namespace {

const CatalogueEntry& find_entry(std::string_view name) {
  const std::span<const CatalogueEntry> all = filter_catalogue();
  if (const auto entry = std::ranges::find(all, name, &CatalogueEntry::name); entry != all.end())
    return *entry;
  if (name.find(',') != std::string_view::npos)
    throw UsageError(quote(name) + " is not one filter", Hint::separate_filters);
  const std::string_view nearest = name == "canny" || name == "edge" ? "sobel"
                                   : name == "blur"                  ? "gaussian"
                                                                     : nearest_name(name, names_in(all));
  throw UsageError(fmt::format("there is no filter {}; did you mean '{}'?", quote(name), nearest),
                   Hint::list_filters);
}

std::string advice_on_number(const CatalogueEntry& entry, std::string_view text) {
  if (text.find(',') != std::string_view::npos) return "; write 1.5, not 1,5";
  if (text.ends_with('%')) return "; write 0.5, not 50%";
  return text.find('x') != std::string_view::npos ? "; give one number for each of " + entry.synopsis() : "";
}

double parse_value(const CatalogueEntry& entry, const Parameter& parameter, std::string_view text) {
  const auto refuse = [&](std::string_view cause, const auto& detail) {
    return UsageError("{}: {} {} {}{}", entry.name, parameter.name, quote(text), cause, detail);
  };
  if (parameter.kind == Parameter::Kind::word) {
    const auto word = std::ranges::find(parameter.words, text);
    if (word == parameter.words.end()) throw refuse("is not ", list_choices(parameter.words));
    return static_cast<double>(word - parameter.words.begin() + 1);
  }
  const std::optional<double> value = parse_real(text);
  if (!value) throw refuse("is not a number", advice_on_number(entry, text));
  if (*value > parameter.greatest) throw refuse("is past the limit of ", parameter.greatest);
  if (parameter.kind == Parameter::Kind::positive && *value <= 0) throw refuse("must be above ", 0);
  if (*value < parameter.least) throw refuse("must be at least ", parameter.least);
  if (parameter.kind == Parameter::Kind::odd_size && std::fmod(*value, 2) != 1)
    throw refuse("must be an odd whole number, so that the window has a centre", "");
  return *value;
}

/// `arguments` is what follows the name: nothing, or fields that each start with a colon.
std::vector<double> parse_values(const CatalogueEntry& entry, std::string_view arguments) {
  const std::vector<Parameter>& parameters = entry.parameters;
  std::vector<std::optional<double>> given(parameters.size());
  for (std::size_t position = 0; !arguments.empty(); ++position) {
    std::string_view field = arguments.substr(1, arguments.find(':', 1) - 1);
    arguments.remove_prefix(field.size() + 1);
    std::size_t index = position;
    if (const std::size_t equals = field.find('='); equals != std::string_view::npos) {
      const auto named = std::ranges::find(parameters, field.substr(0, equals), &Parameter::name);
      index = static_cast<std::size_t>(named - parameters.begin());
      if (named != parameters.end()) field.remove_prefix(equals + 1);
    }
    if (index >= parameters.size()) {
      throw UsageError("{} does not take {}; write {}{}", entry.name, quote(field), entry.synopsis(),
                       entry.name == "sharpen" ? ", or use unsharp, which has a sigma and an amount" : "");
    }
    if (given[index]) throw UsageError("{}: {} is given twice", entry.name, parameters[index].name);
    given[index] = parse_value(entry, parameters[index], field);
  }
  std::vector<double> values;
  for (std::size_t i = 0; i < parameters.size(); ++i)
    values.push_back(given[i].value_or(parameters[i].fallback));
  return values;
}

}  // namespace

Filter parse_filter(std::string_view text) {
  const std::string_view name = text.substr(0, text.find(':'));
  const CatalogueEntry& entry = find_entry(name);
  const std::vector<double> values = parse_values(entry, text.substr(name.size()));
  Filter filter = entry.lower == nullptr
                      ? kernel_filter(parse_kernel(entry.kernel), std::string(text))
                      : Filter{std::string(text),
                               [lower = entry.lower, values](auto& builder) { lower(builder, values); }};
  filter.default_border = entry.default_border;
  return filter;
}

Filter kernel_filter(Kernel kernel, std::string label) {
  return {std::move(label),
          [kernel = std::move(kernel)](GraphBuilder& builder) { lower_kernel(builder, kernel); }};
}

}  // namespace imgfilt
