#include "core/formats/series.h"

#include "core/formats/tiff/description.h"

namespace imgfilt {

std::vector<Series> list_series(const Document& document, MemoryLease& memory) {
  const PageList& pages = document.all_pages();
  if (!document.format().capacity.pages)
    return {pages.size() > 1 ? Series{{{'T', std::ssize(pages)}}} : Series{}};
  const bool is_tiff = document.format().capacity.holds(Container::tiff);
  if (is_tiff && pages.size() == 1) return {{}};
  std::vector<Series> all;
  for (std::size_t first = 0; first < pages.size(); first += all.back().size()) {
    MemoryLease own(&memory);
    const Picture picture(document, pages[first], own);
    if (is_tiff) return describe_series(picture.header(), pages.size());
    all.push_back({.axes = picture.header().meaning.axes, .first = first});
  }
  return all;
}

std::optional<std::size_t> find_axis(const StackAxes& axes, char letter) {
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    if (axes[axis].letter == letter && axes[axis].length > 1) return axis;
  }
  return std::nullopt;
}

std::size_t stride_of(const StackAxes& axes, std::size_t axis) {
  std::size_t stride = 1;
  while (++axis < axes.size()) stride *= static_cast<std::size_t>(axes[axis].length);
  return stride;
}

StackAxes long_axes(StackAxes axes) {
  std::erase_if(axes, [](const StackAxis& axis) { return axis.length == 1; });
  return axes;
}

Losses losses_of_taking_page(const Document& document, MemoryLease& memory) {
  const PageKey first = document.all_pages()[0];
  if (document.pages()[0] == first || !document.format().capacity.holds(Container::tiff)) return {};
  MemoryLease own(&memory);
  if (!is_from_microscope(Picture(document, first, own).header().metadata)) return {};
  return {{"taking one page leaves out the units, colours and labels of its stack"}};
}

Volumes::Volumes(const StackAxes& axes, char otherwise) {
  // tifffile has Q for an axis of no stated meaning.
  for (const std::string_view letters :
       {std::string_view("Z"), std::string_view("IQ"), std::string_view(&otherwise, 1)}) {
    stride = 1;
    for (axis = axes.size(); axis-- > 0; stride *= axes[axis].length) {
      if (axes[axis].length == 1 || letters.find(axes[axis].letter) == std::string_view::npos) continue;
      depth = static_cast<int>(axes[axis].length);
      return;
    }
  }
}

}  // namespace imgfilt
