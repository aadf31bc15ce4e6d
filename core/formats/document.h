#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/base/image.h"
#include "core/formats/formats.h"
#include "core/formats/map_survey.h"
#include "core/formats/masked_rows.h"
#include "core/formats/npy/memory_array.h"
#include "core/formats/side_paths.h"
#include "core/formats/tiff/survey.h"
#include "core/io/tiled_frame.h"

namespace imgfilt {

/// An image file, or an array in memory, whose format and pages are known.
class Document {
 public:
  /// `page` counts from 1. Without it all pages are wanted, and likewise for a page that only a result has.
  Document(InputFile file, std::optional<int> page);
  Document(const std::string& path, std::optional<int> page) : Document(InputFile(path), page) {}
  /// For the copy of a file whose side files are elsewhere.
  Document(InputFile file, std::optional<int> page, std::optional<SideFiles> side_files);
  /// The array's samples must outlive the document.
  explicit Document(MemoryArray array);

  /// The type and the shape of an NPY file or of an array in memory, and else nothing.
  std::optional<NpyDescription> array() const;
  bool is_in_memory() const { return array_.has_value(); }
  const InputFile& file() const { return file_; }
  const SideFiles& side_files() const { return side_files_; }
  const Format& format() const { return format_; }
  /// The pages that are wanted.
  const PageList& pages() const { return one_page_ ? *one_page_ : all_pages_; }
  const PageList& all_pages() const { return all_pages_; }
  bool has_other_pages() const { return pages().size() < all_pages_.size(); }
  /// What the file holds outside of its pages.
  const Losses& losses() const { return losses_; }
  bool is_animation() const { return pages().size() > 1 && !format_.capacity.pages; }

  std::unique_ptr<Decoder> decode(PageKey page, MemoryLease& memory, MetadataMeter& metadata,
                                  AsStored as_stored, DecodeSettings settings) const {
    settings.is_map = side_files_.matter();
    const DecodeRequest request{file_,   page,        memory, metadata, as_stored, settings, *row_order_copy_,
                                player_, store_.get()};
    return array_ ? decode_array(request, *array_) : format_.decode(request);
  }

 private:
  friend class Picture;

  /// What a look at the samples has shown. Each pass opens its page anew, and must get the same answers.
  struct Findings {
    std::mutex mutex;
    std::map<PageKey, bool> has_nan;
    std::map<std::pair<SampleType, int>, std::optional<double>> mask_marks;  // by sample type and channels
    std::optional<bool> has_picked_overviews;
  };

  InputFile file_;
  std::optional<MemoryArray> array_;
  SideFiles side_files_;
  const Format& format_;
  Losses losses_;
  std::shared_ptr<ZarrImage> store_;
  PageList all_pages_;
  std::optional<PageList> one_page_;
  TiffCompanions companions_;
  std::optional<InputFile> mask_file_;
  std::unique_ptr<Findings> findings_ = std::make_unique<Findings>();
  std::unique_ptr<RowOrderCopy> row_order_copy_ = std::make_unique<RowOrderCopy>();
  mutable std::shared_ptr<Player> player_;
};

/// The rows of one page, upright unless they are wanted as stored.
class Picture final : public RowSource {
 public:
  Picture(const Document& document, PageKey page, MemoryLease& memory, AsStored as_stored = {},
          DecodeSettings settings = {});

  const Header& header() const { return header_; }
  Shape shape() const override { return shape_; }
  void read(Band band) override;
  int skip_to(Region wanted) override;
  int band_rows() const override { return turned_ ? turned_->band_rows() : 1; }
  bool finds_losses_late() const { return decoder_->finds_losses_late(); }
  /// The losses that were only found while reading the rows. No row can be read after this call.
  Losses late_losses();
  std::uint64_t end() const { return decoder_->end(); }
  ConstBand in_memory() const { return decoder_->in_memory(); }

  /// What the caller must still do to the rows, if it has asked for that. The header is that of the upright
  /// picture.
  Orientation left_turn;

 private:
  void apply_mask(const Document& document, const WithRows& image, AsStored as_stored,
                  const DecodeSettings& settings, MemoryLease& memory);
  void take_nan_as_void(const Document& document, PageKey page, const WithRows& image, bool is_combined,
                        MemoryLease& memory);
  void examine_overviews(const Document& document, const WithRows& image, AsStored as_stored,
                         MemoryLease& memory);
  RowSource& source() { return masked_ ? static_cast<RowSource&>(*masked_) : *decoder_; }
  void read_stored(Band band);

  MetadataMeter metadata_;
  std::unique_ptr<Decoder> decoder_;
  std::optional<MaskedRows> masked_;
  std::optional<float> nan_becomes_;  // the nodata value, if that is another
  Header header_;
  Orientation orientation_;  // by which the rows are turned
  Shape shape_;
  std::size_t early_losses_;
  int next_row_ = 0;  // of the decoder
  // If a row of the result needs many of the stored ones:
  std::shared_ptr<Store> store_;
  int store_rows_ = 0;  // that are written to it at a time, unless it is in memory
  std::optional<TiledFrame> turned_;
};

}  // namespace imgfilt
