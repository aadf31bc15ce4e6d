#pragma once

#include "core/formats/tiff/description.h"

// The XML with which an OME-TIFF describes its images. The files of a set share one description, which names
// them all.
namespace imgfilt {

/// An extension that starts like this, as ome.tif does, asks for an OME description.
inline constexpr std::string_view kOmePrefix = "ome.";

bool is_ome(std::string_view description);

/// What the description says of the samples of the file's first image.
Meaning ome_meaning(std::string_view xml);

/// Returns a series for each image in a file of so many pages, or for the part of it that the file holds.
std::vector<Series> ome_series(std::string_view xml, std::size_t pages);

/// Gives the file's images these axes, with their pages in order. With `is_remixed`, the channels are no
/// longer the ones that it names. Returns an empty string if the images are not as many as the axes.
std::string with_ome_axes(std::string_view xml, const std::vector<StackAxes>& images, bool is_remixed,
                          Losses& losses);

std::string without_ome_depth(std::string_view xml);

/// Collects the pages of a TIFF that has no OME description, and makes one.
class OmeMaker {
 public:
  /// The page stands for so many that are alike.
  void add(const Header& page, std::int64_t count = 1);
  std::string text() const;

 private:
  struct Run {
    StackAxes axes;
    Shape shape;
    StoredType type;
    std::int64_t pages = 0;
    int depth = 0;  // as `depth_of` gives it
  };

  std::vector<Run> runs_;  // of pages that are alike
  std::string former_;     // the first page's description
  Meaning meaning_;        // of that page
};

/// Rewrites the description to match the output. Returns an empty string if that is impossible.
std::string restate_ome(std::string_view xml, Header& header, const Restatement& change);

}  // namespace imgfilt
