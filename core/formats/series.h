#pragma once

#include "core/formats/document.h"

// How the pages of a file make up volumes.
namespace imgfilt {

/// Pages that lie along some axes: a hyperstack, an image of an OME file, or a FITS cube. A page's *index*
/// counts along those axes, and its *number* counts through the file.
struct Series {
  std::size_t size() const { return static_cast<std::size_t>(count_pages(axes)); }
  std::size_t number_of(std::size_t index) const { return numbers.empty() ? first + index : numbers[index]; }

  StackAxes axes;
  /// Whether the file's metadata says where each page is, so that the pages can be written in any order.
  bool allows_any_order = false;
  std::size_t first = 0;             // the number of pages in earlier series
  std::vector<std::size_t> numbers;  // of each page, unless they follow each other from `first` on
  /// The letters of the axes along which the file does not hold the whole image, or does not say where it is.
  std::string broken_axes;
  /// What a microscope's description, which only the file's first page has, says of all these pages.
  std::optional<Meaning> described;
};

/// Lists the series of all the file's pages. There is at least one.
std::vector<Series> list_series(const Document& document, MemoryLease& memory);

/// The place of the axis with this letter, if there is one that is longer than 1.
std::optional<std::size_t> find_axis(const StackAxes& axes, char letter);
/// The number of pages from one place along the axis to the next.
std::size_t stride_of(const StackAxes& axes, std::size_t axis);
/// The axes that are longer than 1.
StackAxes long_axes(StackAxes axes);

/// A stack states its units, colours and labels on its first page only, so another page leaves without them.
Losses losses_of_taking_page(const Document& document, MemoryLease& memory);

/// The volumes of one series. Pages count from its first.
struct Volumes {
  /// Slices lie along Z, or else along the last axis of no stated meaning, or else along `otherwise`.
  explicit Volumes(const StackAxes& axes, char otherwise = 0);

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
