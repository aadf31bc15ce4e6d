#include <algorithm>

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/filters/catalogue.h"

namespace imgfilt {
namespace {

/// Takes a field such as `border=zero`, and says whether it was one.
bool take_own_setting(Filter& filter, std::optional<std::string_view>& region, std::string_view field) {
  if (constexpr std::string_view kRegion = "region="; field.starts_with(kRegion)) {
    if (region) throw UsageError("region is given twice; put commas between its rectangles");
    region = field.substr(kRegion.size());
    return true;
  }
  const auto take = [&]<class Mode>(std::string_view key, std::optional<Mode>& own,
                                    std::span<const std::string_view> names) {
    if (!field.starts_with(key) || !field.substr(key.size()).starts_with('=')) return false;
    const std::string_view word = field.substr(key.size() + 1);
    const auto found = std::ranges::find(names, lower_case(word));
    if (found == names.end()) throw UsageError("{} {} is not {}", key, quote(word), list_choices(names));
    if (own) throw UsageError("{} is given twice", key);
    own = static_cast<Mode>(found - names.begin());
    return true;
  };
  return take("border", filter.own_border, kBorderNames) || take("range", filter.own_range, kRangeNames) ||
         take("alpha", filter.own_alpha, kAlphaNames);
}

void apply_region(Filter& filter, std::optional<std::string_view> text, const FileReaders& readers) {
  if (!text) return;
  Selection selection;
  Argument{{.name = "region"}, {}, readers, text}.read(selection);
  confine(filter, selection);
}

/// Returns the field after the first colon. A file's name may hold colons, so it goes on until a number, a
/// word of the filter's or a setting follows.
std::string_view first_field(std::string_view fields, const std::vector<Parameter>& parameters,
                             bool is_file) {
  std::size_t end = fields.find(':', 1);
  while (end != std::string_view::npos && (is_file || fields.find('@') < end)) {
    const std::string_view next = fields.substr(end + 1, fields.find(':', end + 1) - end - 1);
    const auto has_word = [&](const Parameter& parameter) {
      return std::ranges::count(parameter.words, next) > 0;
    };
    if (parse_real(next.substr(0, next.find('%'))) || next.find('=') != std::string_view::npos ||
        std::ranges::any_of(parameters, has_word))
      break;
    end = fields.find(':', end + 1);
  }
  return fields.substr(1, end - 1);
}

/// Finds the text for each parameter, and returns that of the region. `fields` is what follows the name, with
/// a colon before each field.
std::optional<std::string_view> assign_arguments(const CatalogueEntry& entry, std::string_view fields,
                                                 std::span<Argument> assigned, Filter& filter) {
  const std::vector<Parameter>& parameters = entry.parameters;
  std::optional<std::string_view> region;
  for (std::size_t position = 0; !fields.empty();) {
    const bool is_file = position == 0 && !parameters.empty() && parameters[0].kind == Parameter::Kind::image;
    std::string_view field = first_field(fields, parameters, is_file);
    fields.remove_prefix(field.size() + 1);
    if (is_file) {
      const std::string key = fmt::format("{}=", parameters[position].name);
      assigned[position++].text = field.substr(field.starts_with(key) ? key.size() : 0);
      continue;
    }
    if (take_own_setting(filter, region, field)) continue;
    // A word such as `batch` says by itself which parameter it is for.
    const auto worded = std::ranges::find_if(parameters, [&](const Parameter& parameter) {
      return std::ranges::count(parameter.words, field) > 0;
    });
    std::size_t index =
        worded != parameters.end() ? static_cast<std::size_t>(worded - parameters.begin()) : position++;
    if (const std::size_t equals = field.find('='); equals < field.find('@')) {
      const auto named = std::ranges::find(parameters, field.substr(0, equals), &Parameter::name);
      index = static_cast<std::size_t>(named - parameters.begin());
      if (named != parameters.end()) field.remove_prefix(equals + 1);
    }
    if (index >= parameters.size())
      throw UsageError("{} does not take {}; write {}{}", entry.name, quote(field), entry.synopsis(),
                       entry.advice);
    if (assigned[index].text) throw UsageError("{}: {} is given twice", entry.name, parameters[index].name);
    assigned[index].text = field;
    filter.effect.traits |= parameters[index].traits;
  }
  for (const Argument& argument : assigned) {
    if (argument.parameter.is_required && !argument.text)
      throw UsageError("{} needs its {}; write {}", entry.name, argument.parameter.name, entry.synopsis());
  }
  return region;
}

/// Finds values that do not go together before any file is touched, and the statistic that a batch must
/// supply.
void try_lowering(Filter& filter) try {
  if (filter.effect.has(kReshapes)) return;
  for (const Node& node : build_graph({filter}, {}, {1, 1}).nodes) {
    if (!node.pending.empty() && node.pending[0].scope == PendingStatistic::Scope::batch)
      filter.of_batch = node.pending[0];
  }
} catch (const RunError&) {
  return;  // it may still suit the real image
}

}  // namespace

Filter parse_filter(std::string_view text, const FileReaders& readers) {
  const std::string_view name = text.substr(0, text.find(':'));
  const CatalogueEntry& entry = find_filter(name);
  Filter filter{std::string(text), nullptr, entry.effect, entry.default_border};
  const std::string synopsis = entry.synopsis();
  std::vector<Argument> arguments;
  arguments.reserve(entry.parameters.size());
  for (const Parameter& parameter : entry.parameters) arguments.push_back({parameter, synopsis, readers});
  const std::optional<std::string_view> region =
      assign_arguments(entry, text.substr(name.size()), arguments, filter);
  try {
    filter.lower = entry.bind(arguments);
    if (entry.refine) entry.refine(arguments, filter);
    try_lowering(filter);
    apply_region(filter, region, readers);
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", name, error.what());
  }
  return filter;
}

Filter parse_kernel_filter(std::string_view text, const FileReaders& readers) {
  Filter filter;
  std::optional<std::string_view> region;
  while (text.find(':') != std::string_view::npos &&
         take_own_setting(filter, region, text.substr(text.rfind(':') + 1)))
    text = text.substr(0, text.rfind(':'));
  const bool is_file = text.starts_with('@');
  filter.text = is_file ? fmt::format("kernel {}", text) : "kernel";
  const Filter plain =
      kernel_filter(is_file ? readers.kernel(std::string(text.substr(1))) : parse_kernel(text), {});
  std::tie(filter.lower, filter.effect) = std::tie(plain.lower, plain.effect);
  apply_region(filter, region, readers);
  return filter;
}

Filter kernel_filter(Kernel kernel, std::string label) {
  const double weight = kernel.is_average() ? 1 : kernel.sum() / kernel.divisor;
  const Effect effect{Fidelity::computed, kernel.offset == 0 ? std::optional(weight) : std::nullopt,
                      kObeysRange | (weight != 1 && std::ranges::min(kernel.weights) < 0 ? kSigned : 0)};
  return {std::move(label),
          [kernel = std::move(kernel)](GraphBuilder& builder) { lower_kernel(builder, kernel); }, effect};
}

}  // namespace imgfilt
