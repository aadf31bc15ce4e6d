// This file decides the order of a TIFF's directories and pixels. Usually the pixels come first, as they are
// made, and the directories at the end, when it is known whether their offsets need BigTIFF. Large ImageJ
// stacks and files with overviews or a cloud-optimised layout need another order.

#include <map>

#include "core/formats/bytes.h"
#include "core/formats/codecs.h"
#include "core/formats/depth.h"
#include "core/formats/overviews.h"
#include "core/formats/tiff/description.h"
#include "core/formats/tiff/fields.h"
#include "core/formats/tiff/image_writer.h"
#include "core/formats/tiff/ome.h"
#include "core/formats/tiff/survey.h"

namespace imgfilt {
namespace {

bool wants_ome(const EncodeRequest& request) { return request.extension.starts_with(kOmePrefix); }

/// Calls `add` with the header and the fields of each of a page's overviews. That returns the height of its
/// blocks.
template <class Add>
std::vector<Overview> begin_overviews(const Header& header, MemoryLease& memory, const Add& add) {
  std::vector<Overview> overviews;
  if (header.storage.overviews.empty()) return overviews;
  Header smaller = header;
  smaller.metadata = {};
  for (const Size size : header.storage.overviews) {
    const int larger_width = smaller.shape.width;
    smaller.shape = {size.width, size.height, header.shape.format};
    Directory fields = metadata_fields(smaller);
    fields.push_back(Field::of_numbers(TIFFTAG_SUBFILETYPE, FieldType::u32, {FILETYPE_REDUCEDIMAGE}));
    const int rows = add(smaller, std::move(fields));
    memory.take(Overview::bytes_for(smaller.shape, larger_width, rows), "making its overviews");
    if (!memory.is_rehearsal()) overviews.emplace_back(smaller, larger_width, rows);
  }
  return overviews;
}

/// The base class of the three file layouts below.
class TiffWriter : public Encoder {
 public:
  explicit TiffWriter(const EncodeRequest& request)
      : file_(request.file),
        memory_(request.memory),
        losses_(request.losses),
        wanted_(request.settings.compression),
        always_big_(request.extension.ends_with("btf")) {}

  Block encode(ConstBand rows) const override { return page_->encode(rows); }

 protected:
  TiffImage make_image(const Header& header, Directory fields) {
    TiffImage fresh(header, wanted_, std::move(fields));
    memory_.take(fresh.directory_memory(header.shape),
                 "a TIFF's directories are held until its last page, and");
    return fresh;
  }

  TiffImage& add_image(std::size_t number, const Header& header, Directory fields) {
    TiffImage fresh = make_image(header, std::move(fields));
    if (memory_.is_rehearsal()) images_.erase(images_.upper_bound(0), images_.end());
    TiffImage& image = images_.insert_or_assign(number, std::move(fresh)).first->second;
    always_big_ = always_big_ || image.needs_big_tiff();
    return image;
  }

  /// Adds a page that states its depth. Its rows must go through `watch_depth`, and `finish` must call
  /// `settle_depth`.
  void add_page(std::size_t number, const Header& header) {
    Directory fields = metadata_fields(header);
    state_depth(header, fields);
    page_ = &add_image(number, header, std::move(fields));
    doubtful_depth_ = header.meaning.fidelity > Fidelity::bounded ? depth_of(header) : 0;
    if (doubtful_depth_ > 0 && depth_losses_.empty()) note_exceeded_depth(header, depth_losses_);
  }

  void watch_depth(ConstBand rows) {
    exceeds_depth_ = exceeds_depth_ || (doubtful_depth_ > 0 && !fits_depth(rows, doubtful_depth_));
  }

  /// All pages keep their depth or none does, so that they are shown alike.
  void settle_depth() {
    if (!exceeds_depth_) return;
    for (auto& [number, image] : images_) image.drop_depth();
    losses_.insert(losses_.end(), depth_losses_.begin(), depth_losses_.end());
  }

