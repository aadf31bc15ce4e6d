#pragma once

#include "core/formats/stack.h"
#include "core/formats/y4m/stream.h"
#include "core/jobs/float_census.h"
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

/// Takes the slices of a result as separate files.
class SliceOutputs {
 public:
  struct Target {
    OutputFile& file;
    std::string extension;  // as in a Task
    bool keeps_name;
  };

  virtual ~SliceOutputs() = default;

  virtual bool wants(std::size_t slice) const = 0;
  virtual Target open(std::size_t slice) = 0;
  /// The file that was opened last is complete.
  virtual void close(std::size_t slice) = 0;
};

/// What the user chose for reading and writing a file.
struct FileSettings {
  std::optional<int> page;  // of the result, from 1
  Arrangement arrangement;
  bool is_in_batch = false;               // the user named a folder, a pattern or several files
  SliceOutputs* slice_outputs = nullptr;  // if set, each slice of the result gets a file of its own
  bool keeps_indices = false;
  std::optional<ColorMatrix> matrix;  // of a video
  std::optional<Nodata> nodata;       // if set, it replaces the file's own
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
  /// Several planes become its channels.
  Page(std::vector<Plane> planes, AsStored as_stored, DecodeSettings decoding, const Recipe& recipe,
       const FileSettings& settings, MemoryLease& memory);

  /// Lets filters pick among the numbers whose bits the rows carry. `as_floats` is the page's header when it
  /// is read as floats.
  void rank_numbers(const Header& as_floats, const FileSettings& settings);

  /// That of the rows, which the graph may still have to turn upright.
  Shape shape() const override { return header.shape.with(facts.orientation.turned(header.shape.size())); }
  int band_rows() const override { return picture_->band_rows(); }
  void start_pass(bool is_last) override;
  void read(Band band) override;
  int skip_to(Region wanted) override { return picture_->skip_to(wanted); }
  Graph graph_of(const Recipe& recipe) const { return recipe.graph_for(shape(), facts); }
  /// The losses that were only found while reading the rows.
  Losses late_losses() { return picture_->late_losses(); }
  std::uint64_t end() const { return picture_->end(); }

  const Document& document() const { return *planes_[0].document; }
  bool was_read() const { return was_read_; }

  Header header;
  FrameFacts facts;
  bool is_read_again = false;  // another run will follow the current one
  /// The filter that turns the page's own floats into levels, if one does.
  std::optional<std::size_t> clipping_filter;
  // What the rows have shown:
  FloatCensus floats;  // only counted if there is a clipping filter
  bool has_light_without_alpha = false;

 private:
  void open();

  std::vector<Plane> planes_;
  AsStored as_stored_;
  DecodeSettings decoding_;
  MemoryLease& file_memory_;
  std::optional<MemoryLease> memory_;
  std::optional<PlaneReader> picture_;
  bool voids_hidden_color_ = false;
  bool was_read_ = false;
};

}  // namespace imgfilt
