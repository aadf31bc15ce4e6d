#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/codecs/formats.h"
#include "core/image/image.h"

namespace imgfilt {

/// An image file whose format and pages are known.
class Document {
 public:
  /// `page` counts from 1. Without it all pages are wanted, and an animation is refused.
  Document(InputFile file, std::optional<int> page);
  Document(const std::string& path, std::optional<int> page);

  const InputFile& file() const { return file_; }
  const Format& format() const { return format_; }
  /// The wanted ones.
  const std::vector<PageKey>& pages() const { return pages_; }
  bool has_other_pages() const { return has_other_pages_; }

 private:
  InputFile file_;
  const Format& format_;
  std::vector<PageKey> pages_;
  bool has_other_pages_ = false;
};

/// The rows of one page, upright.
class Picture final : public RowSource {
 public:
  Picture(const Document& document, PageKey page, Allowance& allowance);

  const Header& header() const { return header_; }
  Shape shape() const override { return header_.shape; }
  void read(Band band) override;
  /// Some are known only once the last row is read.
  const std::vector<std::string>& omissions() const { return decoder_->header().warnings; }

 private:
  std::unique_ptr<Decoder> decoder_;
  Header header_;
  Image stored_;  // all of a page whose first row is not at the top
};

}  // namespace imgfilt