  std::string directories(std::uint64_t first, bool big_tiff) const {
    std::string bytes;
    for (const auto& [number, image] : images_) {
      const auto levels = level_offsets_.find(number);
      bytes +=
          image.directory(first + bytes.size(), big_tiff, number == images_.rbegin()->first,
                          levels != level_offsets_.end() ? levels->second : std::vector<std::uint64_t>());
    }
    return bytes;
  }

  OutputFile& file_;
  MemoryLease& memory_;
  Losses& losses_;
  std::optional<Compression> wanted_;
  bool always_big_;
  std::map<std::size_t, TiffImage> images_;
  std::map<std::size_t, std::vector<std::uint64_t>> level_offsets_;  // of each page's SubIFDs
  TiffImage* page_ = nullptr;

 private:
  int doubtful_depth_ = 0;  // of the current page, if only its samples can tell whether they fit
  bool exceeds_depth_ = false;
  Losses depth_losses_;  // to be reported if they do not
};

/// A page's overviews become its SubIFDs, as in a pyramidal OME-TIFF.
class PixelsFirst final : public TiffWriter {
 public:
  explicit PixelsFirst(const EncodeRequest& request) : TiffWriter(request) {
    if (wants_ome(request)) ome_.emplace();
  }

  int begin_page(const Header& header, MemoryLease& memory) override {
    if (images_.empty()) file_.spool_until_sealed(), file_.write(directory_file_header(0, true));
    add_page(number_ = header.number, header);
    if (ome_) prepare_ome(header);
    overviews_ = begin_overviews(header, memory, [&](const Header& smaller, Directory fields) {
      if (memory.is_rehearsal()) levels_.clear();
      return levels_[number_].emplace_back(make_image(smaller, std::move(fields))).block_rows();
    });
    return page_->block_rows();
  }

  void write(ConstBand rows, const Block& block) override {
    watch_depth(rows);
    write(*page_, 0, rows, block);
  }

  void finish() override {
    if (ome_) images_.begin()->second.describe(ome_->text());
    settle_depth();
    if (file_.size() % 2 != 0) file_.write(std::string(1, 0));
    std::string bytes;
    std::uint64_t first = 0;
    const auto lay_out = [&](bool big_tiff) {
      bytes = level_directories(big_tiff);
      first = file_.size() + bytes.size();
      bytes += directories(first, big_tiff);
    };
    lay_out(false);
    const bool big_tiff = always_big_ || file_.size() + bytes.size() > UINT32_MAX;
    if (big_tiff) lay_out(true);
    file_.write(bytes);
    file_.overwrite(0, directory_file_header(first, big_tiff));
  }

 private:
  void prepare_ome(const Header& header) {
    const std::string text = description_in(header.metadata);
    if (header.number == 0 && is_ome(text)) return ome_.reset();
    ome_.value().add(header);
    if (is_restated_description(text)) page_->describe({});
    if (is_imagej(text) && (text.find("\ncf=") != text.npos || text.find("origin=") != text.npos))
      losses_.push_back({"OME-TIFF is written without ImageJ's origin and its calibration of values",
                         Severity::calibration});
  }

  /// `next` is the level that is made from these rows.
  void write(TiffImage& image, std::size_t next, ConstBand rows, const Block& block) {
    const std::uint64_t offset = file_.size();
    image.is_verbatim() ? file_.write(rows) : file_.write(block.bytes);
    image.add_block(block, offset, file_.size() - offset);
    if (next == overviews_.size()) return;
    TiffImage& smaller = levels_[number_][next];
    overviews_[next].add(rows, [&](ConstBand made) { write(smaller, next + 1, made, smaller.encode(made)); });
  }

  /// The directories of all levels, for the end of the file. It notes their offsets for the pages' own
  /// directories.
  std::string level_directories(bool big_tiff) {
    std::string bytes;
    level_offsets_.clear();
    for (const auto& [number, levels] : levels_) {
      for (const TiffImage& level : levels) {
        const std::uint64_t offset = level_offsets_[number].emplace_back(file_.size() + bytes.size());
        bytes += level.directory(offset, big_tiff, &level == &levels.back());
      }
    }
    return bytes;
  }

