#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/filters/catalogue.h"
#include "core/filters/lowering.h"

namespace imgfilt {
namespace {

std::string advice_on_number(const CatalogueEntry& entry, std::string_view text) {
  if (text.find(',') != std::string_view::npos) return "; write 1.5, not 1,5";
  if (text.ends_with('%')) return "; write 0.5, not 50%";
  return text.find('x') != std::string_view::npos ? "; give one number for each of " + entry.synopsis() : "";
}

/// Empty unless the text is a rectangle or a box, as the parameter demands.
std::optional<Argument> parse_geometry(const Parameter& parameter, std::string_view text) {
  const bool is_box = parameter.kind == Parameter::Kind::box;
  if (is_box && text.ends_with('%')) {
    const double percent = parse_real(text.substr(0, text.size() - 1)).value_or(0);
    return percent > 0 ? std::optional(Argument{.is_given = true, .percent = percent}) : std::nullopt;
  }
  bool is_valid = text.find_first_of("xX") != std::string_view::npos;
  const auto take = [&](std::string_view ends, double least, bool may_be_empty) {
    const std::string_view part = text.substr(0, text.find_first_of(ends));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    const double value = parse_real(part).value_or(-1);
    is_valid = is_valid &&
               (part.empty() ? may_be_empty
                             : value >= least && value <= parameter.greatest && value == std::floor(value));
    return std::max(value, 0.0);
  };
  Argument argument{take("xX", 1, is_box), take(is_box ? "" : "+", 1, is_box), true};
  const bool has_corner = !text.empty();
  argument.left = take("+", 0, !has_corner);
  argument.top = take("", 0, !has_corner);
  return is_valid && argument.value + argument.second > 0 ? std::optional(argument) : std::nullopt;
}

Argument parse_argument(const CatalogueEntry& entry, const Parameter& parameter, std::string_view text,
                        const KernelReader& read_kernel) {
  using Kind = Parameter::Kind;
  const Kind kind = parameter.kind;
  const auto refuse = [&](std::string_view cause, const auto& detail) {
    return UsageError("{}: {} {} {}{}", entry.name, parameter.name, quote(text), cause, detail);
  };
  if (text.starts_with('@') && (kind == Kind::shape || kind == Kind::spread) && read_kernel)
    return {.is_given = true, .file = read_kernel(std::string(text.substr(1)))};
  if (parameter.is_required()) {
    if (const std::optional<Argument> geometry = parse_geometry(parameter, text)) return *geometry;
    if (kind == Kind::box && (text.ends_with('!') || text.ends_with('>')))
      throw refuse("ends as in ImageMagick; write ",
                   fmt::format("resize:{}:{}", text.substr(0, text.size() - 1),
                               text.ends_with('!') ? "exact" : "shrink"));
    throw refuse(kind == Kind::box ? "is not like 800x600, 800x, x600 or 50%, with sides up to the limit of "
                                   : "is not like 640x480+10+20, with whole numbers up to the limit of ",
                 parameter.greatest);
  }
  if (!parameter.words.empty()) {
    std::vector<std::string_view> choices = parameter.words;
    if (const auto word = std::ranges::find(choices, text); word != choices.end())
      return {.value = static_cast<double>(word - choices.begin() + 1), .is_given = true};
    if (kind == Kind::shape) choices.emplace_back("@FILE");
    throw refuse("is not ", list_choices(choices));
  }
  const bool takes_pair = kind >= Kind::flat_size && kind <= Kind::spread;
  const bool is_size = kind == Kind::flat_size || kind == Kind::size;
  const auto number = [&](std::string_view part) {
    const std::optional<double> value = parse_real(part);
    if (!value)
      throw refuse(!takes_pair               ? "is not a number"
                   : kind == Kind::flat_size ? "is not a number, or two as in 5x3"
                                             : "is not a number, or two as in 5x3, or three as in 5x5x3",
                   advice_on_number(entry, part));
    if (*value > parameter.greatest) throw refuse("is past the limit of ", parameter.greatest);
    if (kind == Kind::positive && *value <= 0) throw refuse("must be above ", 0);
    if (*value < parameter.least) throw refuse("must be at least ", parameter.least);
    if (kind == Kind::whole && *value != std::floor(*value)) throw refuse("must be a whole number", "");
    if ((kind == Kind::odd || is_size) && std::fmod(*value, 2) != 1)
      throw refuse("must be an odd whole number, so that the window has a centre", "");
    return *value;
  };
  std::vector<double> values;
  std::string_view rest = text;
  for (const std::size_t most = !takes_pair ? 1 : kind == Kind::flat_size ? 2 : 3;;) {
    const std::size_t times = values.size() + 1 < most ? rest.find_first_of("xX") : std::string_view::npos;
    values.push_back(number(rest.substr(0, times)));
    if (times == std::string_view::npos) break;
    rest.remove_prefix(times + 1);
  }
  if ((kind == Kind::sigmas || kind == Kind::spread) && std::ranges::max(values) == 0)
    throw refuse("must be above ", 0);
  return {.value = values[0],
          .second = values[values.size() > 1 ? 1 : 0],
          .is_given = true,
          .third = values.size() > 2 ? values[2] : 0};
}

/// Takes a field such as `border=zero`, and says whether it was one.
bool take_own_setting(Filter& filter, std::string_view field) {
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

/// `fields` starts with a colon. A file's name may hold colons, so it goes on until a number or a setting.
std::string_view first_field(std::string_view fields) {
  std::size_t end = fields.find(':', 1);
  while (end != std::string_view::npos && fields.find('@') < end) {
    const std::string_view next = fields.substr(end + 1, fields.find(':', end + 1) - end - 1);
    if (parse_real(next) || next.find('=') != std::string_view::npos) break;
    end = fields.find(':', end + 1);
  }
  return fields.substr(1, end - 1);
}

/// `fields` is what follows the name: nothing, or fields that each start with a colon.
std::vector<Argument> parse_arguments(const CatalogueEntry& entry, std::string_view fields, Filter& filter,
                                      const KernelReader& read_kernel) {
  const std::vector<Parameter>& parameters = entry.parameters;
  std::vector<Argument> arguments;
  arguments.reserve(parameters.size());
  for (const Parameter& parameter : parameters) arguments.push_back({parameter.fallback, parameter.fallback});
  for (std::size_t position = 0; !fields.empty();) {
    std::string_view field = first_field(fields);
    fields.remove_prefix(field.size() + 1);
    if (take_own_setting(filter, field)) continue;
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
    if (index >= parameters.size()) {
      throw UsageError("{} does not take {}; write {}{}", entry.name, quote(field), entry.synopsis(),
                       entry.name == "sharpen" ? ", or use unsharp, which has a sigma and an amount" : "");
    }
    if (arguments[index].is_given)
      throw UsageError("{}: {} is given twice", entry.name, parameters[index].name);
    arguments[index] = parse_argument(entry, parameters[index], field, read_kernel);
  }
  if (!parameters.empty() && parameters[0].is_required() && !arguments[0].is_given)
    throw UsageError("{} needs a {}; write {}", entry.name, parameters[0].name, entry.synopsis());
  return arguments;
}

}  // namespace

Filter parse_filter(std::string_view text, const KernelReader& read_kernel) {
  const std::string_view name = text.substr(0, text.find(':'));
  const CatalogueEntry& entry = find_filter(name);
  Filter filter = entry.lower == nullptr ? kernel_filter(parse_kernel(entry.kernel), std::string(text))
                                         : Filter{std::string(text)};
  filter.default_border = entry.default_border;
  const std::vector<Argument> arguments =
      parse_arguments(entry, text.substr(name.size()), filter, read_kernel);
  if (entry.lower == nullptr) return filter;
  filter.lower = [lower = entry.lower, arguments](GraphBuilder& builder) { lower(builder, arguments); };
  filter.lets_decoder_shrink = name == "resize" && arguments.back().is_given;
  if (!entry.parameters.empty() && entry.parameters[0].is_required())
    return filter;  // only an image can tell
  try {
    // Lowering finds the arguments that do not go together, and this is before any file is touched.
    for (const Node& node : build_graph({filter}, {}, {1, 1}).nodes) {
      if (node.pending.empty()) continue;
      if (node.pending[0].scope == PendingStatistic::Scope::batch) filter.of_batch = node.pending[0];
      filter.is_of_stack = node.pending[0].scope == PendingStatistic::Scope::stack;
    }
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", name, error.what());
  }
  return filter;
}

Filter parse_kernel_filter(std::string_view text, const KernelReader& read_kernel) {
  Filter filter;
  while (text.find(':') != std::string_view::npos &&
         take_own_setting(filter, text.substr(text.rfind(':') + 1)))
    text = text.substr(0, text.rfind(':'));
  const bool is_file = text.starts_with('@');
  filter.text = is_file ? fmt::format("kernel {}", text) : "kernel";
  filter.lower =
      kernel_filter(is_file ? read_kernel(std::string(text.substr(1))) : parse_kernel(text), {}).lower;
  return filter;
}

Filter kernel_filter(Kernel kernel, std::string label) {
  return {std::move(label),
          [kernel = std::move(kernel)](GraphBuilder& builder) { lower_kernel(builder, kernel); }};
}

}  // namespace imgfilt
