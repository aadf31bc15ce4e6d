#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

// The words of ImageMagick, libvips, OpenCV, scikit-image, ImageJ and GDAL, and of everyday speech.
namespace imgfilt {

struct Translation {
  std::string_view words;    // in lower case and without dashes or underscores, with spaces between them
  std::string_view options;  // that do the job; empty if none do
  std::string_view remark;
};

std::span<const Translation> translations();

/// What to type instead of a word that is no option, as in "write -f resize:50%". `next` is the word after
/// it.
std::optional<std::string> advice_for(std::string_view word, std::string_view next = {});

/// Throws a UsageError, with such advice, unless the text starts with a filter's name.
void check_filter_name(std::string_view text);

struct CatalogueEntry;
/// The options of a filter's example, as in "-f gray -f otsu".
std::string example_of(const CatalogueEntry& entry);

}  // namespace imgfilt
