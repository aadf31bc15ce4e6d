#pragma once

#include <memory>
#include <optional>
#include <string>

#include "core/base/image.h"
#include "core/formats/formats.h"

namespace imgfilt {

/// An image file whose format and pages are known.
class Document {
 public:
  /// `page` counts from 1. Without it all pages are wanted.
  Document(InputFile file, std::optional<int> page);
  Document(const std::string& path, std::optional<int> page);

  const InputFile& file() const { return file_; }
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
    return format_.decode({file_, page, memory, metadata, as_stored, settings, *row_order_copy_, player_});
  }

 private:
  InputFile file_;
  const Format& format_;
  Losses losses_;
  PageList all_pages_;
  std::optional<PageList> one_page_;
  std::unique_ptr<RowOrderCopy> row_order_copy_ = std::make_unique<RowOrderCopy>();
  mutable std::shared_ptr<Player> player_;
};

/// The rows of one page, upright unless they are wanted as stored.
class Picture final : public RowSource {
 public:
  Picture(const Document& document, PageKey page, MemoryLease& memory, AsStored as_stored = {},
          DecodeSettings settings = {});

  const Header& header() const { return header_; }
  Shape shape() const override { return header_.shape; }
  void read(Band band) override;
  int skip_to(Region wanted) override;
  bool finds_losses_late() const { return decoder_->finds_losses_late(); }
  /// The losses that were only found while reading the rows. No row can be read after this call.
  Losses late_losses();
  std::uint64_t end() const { return decoder_->end(); }

 private:
  MetadataMeter metadata_;
  std::unique_ptr<Decoder> decoder_;
  Header header_;
  int orientation_;  // the EXIF orientation by which the rows are turned
  std::size_t early_losses_;
  int next_row_ = 0;
  Image stored_;  // the whole page, if turning it needs more than one row at a time
};

}  // namespace imgfilt
