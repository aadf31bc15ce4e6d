#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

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
  /// The wanted ones.
  const PageList& pages() const { return one_page_ ? *one_page_ : all_pages_; }
  const PageList& all_pages() const { return all_pages_; }
  bool has_other_pages() const { return pages().size() < all_pages_.size(); }
  /// What the file holds outside of its pages.
  const Losses& losses() const { return losses_; }
  bool is_animation() const { return pages().size() > 1 && !format_.capacity.pages; }

  std::unique_ptr<Decoder> decode(PageKey page, MemoryLease& memory, MetadataMeter& metadata,
                                  AsStored as_stored, DecodeSettings settings) const {
    return format_.decode({file_, page, memory, metadata, as_stored, settings, *rearranged_, player_});
  }

 private:
  InputFile file_;
  const Format& format_;
  Losses losses_;
  PageList all_pages_;
  std::optional<PageList> one_page_;
  std::unique_ptr<Rearranged> rearranged_ = std::make_unique<Rearranged>();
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
  /// Those that reading the rows has shown, and the header lacks. No row can be read after this.
  Losses late_losses();
  std::uint64_t end() const { return decoder_->end(); }

 private:
  MetadataMeter metadata_;
  std::unique_ptr<Decoder> decoder_;
  Header header_;
  int orientation_;  // that the rows are turned by
  std::size_t early_losses_;
  int next_row_ = 0;
  Image stored_;  // all of a page whose first row is not at the top
};

}  // namespace imgfilt