  std::optional<OmeMaker> ome_;  // if the file needs an OME description, and its input gives none
  std::map<std::size_t, std::vector<TiffImage>> levels_;
  std::vector<Overview> overviews_;  // of the current page
  std::size_t number_ = 0;
};

/// ImageJ cannot read BigTIFF. It writes a stack of over 4 GiB as one directory followed by all the planes.
class LargeImageJStack final : public TiffWriter {
 public:
  using TiffWriter::TiffWriter;

  static bool suits(const Header& header, const EncodeRequest& request) {
    constexpr std::uint64_t kDirectoryBytes = 1024;  // at most, plus 8 for every 128 KiB of pixels
    const auto pages = static_cast<std::uint64_t>(count_pages(header.meaning.axes));
    const std::uint64_t page_bytes = header.shape.bytes() + (header.shape.bytes() >> 14) + kDirectoryBytes;
    return pages > 1 && pages * page_bytes > UINT32_MAX && page_bytes < INT32_MAX &&
           request.extension != "btf" && is_imagej_stack(header.metadata) &&
           TiffImage(header, request.settings.compression, {}).is_verbatim();
  }

  int begin_page(const Header& header, MemoryLease& /*memory*/) override {
    if (page_ != nullptr && header.shape != shape_)
      throw RunError("its pages differ in size, channels or sample type");
    if (page_ != nullptr) return page_->block_rows();
    shape_ = header.shape;
    page_ = &add_image(0, header, metadata_fields(header));
    for (int top = 0; top < shape_.height; top += page_->block_rows())
      page_->add_block({}, top * shape_.row_bytes(),
                       std::min(page_->block_rows(), shape_.height - top) * shape_.row_bytes());
    const std::size_t first = directory_file_header(0, false).size();
    const std::size_t pixels = first + directories(first, false).size();
    for (std::uint64_t& offset : page_->offsets) offset += pixels;
    file_.write(directory_file_header(first, false) + directories(first, false));
    return page_->block_rows();
  }

  void write(ConstBand rows, const Block& /*block*/) override { file_.write(rows); }

 private:
  Shape shape_;
};

/// Writes one page and its overviews in the order of a cloud-optimised GeoTIFF: all directories, then the
/// pixels from the smallest image to the largest. Until `finish`, the pixels wait in a temporary file.
class DirectoriesFirst final : public TiffWriter {
 public:
  using TiffWriter::TiffWriter;

  int begin_page(const Header& header, MemoryLease& memory) override {
    is_cog_ = header.storage.tiff_cloud_optimized;
    add_page(0, header);
    overviews_ = begin_overviews(header, memory, [&](const Header& smaller, Directory fields) {
      return add_image(images_.size(), smaller, std::move(fields)).block_rows();
    });
    return page_->block_rows();
  }

  void write(ConstBand rows, const Block& block) override {
    watch_depth(rows);
    write(0, rows, block);
  }

  void finish() override {
    settle_depth();
    const InputFile pixels(std::move(scratch_));
    const std::map<std::size_t, TiffImage> waiting = images_;
    const bool big_tiff = always_big_ || place_all(false) > UINT32_MAX;
    place_all(big_tiff);
    file_.write(start_of_file(big_tiff));
    for (std::size_t level = images_.size(); level-- > 0;) {
      const TiffImage& image = waiting.at(level);
      for (std::size_t chunk = 0; chunk < image.offsets.size(); ++chunk) {
        std::string bytes = pixels.read(image.offsets[chunk], image.sizes[chunk]);
        if (is_cog_) {
          bytes.insert(0, little_bytes(bytes.size(), kMarkBytes));
          bytes += bytes.substr(bytes.size() - kMarkBytes);
        }
        file_.write(bytes);
      }
    }
  }

 private:
  /// In a cloud-optimised file, each chunk has a leader with its size and a trailer that repeats its end.
  static constexpr std::size_t kMarkBytes = 4;

