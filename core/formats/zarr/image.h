#pragma once

#include "core/formats/header.h"
#include "core/formats/npy/description.h"
#include "core/formats/page_list.h"
#include "core/formats/zarr/planes.h"

namespace imgfilt {

/// The image in a store: the largest level of an OME-NGFF group, or a plain array.
class ZarrImage {
 public:
  /// What the store holds besides the image goes into `losses`.
  ZarrImage(const std::string& path, Losses& losses);

  PageList pages() const;
  /// Set for an array that does not name its axes. They are then told as those of an NPY file are.
  std::optional<NpyDescription> unnamed_array() const;

  ZarrArray array;
  /// For each axis, one of TCZYX, or S for the channels of a pixel, or I for one of no known meaning. It is
  /// empty if they have no names.
  std::string letters;
  Color color = Color::gray;  // if there is an S
  bool has_labels = false;
  bool is_labelled_by_slice = false;
  bool is_map = false;  // GDAL or rioxarray has placed it, in arrays of coordinates that are not read
  std::optional<double> nodata;
  Sampling sampling;
  std::vector<Size> levels;  // the smaller ones
  Record notes{
      Container::zarr,   "ome", "", "origin and display settings", Severity::harmless, Depends::nothing,
      Content::technical};  // what only another store can hold
  LayerCache cache;

 private:
  void adopt_group(const std::string& path, const ZarrJson& ome, Losses& losses);
  void adopt_axes(const ZarrJson& multiscale);
  void adopt_channels(const ZarrJson& omero);
  NpyDescription description() const;
};

/// The attributes of the group that holds these levels of an image, the largest first, in a folder each.
/// `header` is that of its first page.
ZarrJson ngff_attributes(const Header& header, std::span<const ZarrArray> levels, Losses& losses);

}  // namespace imgfilt
