#include "core/filters/parameters.h"

#include <cmath>

#include "core/base/spelling.h"

namespace imgfilt {

template <class Detail>
UsageError Argument::refusal(std::string_view cause, const Detail& detail) const {
  return UsageError("{} {} {}{}", parameter.name, quote(text.value()), cause, detail);
}

/// Reads up to `most` numbers that are joined by x.
std::vector<double> Argument::numbers(std::size_t most) const {
  using enum Parameter::Kind;
  if (!text) return {parameter.fallback};
  const Parameter::Kind kind = parameter.kind;
  std::vector<double> values;
  for (std::string_view rest = *text;;) {
    const std::string_view part =
        rest.substr(0, values.size() + 1 < most ? rest.find_first_of("xX") : rest.npos);
    const std::optional<double> value = parse_real(part);
    if (!value) {
      constexpr std::string_view kOthers[] = {"", ", or two as in 5x3",
                                              ", or two as in 5x3, or three as in 5x5x3"};
      throw refusal(fmt::format("is not a number{}", kOthers[most - 1]),
                    part.find(',') != part.npos   ? "; write 1.5, not 1,5"
                    : part.ends_with('%')         ? "; write 0.5, not 50%"
                    : part.find('x') != part.npos ? fmt::format("; give one number for each of {}", synopsis)
                                                  : "");
    }
    if (*value > parameter.greatest) throw refusal("is past the limit of ", parameter.greatest);
    if (kind == positive && *value <= 0) throw refusal("must be above ", 0);
    if (*value < parameter.least) throw refusal("must be at least ", parameter.least);
    if (kind == whole && *value != std::floor(*value)) throw refusal("must be a whole number", "");
    if ((kind == odd || kind == flat_size || kind == size) && std::fmod(*value, 2) != 1)
      throw refusal("must be an odd whole number, so that the window has a centre", "");
    values.push_back(*value);
    if (part.size() == rest.size()) return values;
    rest.remove_prefix(part.size() + 1);
  }
}

std::optional<int> Argument::word() const {
  if (!text) return std::nullopt;
  std::vector<std::string_view> choices = parameter.words;
  if (const auto found = std::ranges::find(choices, *text); found != choices.end())
    return static_cast<int>(found - choices.begin());
  if (parameter.kind == Parameter::Kind::shape) choices.emplace_back("@FILE");
  throw refusal("is not ", list_choices(choices));
}

std::optional<Kernel> Argument::file() const {
  if (!text || !text->starts_with('@') || !read_kernel) return std::nullopt;
  return read_kernel(std::string(text->substr(1)));
}

/// Reads WxH+X+Y, with 0 for each number that may be left out and is. Returns nothing for any other text.
std::optional<std::array<int, 4>> Argument::geometry() const {
  const bool is_box = parameter.kind == Parameter::Kind::box;
  std::string_view rest = text.value();
  bool is_valid = rest.find_first_of("xX") != rest.npos;
  const auto take = [&](std::string_view ends, double least, bool may_be_empty) {
    const std::string_view part = rest.substr(0, rest.find_first_of(ends));
    rest.remove_prefix(std::min(part.size() + 1, rest.size()));
    const double value = parse_real(part).value_or(-1);
    const bool fits = value >= least && value <= parameter.greatest && value == std::floor(value);
    is_valid = is_valid && (part.empty() ? may_be_empty : fits);
    return fits ? static_cast<int>(value) : 0;
  };
  const std::array sides{take("xX", 1, is_box), take(is_box ? "" : "+", 1, is_box)};
  const bool has_corner = !rest.empty();
  const std::array all{sides[0], sides[1], take("+", 0, !has_corner), take("", 0, !has_corner)};
  return is_valid && sides[0] + sides[1] > 0 ? std::optional(all) : std::nullopt;
}

void Argument::read(Tone& tone) const {
  tone.is_auto = parameter.takes_auto && text == "auto";
  tone.is_typed = !parameter.takes_auto || (text && !tone.is_auto);
  tone.value = tone.is_auto ? parameter.fallback : numbers(1)[0];
}

void Argument::read(Sigmas& sigmas) const {
  const std::vector<double> values = numbers(3);
  if (parameter.kind != Parameter::Kind::scales && std::ranges::max(values) == 0)
    throw refusal("must be above ", 0);
  sigmas = {values[0], values[0], 0};
  std::ranges::copy(values, sigmas.begin());
}

void Argument::read(Spread& spread) const {
  if (std::optional<Kernel> kernel = file()) return void(spread = std::move(*kernel));
  read(spread.emplace<Sigmas>());
}

void Argument::read(Sides& sides) const {
  const std::vector<double> values = numbers(parameter.kind == Parameter::Kind::flat_size ? 2 : 3);
  sides = {static_cast<int>(values[0]), static_cast<int>(values[values.size() > 1 ? 1 : 0]),
           values.size() > 2 ? static_cast<int>(values[2]) : 1, text.has_value()};
}

void Argument::read(Footprint& footprint) const {
  if (std::optional<Kernel> kernel = file()) return void(footprint = std::move(*kernel));
  read(footprint.emplace<WindowShape>());
}

void Argument::read(Region& rectangle) const {
  const auto found = geometry();
  if (!found)
    throw refusal("is not like 640x480+10+20, with whole numbers up to the limit of ", parameter.greatest);
  const auto [width, height, left, top] = *found;
  rectangle = {Span{0, width}.moved(left), Span{0, height}.moved(top)};
}

void Argument::read(ResizeBox& box) const {
  const std::string_view all = text.value();
  const std::string_view but_last = all.substr(0, all.size() - 1);
  if (all.ends_with('%')) box.percent = parse_real(but_last).value_or(0);
  if (box.percent > 0) return;
  if (const auto found = geometry()) return void(box = {(*found)[0], (*found)[1]});
  if (all.ends_with('!') || all.ends_with('>'))
    throw refusal("ends as in ImageMagick; write ",
                  fmt::format("resize:{}:{}", but_last, all.ends_with('!') ? "exact" : "shrink"));
  throw refusal("is not like 800x600, 800x, x600 or 50%, with sides up to the limit of ", parameter.greatest);
}

}  // namespace imgfilt
