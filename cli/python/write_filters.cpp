// Prints imgfilt/_filters.py, which has a typed function for each filter of the catalogue.

#include <fmt/ranges.h>

#include "core/filters/catalogue.h"

namespace imgfilt {
namespace {

using Kind = Parameter::Kind;

constexpr std::string_view kHeading =
    R"("""A function for each filter. This file is made from the catalogue, by write_filters.cpp."""

from collections.abc import Sequence
from os import PathLike
from typing import Literal, Unpack

from numpy.typing import ArrayLike

from ._recipe import run_filter
from ._types import Array, Image, Options, Region
)";

std::string python_name(std::string_view name) {
  std::string own(name);
  std::ranges::replace(own, '-', '_');
  return own;
}

std::string type_of(const Parameter& parameter) {
  const std::string words = fmt::format(R"(Literal["{}"])", fmt::join(parameter.words, R"(", ")"));
  switch (parameter.kind) {
    case Kind::number:
    case Kind::positive: return parameter.takes_auto ? R"(float | Literal["auto"] | None)" : "float";
    case Kind::whole:
    case Kind::odd: return "int";
    case Kind::flat_size:
    case Kind::size: return "int | Sequence[int] | str";
    case Kind::scales:
    case Kind::sigmas: return "float | Sequence[float] | str";
    case Kind::spread: return "ArrayLike | PathLike[str]";
    case Kind::rectangle: return "str";
    case Kind::box:
      return parameter.is_required ? "str | Sequence[int | None]" : "str | Sequence[int | None] | None";
    case Kind::canvas: return "int | Sequence[int] | str";
    case Kind::length: return "int | str";
    case Kind::corners: return "ArrayLike";
    case Kind::image: return "str | PathLike[str] | Image";
    case Kind::word: return words + " | None";
    case Kind::shape: break;
  }
  return words + " | ArrayLike | PathLike[str]";
}

std::string default_of(const Parameter& parameter) {
  const std::string usual = parameter.usual();
  if (parameter.takes_auto || usual.empty()) return "None";
  return parameter.kind == Kind::shape || parameter.kind == Kind::length ? fmt::format(R"("{}")", usual)
                                                                         : usual;
}

std::string forms_of(const Parameter& parameter) {
  switch (parameter.kind) {
    case Kind::flat_size: return " It is odd, and may be (height, width).";
    case Kind::size: return " It is odd, and may be (height, width), or (depth, height, width) for a volume.";
    case Kind::scales:
    case Kind::sigmas: return " It may be (y, x), or (z, y, x) for a volume.";
    case Kind::spread: return " It may be (y, x), (z, y, x), or an array of weights.";
    case Kind::rectangle: return R"( It is written as "WxH+X+Y".)";
    case Kind::box: return R"( It is (height, width), of which one may be None, or as in "50%".)";
    case Kind::canvas: return " It is a number, or (height, width).";
    case Kind::corners: return " It is four pairs of (x, y).";
    case Kind::image: return " It is a path or an array.";
    case Kind::shape: return " It may be an array, whose cells that are not 0 count.";
    default: break;
  }
  return parameter.takes_auto && !parameter.usual().empty()
             ? fmt::format(
                   "\n        On integers, only a value above 1 is in levels. The default "
                   "is {} on uint8, and else comes from the image.",
                   parameter.fallback)
             : "";
}

/// The catalogue names the command's options, and Python has keywords for them.
std::string with_keywords(std::string_view text) {
  std::string own(text);
  for (std::size_t at = 0; (at = own.find("--", at)) != std::string::npos;) {
    own.erase(at, 2);
    const std::size_t end = std::min(own.find(' ', at), own.size());
    own.replace(end, 1, "=");
  }
  return own;
}

std::string function_for(const CatalogueEntry& entry) {
  std::string signature;
  std::string meanings;
  std::string defaults;
  std::string values;
  for (const Parameter& parameter : entry.parameters) {
    signature += fmt::format("    {}: {}{},\n", parameter.name, type_of(parameter),
                             parameter.is_required ? "" : " = " + default_of(parameter));
    meanings += fmt::format("    {}\n        {}.{}\n", parameter.name, with_keywords(parameter.meaning),
                            forms_of(parameter));
    defaults += fmt::format(R"(("{}", {}), )", parameter.name, default_of(parameter));
    values += fmt::format("{}, ", parameter.name);
  }
  return fmt::format(R"(

def {function}(
    image: Image,
    /,
{signature}    *,
    region: Region | None = None,
    out: Array | None = None,
    **options: Unpack[Options],
) -> Array:
    """{summary}.

    Parameters
    ----------
{meanings}    region
        Changes only "WxH+X+Y", a list of such texts, or what a mask marks. A mask is an array or a path.
    out, **options
        As for `imgfilt.apply`.
    """
    return run_filter("{name}", ({defaults}), ({values}), region, image, out, options)
)",
                     fmt::arg("function", python_name(entry.name)), fmt::arg("name", entry.name),
                     fmt::arg("signature", signature), fmt::arg("summary", with_keywords(entry.summary)),
                     fmt::arg("meanings", meanings), fmt::arg("defaults", defaults),
                     fmt::arg("values", values));
}

}  // namespace
}  // namespace imgfilt

int main() {
  using namespace imgfilt;
  fmt::print("{}\n__all__ = [\n", kHeading);
  for (const CatalogueEntry& entry : filter_catalogue()) fmt::print("    \"{}\",\n", python_name(entry.name));
  fmt::print("]\n");
  for (const CatalogueEntry& entry : filter_catalogue()) fmt::print("{}", function_for(entry));
}
