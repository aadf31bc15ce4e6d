#pragma once

#include <mutex>

#include "core/base/memory_budget.h"
#include "core/base/rows.h"
#include "core/formats/header.h"
#include "core/formats/metadata/meter.h"
#include "core/formats/page_list.h"
#include "core/io/input_file.h"
#include "core/io/output_file.h"

namespace imgfilt {

/// The rows of one page as they are stored. Reading the last of them also checks the rest of the page,
/// and may add to the header's losses.
class Decoder : public RowSource {
 public:
  Shape shape() const final { return header_.shape; }
  const Header& header() const { return header_; }
  /// Returns the header. The decoder keeps a copy of everything but the metadata, which may be large.
  Header take_header() {
    Metadata metadata = std::exchange(header_.metadata, {});
    Header whole = header_;
    whole.metadata = std::move(metadata);
    return whole;
  }
  /// Whether some losses can be found only by reading the rows.
  virtual bool finds_losses_late() const { return false; }
  /// Called instead of reading the rows from `row` on, so that the decoder still checks what follows them.
  virtual void skip_rest(int /*row*/) {}
  /// The offset at which the next image of a sequence may start. Valid once all rows are read or skipped.
  virtual std::uint64_t end() const { return 0; }
  /// All the rows, if they lie in memory just as `read` gives them.
  virtual ConstBand in_memory() const { return {}; }

 protected:
  Header header_;
};

/// Reads an array of numbers from any row on. Rounding the numbers to f32 is its only late loss.
class ArrayDecoder : public Decoder {
 public:
  int skip_to(Region wanted) final { return wanted.rows.begin; }
  bool finds_losses_late() const final {
    return header_.stored_type().exceeds_f32() && shape().format.type == SampleType::f32;
  }
  void skip_rest(int /*row*/) final {
    if (rounded_ > 0) header_.losses.push_back(rounding_to_floats(header_.stored_type(), rounded_));
  }

 protected:
  std::uint64_t rounded_ = 0;
};

/// What the decoder is to leave as the file has it. By default, samples become RGB or f32, and upright.
struct AsStored {
  bool indices = false;
  bool lab = false;
  bool bits = false;  // keep the bits of numbers that f32 would round
  bool orientation = false;
};

struct DecodeSettings {
  int scale_denominator = 1;        // 1, 2, 4 or 8: a decoder may divide each side by this factor
  int threads = 1;                  // how many threads a library may start
  bool is_in_sequence = false;      // the caller handles whatever follows the image
  bool is_for_viewing = false;      // the output is a picture, not measurements
  bool is_map = false;              // side files say so
  bool is_combined = false;         // with other images, which may have voids where this one has none
  bool is_from_microscope = false;  // the first page of its stack says so
  bool leaves_turn = false;         // the caller turns the rows upright
  /// If set, the user's nodata value, which marks what a mask hides. If that is none, no voids are looked
  /// for.
  std::optional<std::optional<double>> nodata;
};

class Player;
class ZarrImage;

/// A copy of the file's samples in row order. The first decoder that needs it makes it for all pages.
struct RowOrderCopy {
  std::once_flag is_made;
  std::optional<InputFile> file;
};

struct DecodeRequest {
  const InputFile& file;
  PageKey page;
  MemoryLease& memory;
  MetadataMeter& metadata;
  AsStored as_stored;
  DecodeSettings settings;
  RowOrderCopy& row_order_copy;
  std::shared_ptr<Player>& player;  // an animation's player, which each frame's decoder passes to the next
  ZarrImage* store;                 // set if the file is the metadata of one
};

enum class Compression : std::uint8_t { none, fast, small };
inline constexpr std::string_view kCompressionNames[] = {"none", "fast", "small"};

/// The default quality of lossy formats, unless the input or the user asks for another.
inline constexpr int kUsualQuality = 90;

struct MemoryArray;
struct NpyDescription;

struct EncodeSettings {
  std::optional<int> quality;
  std::optional<Compression> compression;
  bool is_lossless = false;
  bool adds_levels = false;
  std::vector<int> chunk;  // of Zarr: x, y and perhaps z; empty for the input's, or a usual one
  /// If this is set, NPY's samples go into the array that it returns, and nothing goes into the file.
  std::function<const MemoryArray&(const NpyDescription&)> place_array;
};

struct EncodeRequest {
  OutputFile& file;
  std::string_view extension;
  std::string_view usual_extension;  // the format's first extension in the table
  EncodeSettings settings;
  Losses& losses;
  MemoryLease& memory;     // for data that is kept from page to page
  int threads = 1;         // how many threads a library may start
  Peers* peers = nullptr;  // set for Zarr
};

class Encoder : public RowSink {
 public:
  /// Returns the height of the page's blocks. That depends on the image alone, so the file's bytes do not
  /// depend on how many threads encode them.
  virtual int begin_page(const Header& header, MemoryLease& memory) = 0;
  /// The rows of the page that has begun, if the encoder would only copy its blocks there.
  virtual Band in_memory() const { return {}; }
  virtual void finish() {}

  // These are for a format whose pages can be written in parts, by several processes or runs.
  /// Called before the first page, with that page's header. It chooses the peers' axis.
  virtual void lay_out(const Header& /*header*/) {}
  /// Those of these rows of a page that no earlier run has finished.
  virtual Span missing_rows(std::size_t /*page*/, Span rows) const { return rows; }
};

using Decode = std::unique_ptr<Decoder>(const DecodeRequest&);
using Encode = std::unique_ptr<Encoder>(const EncodeRequest&);
/// Lists a file's pages, and records as losses whatever the file holds outside of them.
using ListPages = PageList(const InputFile&, Losses&);

/// The number of rows in a block that fits a core's cache along with the rows that it is made from.
inline int default_block_rows(const Shape& shape) {
  constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
  return std::clamp(static_cast<int>(kBlockBytes / shape.row_bytes()), 1, shape.height);
}

/// One-bit images get taller blocks: they compress so well that each block's overhead would show in the size.
inline int default_block_rows(const Shape& shape, StoredType type) {
  return std::min(default_block_rows(shape) * (type == kBit ? 8 : 1), shape.height);
}

}  // namespace imgfilt
