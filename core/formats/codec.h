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
  /// The decoder keeps all of it but the metadata, which may be large.
  Header take_header() {
    Metadata metadata = std::exchange(header_.metadata, {});
    Header whole = header_;
    whole.metadata = std::move(metadata);
    return whole;
  }
  /// Whether only reading the rows can tell all of the losses.
  virtual bool finds_losses_late() const { return false; }
  /// Called instead of reading the rows from this one on. It finds what follows them in the file.
  virtual void skip_rest(int /*row*/) {}
  /// Where the next image of a run may start, once the rows are read or skipped.
  virtual std::uint64_t end() const { return 0; }

 protected:
  Header header_;
};

/// Which kinds of sample are to be given as the file has them. Otherwise they become RGB or f32, and upright.
struct AsStored {
  bool indices = false;
  bool lab = false;
  bool bits = false;  // of numbers that f32 would round
  bool orientation = false;
};

struct DecodeSettings {
  int shrinkage = 1;            // a decoder that can may divide each side by this: 1, 2, 4 or 8
  int threads = 1;              // that a library may start
  bool is_in_sequence = false;  // the caller sees to what follows the image
  bool is_for_viewing = false;  // the output holds a picture, and no measured numbers
};

class Player;

/// A copy of the file's samples in a better order, which the first decoder that needs it makes for all.
struct Rearranged {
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
  Rearranged& rearranged;
  std::shared_ptr<Player>& player;  // of an animation, which the first decoder leaves for the next
};

enum class Compression : std::uint8_t { none, fast, small };
inline constexpr std::string_view kCompressionNames[] = {"none", "fast", "small"};

/// Of lossy formats, unless the input or the user asks for another.
inline constexpr int kUsualQuality = 90;

struct EncodeSettings {
  std::optional<int> quality;
  std::optional<Compression> compression;
  bool is_lossless = false;
};

struct EncodeRequest {
  OutputFile& file;
  std::string_view extension;
  std::string_view usual_extension;  // of its format
  EncodeSettings settings;
  Losses& losses;
  MemoryLease& memory;  // for what is kept from page to page
  int threads = 1;      // that a library may start
};

class Encoder : public RowSink {
 public:
  /// Returns the height of the page's blocks. That depends on the image alone, so the file's bytes do not
  /// depend on how many threads encode them.
  virtual int begin_page(const Header& header, MemoryLease& memory) = 0;
  virtual void finish() {}
};

using Decode = std::unique_ptr<Decoder>(const DecodeRequest&);
using Encode = std::unique_ptr<Encoder>(const EncodeRequest&);
/// Also notes what the file holds outside of its pages.
using ListPages = PageList(const InputFile&, Losses&);

/// Rows that fit a core's cache along with their source.
inline int usual_block_rows(const Shape& shape) {
  constexpr std::size_t kBlockBytes = std::size_t{256} << 10;
  return std::clamp(static_cast<int>(kBlockBytes / shape.row_bytes()), 1, shape.height);
}

/// Bits compress so well that each block's own start would show in the file's size.
inline int usual_block_rows(const Shape& shape, StoredType type) {
  return std::min(usual_block_rows(shape) * (type == kBit ? 8 : 1), shape.height);
}

}  // namespace imgfilt
