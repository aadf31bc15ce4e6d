#include <fmt/ranges.h>

#include "cli/manual/manual.h"
#include "cli/terminal/console.h"
#include "core/base/spelling.h"

namespace imgfilt {
namespace {

constexpr std::size_t kNameWidth = 16;

std::string allowed_values(const Parameter& parameter) {
  using Kind = Parameter::Kind;
  const bool is_unbounded = parameter.greatest >= 1e9;
  std::string range = !is_unbounded ? fmt::format("from {} to {}", parameter.least, parameter.greatest)
                      : parameter.least < 0 ? "any number"
                                            : "0 or more";
  switch (parameter.kind) {
    case Kind::number: break;
    case Kind::positive:
      if (is_unbounded) return "above 0";
      return parameter.least > 0 ? range : fmt::format("above 0, up to {}", parameter.greatest);
    case Kind::whole: return "a whole number " + range;
    case Kind::odd: return "an odd number " + range;
    case Kind::flat_size: return fmt::format("an odd number {}, or WxH", range);
    case Kind::size:
      return fmt::format("an odd number {}, or WxH, or WxHxD across the slices of a stack", range);
    case Kind::scales:
    case Kind::sigmas:
    case Kind::spread:
      return fmt::format(
          "up to {}{}. A third number, as in 2x2x1, reaches across the slices of a stack, and 0 "
          "leaves an axis alone",
          parameter.greatest, parameter.kind == Kind::spread ? ", or @FILE" : "");
    case Kind::rectangle: return "WxH+X+Y, in pixels";
    case Kind::box: return "WxH, Wx, xH or P%";
    case Kind::canvas: return "N or WxH, in pixels";
    case Kind::length: return "P% or a whole number";
    case Kind::corners: return "eight numbers, with commas between them";
    case Kind::image: return "an image file";
    case Kind::word: return list_choices(parameter.words);
    case Kind::shape:
      return fmt::format("{}, or @FILE for the cells of a kernel file", fmt::join(parameter.words, ", "));
  }
  return range;
}

}  // namespace

std::string meaning_of(const Parameter& parameter) {
  const std::string usual = parameter.usual();
  const std::string start = parameter.is_required ? "Required"
                            : usual.empty()       ? "Optional"
                                                  : "Default " + usual;
  return fmt::format(
      "{}.\n{}; {}.", parameter.meaning,
      start + (parameter.takes_auto && !usual.empty() ? " on u8, and else auto, which takes it from the image"
                                                      : ""),
      allowed_values(parameter));
}

std::string filter_list() {
  std::string text;
  std::string_view purpose;
  for (const CatalogueEntry& entry : filter_catalogue()) {
    if (entry.purpose != purpose)
      text += fmt::format("{}{}:\n", text.empty() ? "" : "\n", purpose = entry.purpose);
    text += two_columns(std::string(entry.name), kNameWidth, entry.summary);
  }
  return text +
         "\nA filter that keeps the size takes :region=WxH+X+Y or :region=@MASK.\n'imgfilt filters NAME' "
         "gives a filter's parameters, and an example.\n";
}

std::string filter_help(const CatalogueEntry& entry) {
  std::string text = fmt::format("{}\n{}\n", entry.synopsis(), two_columns("", 0, entry.description()));
  for (const Parameter& parameter : entry.parameters)
    text += two_columns(std::string(parameter.name), kNameWidth, meaning_of(parameter));
  return fmt::format("{}{}Example:\n  imgfilt {} in.tif -o out.tif\n", text,
                     entry.parameters.empty() ? "" : "\n", example_of(entry));
}

}  // namespace imgfilt
