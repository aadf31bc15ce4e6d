#pragma once

#include "core/formats/document.h"

// How the pages of a file make up volumes.
namespace imgfilt {

/// Pages that follow each other and lie along some axes: a hyperstack, an image of an OME file, or a FITS
/// cube.
struct Series {
  StackAxes axes;
  /// Whether the file's metadata says where each page is, so that the pages can be written in any order.
  bool allows_any_order = false;
};

/// Lists the series of the wanted pages. There is at least one.
std::vector<Series> list_series(const Document& document, MemoryLease& memory);

/// A stack states its units, colours and labels on its first page only, so another page leaves without them.
Losses losses_of_taking_page(const Document& document, MemoryLease& memory);

/// The volumes of one series. Pages count from its first.
struct Volumes {
  /// Slices lie along Z, or else along the last axis of no stated meaning, or else along `otherwise`.
  explicit Volumes(const Series& series, char otherwise = 0);

  int slice_of(std::size_t page) const {
    return static_cast<int>(page / stride % static_cast<std::size_t>(depth));
  }
  /// The page with the first slice of this page's volume.
  std::size_t first_of(std::size_t page) const {
    return page - stride * static_cast<std::size_t>(slice_of(page));
  }
  /// The page at this position, if the pages are taken one whole volume after another.
  std::size_t page_by_volume(std::size_t turn) const {
    const auto slices = static_cast<std::size_t>(depth);
    const std::size_t volume = turn / slices;
    return volume / stride * stride * slices + volume % stride + turn % slices * stride;
  }

  std::size_t axis = 0;
  int depth = 1;
  std::size_t stride = 1;  // the number of pages from one slice to the next
};

}  // namespace imgfilt
