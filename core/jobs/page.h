#pragma once

#include "core/formats/document.h"
#include "core/plan/run.h"

namespace imgfilt {

/// A nodata value, or nothing if no value marks voids.
using Nodata = std::optional<double>;

/// The type to store. If the user chose none, it is that of the filters' result, unless that would lose bits
/// of the input.
struct WantedType {
  std::optional<StoredType> named;
  bool is_same = false;  // as the input's
};

/// What the user chose for reading and writing a file.
struct FileSettings {
  std::optional<int> page;  // from 1
  bool keeps_indices = false;
  std::optional<Nodata> nodata;  // if set, it replaces the file's own
  WantedType type;
  EncodeSettings encoding;
  bool strip_metadata = false;
  bool strip_location = false;
  bool replaces_input = false;
};

/// The user's nodata value or else the file's, on the scale of the pixels.
Nodata nodata_of(const Header& header, const FileSettings& settings);

/// The facts of a page, taken as an image that is no part of a volume.
FrameFacts facts_of(const Header& header, const FileSettings& settings);

/// A page of a file as the runner's frame. It looks in the rows for samples that the run would harm.
class Page final : public Frame {
 public:
  Page(const Document& document, PageKey key, AsStored as_stored, DecodeSettings decoding,
       const Recipe& recipe, const FileSettings& settings, MemoryLease& memory);

  Shape shape() const override { return header.shape; }
  void start_pass(bool is_last) override;
  void read(Band band) override;
  int skip_to(Region wanted) override { return picture_->skip_to(wanted); }
  Graph graph_of(const Recipe& recipe) const { return recipe.graph_for(shape(), facts); }
  /// The losses that were only found while reading the rows.
  Losses late_losses() { return picture_->late_losses(); }
  std::uint64_t end() const { return picture_->end(); }

  bool was_read() const { return was_read_; }

  Header header;
  FrameFacts facts;
  bool is_read_again = false;  // another run will follow the current one
  /// The filter that turns the page's own floats into levels, if one does.
  std::optional<std::size_t> clipping_filter;
  // What the rows have shown:
  bool has_floats_out_of_range = false;  // only looked for if there is a clipping filter
  bool has_light_without_alpha = false;

 private:
  void open();

  const Document& document_;
  PageKey key_;
  AsStored as_stored_;
  DecodeSettings decoding_;
  MemoryLease& file_memory_;
  std::optional<MemoryLease> memory_;
  std::optional<Picture> picture_;
  bool was_read_ = false;
};

/// Whether a band of floats has NaN, or a number that is outside 0..1 by more than 16 bits round away.
/// Voids do not count.
bool any_out_of_range(ConstBand band, std::optional<float> nodata);

}  // namespace imgfilt