  void write(std::size_t level, ConstBand rows, const Block& block) {
    TiffImage& image = images_.at(level);
    std::vector<iovec> pieces = pieces_of(rows);
    if (!(image.is_verbatim() ? write_fully(scratch_.get(), pieces)
                              : write_fully(scratch_.get(), block.bytes)))
      throw_system_error("cannot keep its pixels in a temporary file (TMPDIR)");
    const std::uint64_t bytes = image.is_verbatim() ? rows.bytes() : block.bytes.size();
    image.add_block(block, std::exchange(scratch_bytes_, scratch_bytes_ + bytes), bytes);
    if (level == overviews_.size()) return;
    overviews_[level].add(
        rows, [&](ConstBand made) { write(level + 1, made, images_.at(level + 1).encode(made)); });
  }

  std::string start_of_file(bool big_tiff) const {
    // The final space leaves room for a program that edits the file to replace NO with YES.
    constexpr std::string_view kLayout =
        "LAYOUT=IFDS_BEFORE_DATA\nBLOCK_ORDER=ROW_MAJOR\nBLOCK_LEADER=SIZE_AS_UINT4\n"
        "BLOCK_TRAILER=LAST_4_BYTES_REPEATED\nKNOWN_INCOMPATIBLE_EDITION=NO\n ";
    std::string note =
        is_cog_ ? fmt::format("{}{:06} bytes\n{}", kLayoutNoteStart, kLayout.size(), kLayout) : "";
    note.resize(round_up<std::size_t>(note.size(), 2));
    const std::size_t first = directory_file_header(0, big_tiff).size() + note.size();
    return directory_file_header(first, big_tiff) + note + directories(first, big_tiff);
  }

  /// Assigns each chunk its offset in the file, and returns the file's size.
  std::uint64_t place_all(bool big_tiff) {
    const std::size_t mark = is_cog_ ? kMarkBytes : 0;
    std::uint64_t end = start_of_file(big_tiff).size();
    for (std::size_t level = images_.size(); level-- > 0;) {
      TiffImage& image = images_.at(level);
      for (std::size_t chunk = 0; chunk < image.offsets.size(); ++chunk)
        end = (image.offsets[chunk] = end + mark) + image.sizes[chunk] + mark;
    }
    return end;
  }

  bool is_cog_ = false;  // whether the file declares itself a cloud-optimised GeoTIFF
  std::vector<Overview> overviews_;
  Descriptor scratch_ = open_scratch_file();
  std::uint64_t scratch_bytes_ = 0;
};

/// Chooses the file's layout from the first page, and forwards every call to that layout's writer.
class TiffEncoder final : public Encoder {
 public:
  explicit TiffEncoder(const EncodeRequest& request) : request_(request) {}

  int begin_page(const Header& header, MemoryLease& memory) override {
    if (!writer_) writer_ = writer_for(header);
    return writer_->begin_page(header, memory);
  }

  Block encode(ConstBand rows) const override { return writer_->encode(rows); }
  void write(ConstBand rows, const Block& block) override { writer_->write(rows, block); }
  void finish() override { writer_->finish(); }

 private:
  std::unique_ptr<Encoder> writer_for(const Header& first) const {
    if (first.storage.tiff_is_pyramid || wants_ome(request_)) return std::make_unique<PixelsFirst>(request_);
    if (first.is_alone() && (first.storage.tiff_cloud_optimized || !first.storage.overviews.empty()))
      return std::make_unique<DirectoriesFirst>(request_);
    if (LargeImageJStack::suits(first, request_)) return std::make_unique<LargeImageJStack>(request_);
    return std::make_unique<PixelsFirst>(request_);
  }

  EncodeRequest request_;
  std::unique_ptr<Encoder> writer_;
};

}  // namespace

std::unique_ptr<Encoder> encode_tiff(const EncodeRequest& request) {
  return std::make_unique<TiffEncoder>(request);
}

}  // namespace imgfilt
