#pragma once

#include "core/formats/codec.h"

namespace imgfilt {

/// An image's rows, in which the samples that a mask hides have a nodata value, or else no alpha.
class MaskedRows final : public RowSource {
 public:
  /// Without a `mark`, an image that has no alpha gets that channel. If the mark `must_be_unused`, a valid
  /// sample that equals it is an error.
  MaskedRows(Decoder& image, std::unique_ptr<Decoder> mask, std::optional<double> mark, bool must_be_unused,
             MemoryLease& memory);

  Shape shape() const override { return shape_; }
  int skip_to(Region wanted) override;
  void read(Band band) override;

  /// Whether the mark has replaced samples that were more than a plain fill.
  bool has_replaced_data() const { return has_replaced_data_; }

 private:
  void mark_voids(const std::uint8_t* is_valid, std::byte* row);
  void set_alpha(const std::uint8_t* is_valid, const std::byte* source, std::byte* row) const;

  Decoder& image_;
  std::unique_ptr<Decoder> mask_;
  Shape shape_;
  std::vector<std::byte> mark_;  // the bytes of one sample, or none for alpha
  std::vector<std::byte> fill_;  // those of the first hidden sample
  bool must_be_unused_;
  bool has_replaced_data_ = false;
  Span columns_;
  int next_mask_row_ = 0;
  Image mask_row_;
  Image image_row_;
};

}  // namespace imgfilt
